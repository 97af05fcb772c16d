//! Which connectors one tenant has in use in this process.

use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::{ConnectorId, Error, ErrorKind, Result};

use super::live_connector::LiveConnector;

#[derive(Default)]
pub(crate) struct LiveConnectors(DashMap<ConnectorId, Arc<LiveConnector>>);

impl LiveConnectors {
    /// Puts a connector to use, and retires any other of the same name.
    pub(crate) async fn insert(&self, live: Arc<LiveConnector>) {
        live.keep_saving_health();

        if let Some(replaced) = self.0.insert(live.id().clone(), live) {
            take_out_of_use(&replaced).await;
        }
    }

    /// Retires a connector, and says whether there was one.
    pub(crate) async fn remove(&self, id: &ConnectorId) -> bool {
        let Some((_, removed)) = self.0.remove(id) else { return false };
        take_out_of_use(&removed).await;
        true
    }

    pub(crate) fn get(&self, id: &ConnectorId) -> Result<Arc<LiveConnector>> {
        let Some(live) = self.0.get(id) else {
            let message = format!("the connector {id} is disabled, or not loaded in this process");
            return Err(Error::new(ErrorKind::Unavailable, message));
        };
        Ok(Arc::clone(&live))
    }

    pub(crate) fn all(&self) -> Vec<Arc<LiveConnector>> {
        self.0.iter().map(|live| Arc::clone(&live)).collect()
    }
}

async fn take_out_of_use(live: &LiveConnector) {
    live.retire().await;

    // Statistics are not worth failing for.
    let _ = live.health.save().await;
}
