//! What the settings and contracts of all built-in connectors have in common.

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Destination, DocumentSource, Error, ErrorKind, ProviderId,
    ProviderSignature, Result, TrustClass,
};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

/// The name by which contracts refer to a connector's one credential.
pub(crate) const CREDENTIAL: &str = "token";

/// How many of the types that its arguments refer to a contract holds, nearest first. It leaves the
/// rest to the provider, or types that all refer to each other would take quadratic space.
pub(crate) const MAX_INPUT_DEFINITIONS: usize = 128;

/// Keeps a setting out of a written configuration file while it has its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The record of the connector `name` of `kind`, with no authority yet.
pub(crate) fn record(
    name: &str,
    kind: &str,
    provider: Option<&ProviderId>,
    trust: TrustClass,
) -> Result<ConnectorRecord> {
    let mut record = ConnectorRecord::new(name.parse()?, kind.parse()?);
    record.trust_class = trust;
    if let Some(provider) = provider {
        record.provider.provider_id = provider.clone();
    }
    Ok(record)
}

/// Whether `source` is an `http` or `https` URL rather than a path.
pub fn is_url(source: &str) -> bool {
    let scheme = source.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

/// Lets `destination` resolve to a private address, if that `is_allowed`.
pub(crate) fn with_private_network(destination: Destination, is_allowed: bool) -> Destination {
    if is_allowed { destination.on_private_network() } else { destination }
}

/// The description at `source`, a path or a URL.
pub(crate) fn document(source: &str, private_network: bool) -> Result<DocumentSource> {
    if !is_url(source) {
        return Ok(DocumentSource::File(source.into()));
    }

    let origin = Destination::origin_of(source).map_err(|error| error.context("the source"))?;
    let origin = with_private_network(origin, private_network);
    Ok(DocumentSource::Url { url: normal_url(source), origin })
}

/// `url` as it is sent: normalised, and without its fragment.
pub(crate) fn normal_url(url: &str) -> String {
    let sent = url.split('#').next().unwrap_or_default();
    Url::parse(sent).map_or_else(|_| sent.to_owned(), String::from)
}

/// The signature that a provider published with an operation. A malformed one counts as none.
pub(crate) fn signature(published: &Value) -> Option<ProviderSignature> {
    ProviderSignature::deserialize(published).ok()
}

/// Reads a contract's binding: what its connector stored there in order to plan a call.
pub(crate) fn binding_of<'a, T: Deserialize<'a>>(contract: &'a CapabilityContract) -> Result<T> {
    T::deserialize(&contract.binding).map_err(|error| {
        Error::new(ErrorKind::Integrity, format!("the contract's binding is malformed: {error}"))
    })
}
