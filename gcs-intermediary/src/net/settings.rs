//! How a host shapes the guarded HTTP client.

use std::fmt;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::Destination;

/// Looks up host names. Whatever it answers, only addresses of the approved kind are used.
#[async_trait]
pub trait Resolver: Send + Sync {
    /// The addresses of `host`.
    async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>>;
}

/// Settings for all outgoing HTTP. By default it uses the system's resolver and trust store.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct NetworkSettings {
    /// Replaces the system's resolver.
    pub resolver: Option<Arc<dyn Resolver>>,
    /// Further certificate authorities to trust, as PEM.
    pub extra_roots_pem: Vec<u8>,
    /// An HTTP proxy for public destinations. It then resolves their names, so it is the proxy
    /// that must keep them from private addresses.
    pub proxy: Option<Destination>,
}

impl fmt::Debug for NetworkSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NetworkSettings").finish_non_exhaustive()
    }
}
