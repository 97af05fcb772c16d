//! A certificate authority that one run of one program trusts. Its key is never written down.

use std::collections::HashMap;
use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::net::dial::DialError;

/// A wildcard admits names without end.
const MAX_CERTIFICATES: usize = 256;

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pem: String,
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    pub(super) fn new() -> Result<Self> {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, "gcs sandbox authority");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];

        let issuer = KeyPair::generate()
            .and_then(|key| CertifiedIssuer::self_signed(parameters, key))
            .map_err(|error| {
                Error::new(ErrorKind::Internal, format!("cannot make a certificate: {error}"))
            })?;
        Ok(Self { pem: issuer.pem(), issuer, servers: Mutex::default() })
    }

    pub(super) fn pem(&self) -> &str {
        &self.pem
    }

    /// The settings with which the proxy answers as `name`.
    pub(super) fn server(&self, name: &str) -> Result<Arc<ServerConfig>, DialError> {
        let mut servers = self.servers.lock();
        if let Some(known) = servers.get(name) {
            return Ok(Arc::clone(known));
        }
        if servers.len() >= MAX_CERTIFICATES {
            servers.clear();
        }

        let server = Arc::new(self.certify(name)?);
        servers.insert(name.to_owned(), Arc::clone(&server));
        Ok(server)
    }

    fn certify(&self, name: &str) -> Result<ServerConfig, DialError> {
        // The sandbox sees only an address when a program connects to `localhost`.
        let names = match name {
            "localhost" | "127.0.0.1" | "::1" => vec!["localhost", "127.0.0.1", "::1"],
            other => vec![other],
        };
        let mut parameters =
            CertificateParams::new(Vec::from_iter(names.into_iter().map(Into::into)))?;
        parameters.distinguished_name.push(DnType::CommonName, "gcs sandbox proxy");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it.
        parameters.use_authority_key_identifier_extension = true;

        let key = KeyPair::generate()?;
        let certificate = parameters.signed_by(&key, &self.issuer)?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());

        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        server.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(server)
    }
}
