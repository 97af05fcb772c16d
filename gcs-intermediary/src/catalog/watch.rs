//! Checking what a provider offers: on connecting, when it announces a change, and on a schedule.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gcs_contract::{DocumentSource, ErrorKind, Result};
use tokio::time::Instant;

use super::attachment::Attachment;
use super::line::Line;
use super::registry::Registry;
use crate::events::{Event, Health};
use crate::lending::Lender;
use crate::lending::stamps::{Stamps, stamp};
use crate::report::DiscoveryReport;
use crate::store::{Batch, Expect};
use crate::task::blocking;

/// Notices come in bursts, and a provider could send them without end.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// How often a description's file is looked at.
const FILE_INTERVAL: Duration = Duration::from_secs(1);
/// A description's URL is not fetched again on connecting, if that was done this recently.
const URL_FRESHNESS: Duration = Duration::from_secs(60);
const SAVE_INTERVAL: Duration = Duration::from_secs(2);

impl Line {
    /// Whether a call can use it at once.
    pub(crate) fn is_ready(&self) -> bool {
        self.current().is_some() && self.checked.load(Ordering::Acquire)
    }
}

impl Registry {
    /// Puts a connector to use, and watches it.
    pub(crate) async fn attach(self: &Arc<Self>, attachment: Arc<Attachment>) {
        tokio::spawn(follow_notices(Arc::downgrade(self), Arc::clone(&attachment.lender)));
        tokio::spawn(save_vitals(Arc::downgrade(&attachment), Arc::clone(&attachment.lender)));
        self.insert(attachment).await;
    }

    /// Connects, and records what the provider offers on that connection.
    pub(crate) async fn make_ready(
        &self,
        attachment: &Arc<Attachment>,
        line: &Arc<Line>,
    ) -> Result<()> {
        let _checking = line.checking.lock().await;
        let connection = attachment.connection(line).await?;
        if !line.checked.load(Ordering::Acquire) {
            if connection.is_some() {
                self.discover(attachment, Some(line)).await?;
            } else {
                self.check_documents(attachment, Some(URL_FRESHNESS)).await?;
            }
            line.checked.store(true, Ordering::Release);
        }
        Ok(())
    }

    pub(crate) async fn discover(
        &self,
        attachment: &Arc<Attachment>,
        line: Option<&Arc<Line>>,
    ) -> Result<DiscoveryReport> {
        let take_stamps = || std::mem::take(&mut *attachment.lender.documents_read.lock());
        take_stamps();
        let inspection = attachment.inspect(line).await;
        let stamps = take_stamps();
        let inspection = inspection.inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Timeout)
                && attachment.record().authority.documents.is_empty()
            {
                attachment.set_health(Health::Unreachable, || Some(error.to_string()));
            }
        })?;
        let report = self.record_discovery(attachment.record(), &inspection).await?;
        if !report.suspended.is_empty() {
            attachment.vitals.note_drift();
        }
        if !attachment.record().authority.documents.is_empty() {
            self.note_checked(attachment, &stamps).await?;
        }
        // What the first discovery proposes has nothing to drift from.
        let has_grown = !report.proposed.is_empty() && report.unchanged > 0;
        if has_grown || !report.changed.is_empty() || !report.vanished.is_empty() {
            self.events.emit(|| Event::Drifted(Box::new(report.clone())));
        }
        Ok(report)
    }

    /// Discovers again if a description's file has changed, or its URL was last read over `age` ago.
    ///
    /// A description that cannot be read is no drift: calls go on under the approved contracts.
    async fn check_documents(
        &self,
        attachment: &Arc<Attachment>,
        age: Option<Duration>,
    ) -> Result<()> {
        let documents = &attachment.record().authority.documents;
        if documents.is_empty() {
            return Ok(());
        }
        let note = self
            .store()
            .get(&self.checked_key(attachment))
            .await?
            .map(|record| record.value)
            .unwrap_or_default();
        let (at_ms, seen): (u64, Stamps) = serde_json::from_slice(&note).unwrap_or_default();
        let since = Duration::from_millis(self.services.clock.now_ms().saturating_sub(at_ms));
        let is_remote = documents
            .values()
            .any(|source| matches!(source, DocumentSource::Url { .. } | DocumentSource::Site(_)));
        let paths: Vec<_> = seen.keys().cloned().collect();
        let stamps: Stamps = blocking(move || {
            Ok(paths.into_iter().map(|path| (path.clone(), stamp(path))).collect())
        })
        .await?;
        if note.is_empty() || stamps != seen || (is_remote && age.is_some_and(|age| since >= age)) {
            // Noted first, so that a description which hangs or is broken is not tried by every call.
            self.note_checked(attachment, &stamps).await?;
            drop(self.discover(attachment, None).await);
        }
        Ok(())
    }

    fn checked_key(&self, attachment: &Attachment) -> String {
        format!("note/{}/{}/:checked", self.tenant, attachment.id())
    }

    async fn note_checked(&self, attachment: &Attachment, stamps: &Stamps) -> Result<()> {
        let mut batch = Batch::default();
        batch.put(
            self.checked_key(attachment),
            Expect::Any,
            gcs_contract::canonical::to_vec(&(self.services.clock.now_ms(), stamps))?,
        );
        self.store().commit(batch).await.map(drop)
    }

    /// Never ends.
    pub(crate) async fn monitor(&self, interval: Duration) {
        let mut last_round = Instant::now();
        loop {
            tokio::time::sleep(interval.min(FILE_INTERVAL)).await;
            let is_due = last_round.elapsed() >= interval;
            if is_due {
                last_round = Instant::now();
            }
            let check = async |attachment: Arc<Attachment>| {
                if self.ban_on(attachment.record()).await?.is_some() {
                    Ok(())
                } else if is_due {
                    self.discover(&attachment, None).await.map(drop)
                } else {
                    self.check_documents(&attachment, None).await
                }
            };
            // Whatever fails is tried again in the next round.
            drop(futures::future::join_all(self.attachments().into_iter().map(check)).await);
        }
    }
}

/// Runs until the connector is retired.
async fn follow_notices(registry: Weak<Registry>, lender: Arc<Lender>) {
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

/// Runs until the connector is retired.
async fn save_vitals(attachment: Weak<Attachment>, lender: Arc<Lender>) {
    while lender.retired.run_until_cancelled(tokio::time::sleep(SAVE_INTERVAL)).await.is_some() {
        let Some(attachment) = attachment.upgrade() else { return };
        drop(attachment.vitals.save().await);
    }
}
