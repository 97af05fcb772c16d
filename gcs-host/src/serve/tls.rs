//! Ending TLS, with a certificate that can be renewed while the server runs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Error, Result};
use gcs_intermediary::blocking;
use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// How long the files go unread while connections come.
const RELOAD_INTERVAL: Duration = Duration::from_secs(5);

/// A certificate chain and its key, in two PEM files that are read again as they are renewed. Clones share it.
#[derive(Clone)]
pub struct TlsFiles {
    chain: PathBuf,
    key: PathBuf,
    loaded: Arc<Mutex<(Instant, TlsAcceptor)>>,
}

impl TlsFiles {
    /// Reads them, and blocks meanwhile. Fails if one is unreadable, or the key is not the certificate's.
    pub fn open(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Result<Self> {
        let (chain, key) = (chain.into(), key.into());
        let acceptor = load(&chain, &key)?;
        Ok(Self { chain, key, loaded: Arc::new(Mutex::new((Instant::now(), acceptor))) })
    }

    pub(super) async fn acceptor(&self) -> TlsAcceptor {
        {
            let (read_at, acceptor) = &mut *self.loaded.lock();
            if read_at.elapsed() < RELOAD_INTERVAL {
                return acceptor.clone();
            }
            *read_at = Instant::now();
        }

        // Halfway through a renewal the two do not match, and the last good pair goes on.
        let Self { chain, key, .. } = self.clone();
        if let Ok(renewed) = blocking(move || load(&chain, &key)).await {
            self.loaded.lock().1 = renewed;
        }
        self.loaded.lock().1.clone()
    }
}

fn load(chain: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unusable = |path: &Path, why: &dyn fmt::Display| {
        Error::invalid(format!("cannot use {}: {why}", path.display()))
    };
    let text_of = gcs_intermediary::files::read_text;

    let certificates: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(text_of(chain)?.as_bytes()).collect();
    let certificates = certificates
        .ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| unusable(chain, &"it holds no PEM certificate"))?;
    // The parser's own message could quote a line of the key.
    let private = PrivateKeyDer::from_pem_slice(text_of(key)?.as_bytes())
        .map_err(|_| unusable(key, &"it holds no unencrypted PEM key"))?;

    let builder = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions();
    let config = builder
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, private));
    Ok(Arc::new(config.map_err(|error| unusable(key, &error))?).into())
}

impl fmt::Debug for TlsFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsFiles").field("chain", &self.chain).finish_non_exhaustive()
    }
}
