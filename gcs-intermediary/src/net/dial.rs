//! What every outgoing connection shares: which addresses it may dial, and whom it trusts.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Reach, Result};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use super::settings::Resolver;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A refusal of our own, or whatever the system or TLS said.
pub(crate) type DialError = Box<dyn std::error::Error + Send + Sync>;

/// The addresses of `host` that lie within `reach`.
///
/// The caller dials these very addresses, so a name cannot change between the check and its use.
pub(crate) async fn resolve(
    host: &str,
    reach: Reach,
    custom: Option<&dyn Resolver>,
) -> Result<Vec<IpAddr>, DialError> {
    let mut addresses = match (host.parse(), custom) {
        (Ok(address), _) => vec![address],
        (_, Some(resolver)) => resolver.resolve(host).await?,
        (_, None) => tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect(),
    };
    if addresses.is_empty() {
        return Err(io::Error::other(format!("{host} has no address")).into());
    }

    addresses.retain(|address| reach.admits(*address));
    if addresses.is_empty() {
        let message = format!(
            "{host} was approved as {reach}, but has no such address; if it is on a private \
             network, set the connector's allow_private_network"
        );
        return Err(Error::new(ErrorKind::OutOfBounds, message).into());
    }
    Ok(addresses)
}

/// The settings of a TLS client. They name their own cryptography, so that they neither need nor
/// set a process-wide default.
///
/// Unless TLS `is_used`, they trust nobody, which spares loading the trust store. That blocks.
pub(crate) fn tls_config(is_used: bool, extra_roots_pem: &[u8]) -> Result<ClientConfig> {
    build_tls_config(is_used, extra_roots_pem)
        .map_err(|error| Error::new(ErrorKind::Internal, format!("cannot set up TLS: {error}")))
}

fn build_tls_config(is_used: bool, extra_roots_pem: &[u8]) -> Result<ClientConfig, DialError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_safe_default_protocol_versions()?;
    if !is_used {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }

    let roots = CertificateDer::pem_slice_iter(extra_roots_pem).collect::<Result<Vec<_>, _>>()?;
    #[cfg(not(target_os = "android"))]
    let verifier =
        Arc::new(rustls_platform_verifier::Verifier::new_with_extra_roots(roots, provider)?);

    // Android's own verifier can be reached only through a Java VM, so Mozilla's roots stand in there.
    #[cfg(target_os = "android")]
    let verifier = {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(
            webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned().chain(roots),
        );
        rustls::client::WebPkiServerVerifier::builder_with_provider(store.into(), provider)
            .build()?
    };

    // `dangerous` is only rustls's word for a verifier that is handed to it.
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}
