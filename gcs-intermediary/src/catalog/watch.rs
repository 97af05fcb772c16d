//! Checking what a provider offers when we connect to it, and when it says that this has changed.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gcs_contract::Result;

use super::attachment::Attachment;
use super::discovery::DiscoveryReport;
use super::line::Line;
use super::registry::Registry;
use crate::lending::Lender;

/// Notices come in bursts, and a provider could send them without end.
const DEBOUNCE: Duration = Duration::from_millis(100);

impl Line {
    /// Whether a call can use it at once.
    pub(crate) fn is_ready(&self) -> bool {
        self.current().is_some() && self.checked.load(Ordering::Acquire)
    }
}

impl Registry {
    /// Connects, and records what the provider offers on that connection.
    pub(crate) async fn make_ready(
        &self,
        attachment: &Arc<Attachment>,
        line: &Arc<Line>,
    ) -> Result<()> {
        let _checking = line.checking.lock().await;
        attachment.connection(line).await?;
        if !line.checked.load(Ordering::Acquire) {
            self.discover(attachment, Some(line)).await?;
            line.checked.store(true, Ordering::Release);
        }
        Ok(())
    }

    pub(crate) async fn discover(
        &self,
        attachment: &Arc<Attachment>,
        line: Option<&Arc<Line>>,
    ) -> Result<DiscoveryReport> {
        self.record_discovery(attachment.record(), &attachment.inspect(line).await?).await
    }
}

/// Runs until the connector is retired.
pub(super) async fn follow_notices(registry: Weak<Registry>, lender: Arc<Lender>) {
    while lender.retired.run_until_cancelled(lender.changed.notified()).await.is_some() {
        tokio::time::sleep(DEBOUNCE).await;
        // This check covers the notices that came meanwhile.
        futures::FutureExt::now_or_never(lender.changed.notified());
        let Some(registry) = registry.upgrade() else { return };
        if let Ok(attachment) = registry.attachment(&lender.record.connector_id) {
            // A provider that cannot be reached is checked when it next connects.
            drop(registry.discover(&attachment, None).await);
        }
    }
}
