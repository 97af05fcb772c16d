//! Learning that a server's lists may have changed, where it does not say so unasked.

use std::time::{Duration, Instant};

use gcs_intermediary::Grant;
use parking_lot::Mutex;
use rmcp::model::SubscriptionFilter;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::task::JoinSet;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// However briefly a server says that its lists hold, they are not fetched more often.
const SHORTEST_FRESHNESS: Duration = Duration::from_secs(60);

/// Its tasks end with it.
pub(super) struct Changes {
    grant: Grant,
    subscription: Mutex<JoinSet<()>>,
    expiry: Mutex<JoinSet<()>>,
}

impl Changes {
    pub(super) fn new(grant: Grant) -> Self {
        Self { grant, subscription: Mutex::default(), expiry: Mutex::default() }
    }

    /// Since 2026-07-28, a server tells of changes only those who listen.
    pub(super) fn subscribe(&self, peer: &Peer<RoleClient>, features: &Value) {
        let lists = ["tools", "prompts", "resources"].into_iter();
        let changing = lists.filter(|list| features[list]["listChanged"] == true);
        let wanted: Map<_, _> =
            changing.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        if wanted.is_empty() {
            return;
        }

        if let Ok(filter) = serde_json::from_value(wanted.into()) {
            self.subscription.lock().spawn(keep_listening(
                peer.clone(),
                filter,
                self.grant.clone(),
            ));
        }
    }

    /// Has the lists fetched again once the time for which the server vouches is over.
    pub(super) fn expire_after(&self, freshness: Duration) {
        let grant = self.grant.clone();
        let mut expiry = JoinSet::new();
        expiry.spawn(async move {
            tokio::time::sleep(freshness.max(SHORTEST_FRESHNESS)).await;
            grant.report_change();
        });
        *self.expiry.lock() = expiry;
    }

    pub(super) fn stop(&self) {
        self.subscription.lock().abort_all();
        self.expiry.lock().abort_all();
    }
}

/// Timeouts and restarts end a subscription. The notices themselves are heard by the transport.
async fn keep_listening(peer: Peer<RoleClient>, filter: SubscriptionFilter, grant: Grant) {
    let mut pause = FIRST_PAUSE;
    let mut is_first = true;

    while !peer.is_transport_closed() {
        let began = Instant::now();
        let subscribed = peer.listen(filter.clone()).await;
        if is_first && matches!(subscribed, Err(ServiceError::McpError(_))) {
            return;
        }

        // A change may have been announced while nobody listened.
        if !is_first {
            grant.report_change();
        }
        is_first = false;

        if let Ok(mut notices) = subscribed {
            while let Ok(Some(_)) = notices.next().await {}
        }

        pause = if began.elapsed() > LONGEST_PAUSE / 2 {
            FIRST_PAUSE
        } else {
            LONGEST_PAUSE.min(pause * 2)
        };
        tokio::time::sleep(pause).await;
    }
}
