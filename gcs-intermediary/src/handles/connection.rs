//! State that a connector keeps between calls.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Error, ErrorKind, Result};

/// A session with a provider. The intermediary owns it, and never shares it between tenants.
#[async_trait]
pub trait Connection: Any + Send + Sync {
    /// Whether it can still be used. If not, the connector is asked to connect again.
    fn is_open(&self) -> bool {
        true
    }

    /// Why it closed by itself, for an administrator. It may quote the provider; it is sanitized.
    fn close_reason(&self) -> Option<String> {
        None
    }

    /// Ends it, because it is idle or broken, or the connector was removed or replaced.
    async fn close(&self) {}
}

pub(super) fn downcast<T: Connection>(connection: Option<&Arc<dyn Connection>>) -> Result<Arc<T>> {
    let mismatch = || {
        Error::new(ErrorKind::Internal, "the connector has no connection of the type it asked for")
    };

    let any: Arc<dyn Any + Send + Sync> =
        Arc::<dyn Connection>::clone(connection.ok_or_else(mismatch)?);
    any.downcast().map_err(|_| mismatch())
}
