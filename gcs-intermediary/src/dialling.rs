//! What every outgoing connection shares: which addresses it may dial, and whom it trusts.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{Error, ErrorKind, Reach, Result};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::network::Resolver;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

type Fault = Box<dyn std::error::Error + Send + Sync>;

/// Filters the very addresses that are then dialled, so a name cannot change in between.
pub(crate) async fn resolve(
    host: &str,
    reach: Reach,
    custom: Option<&dyn Resolver>,
) -> Result<Vec<IpAddr>, Fault> {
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

/// Names its own cryptography, so that it neither needs nor sets a process-wide default. Unless it
/// `is_used`, it trusts nobody and does not load the trust store, which blocks.
pub(crate) fn tls_config(is_used: bool, extra_roots_pem: &[u8]) -> Result<ClientConfig> {
    let build = || {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_safe_default_protocol_versions()?;
        if !is_used {
            return Ok(builder
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth());
        }
        let roots =
            CertificateDer::pem_slice_iter(extra_roots_pem).collect::<Result<Vec<_>, _>>()?;
        let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(roots, provider)?;
        Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth())
    };
    build().map_err(|error: Fault| {
        Error::new(ErrorKind::Internal, format!("cannot set up TLS: {error}"))
    })
}
