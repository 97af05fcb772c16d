//! Checking what a provider offers: on connecting, when it announces a change, and on a schedule.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use gcs_contract::{DocumentSource, ErrorKind, Result, canonical};
use tokio::time::Instant;

use super::bans::ban_on;
use super::reconcile::record_discovery;
use super::screening::inspect;
use super::stored::Catalog;
use crate::base::{DiscoveryReport, Event, Health, blocking};
use crate::connections::{ConnectionSlot, LiveConnector};
use crate::handles::stamps::{Stamps, stamp};
use crate::node::Alert;
use crate::store::{Batch, Expect, keys};

/// Notices come in bursts.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// A provider may answer each check with a notice. While notices follow checks this closely, the wait
/// doubles up to the second time.
const ECHO_TIME: Duration = Duration::from_secs(1);
const MAX_DEBOUNCE: Duration = Duration::from_secs(60);
/// So many changes in a row are a busy provider's, and are heard of at once.
const PROMPT_CHECKS: u32 = 6;
const CHECKS_AT_ONCE: usize = 8;
/// How often a description's file is looked at.
const FILE_INTERVAL: Duration = Duration::from_secs(1);
/// A description's URL is not fetched again on connecting, if that was done this recently.
const URL_FRESHNESS: Duration = Duration::from_secs(60);

/// Asks a connector what it offers, on `slot` or on any connection, and records that.
pub(crate) async fn discover(
    catalog: &Catalog,
    live: &Arc<LiveConnector>,
    slot: Option<&Arc<ConnectionSlot>>,
) -> Result<DiscoveryReport> {
    let has_documents = !live.record().authority.documents.is_empty();

    live.lender.documents_read.lock().clear();
    let inspected = inspect(live, slot).await;
    let stamps = std::mem::take(&mut *live.lender.documents_read.lock());

    if let Err(error) = &inspected {
        live.lender.log.note(&format!(
            "discovery failed: {}",
            error.message().lines().next().unwrap_or_default()
        ));
    }

    // A description may be kept elsewhere than its API, so failing to read it says nothing of that.
    if let Err(error) = &inspected
        && matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Timeout)
        && !has_documents
    {
        live.set_health(Health::Unreachable, || Some(error.to_string()));
    }

    let was_stored = live.was_stored.load(Ordering::Acquire);
    let report = record_discovery(catalog, live.record(), &inspected?, was_stored).await?;
    live.was_stored.store(true, Ordering::Release);
    if !report.suspended.is_empty() {
        live.health.note_drift();
    }
    if has_documents {
        note_checked(catalog, live, &stamps).await?;
    }

    // What the first discovery proposes has nothing to drift from.
    let has_grown = !report.proposed.is_empty() && report.unchanged > 0;
    if has_grown || !report.changed.is_empty() || !report.vanished.is_empty() {
        catalog.events.emit(|| Event::Drifted(Box::new(report.clone())));
        if catalog.node.keeps_alerts {
            raise_alert(catalog, &report).await?;
        }
    }
    Ok(report)
}

async fn raise_alert(catalog: &Catalog, report: &DiscoveryReport) -> Result<()> {
    let alert = Alert::ContractDrifted {
        connector_id: report.connector_id.clone(),
        proposed: report.proposed.len(),
        changed: report.changed.len(),
        suspended: report.suspended.len(),
        vanished: report.vanished.len(),
    };

    let mut batch = Batch::synced();
    alert.raise(&catalog.node, &catalog.tenant, &mut batch)?;
    catalog.store().commit(batch).await.map(drop)
}

/// Connects, and records what the provider offers on that connection, so that a call can use it.
pub(crate) async fn make_ready(
    catalog: &Catalog,
    live: &Arc<LiveConnector>,
    slot: &Arc<ConnectionSlot>,
) -> Result<()> {
    let _turn = slot.checking.lock().await;
    let opened = live.open(slot).await?;
    if slot.is_checked() {
        return Ok(());
    }

    if opened.connection.is_some() {
        discover(catalog, live, Some(slot)).await?;
    } else {
        check_documents(catalog, live, Some(URL_FRESHNESS)).await?;
    }
    slot.mark_checked();
    Ok(())
}

/// Discovers again whenever the provider says that it has changed, until the connector is retired.
pub(crate) fn follow_notices(catalog: &Arc<Catalog>, live: &LiveConnector) {
    let catalog = Arc::downgrade(catalog);
    let lender = Arc::clone(&live.lender);

    tokio::spawn(async move {
        let mut wait = DEBOUNCE;
        let mut in_a_row = 0_u32;
        let mut checked_at: Option<Instant> = None;

        while lender.retired.run_until_cancelled(lender.changed.notified()).await.is_some() {
            let is_echo = checked_at.is_some_and(|at| at.elapsed() < ECHO_TIME);
            in_a_row = if is_echo { in_a_row.saturating_add(1) } else { 1 };
            wait = if in_a_row > PROMPT_CHECKS { (wait * 2).min(MAX_DEBOUNCE) } else { DEBOUNCE };
            if lender.retired.run_until_cancelled(tokio::time::sleep(wait)).await.is_none() {
                return;
            }
            // This check covers the notices that came meanwhile.
            lender.changed.notified().now_or_never();

            let Some(catalog) = catalog.upgrade() else { return };
            if let Ok(live) = catalog.live.get(&lender.record.connector_id) {
                // A provider that cannot be reached is checked when it next connects.
                let _ = discover(&catalog, &live, None).await;
            }
            checked_at = Some(Instant::now());
        }
    });
}

/// Discovers every connector each `interval`, and looks at their files in between. It never ends.
pub(crate) async fn monitor(catalog: &Catalog, interval: Duration) {
    let mut last_round = Instant::now();
    loop {
        tokio::time::sleep(interval.min(FILE_INTERVAL)).await;
        let is_due = last_round.elapsed() >= interval;
        if is_due {
            last_round = Instant::now();
        }

        // Whatever fails is tried again in the next round.
        let checking = |live| async move { drop(check(catalog, &live, is_due).await) };
        stream::iter(catalog.live.all()).for_each_concurrent(CHECKS_AT_ONCE, checking).await;
    }
}

async fn check(catalog: &Catalog, live: &Arc<LiveConnector>, is_due: bool) -> Result<()> {
    // A provider that was revoked as a whole is not contacted, or started, on a schedule.
    if ban_on(catalog, live.record()).await?.is_some() {
        return Ok(());
    }

    if is_due {
        discover(catalog, live, None).await.map(drop)
    } else {
        check_documents(catalog, live, None).await
    }
}

/// Discovers again if a description's file has changed, or its URL was last read over `max_age`
/// ago.
///
/// A description that cannot be read is no drift: calls go on under the approved contracts.
async fn check_documents(
    catalog: &Catalog,
    live: &Arc<LiveConnector>,
    max_age: Option<Duration>,
) -> Result<()> {
    let documents = &live.record().authority.documents;
    if documents.is_empty() {
        return Ok(());
    }

    let note = catalog.store().get(&keys::last_check(&catalog.tenant, live.id())).await?;
    let note = note.map(|record| record.value).unwrap_or_default();
    let (checked_at_ms, seen): (u64, Stamps) = serde_json::from_slice(&note).unwrap_or_default();

    let age = Duration::from_millis(catalog.node.now_ms().saturating_sub(checked_at_ms));
    let is_remote = |source: &DocumentSource| {
        matches!(source, DocumentSource::Url { .. } | DocumentSource::Site(_))
    };
    let is_stale =
        documents.values().any(is_remote) && max_age.is_some_and(|max_age| age >= max_age);

    let paths: Vec<_> = seen.keys().cloned().collect();
    let stamping = move || Ok(paths.into_iter().map(|path| (path.clone(), stamp(path))).collect());
    let stamps: Stamps = blocking(stamping).await?;

    if note.is_empty() || stamps != seen || is_stale {
        // Noted first, so that a description which hangs or is broken is not tried by every call.
        note_checked(catalog, live, &stamps).await?;
        let _ = discover(catalog, live, None).await;
    }
    Ok(())
}

async fn note_checked(catalog: &Catalog, live: &LiveConnector, stamps: &Stamps) -> Result<()> {
    let note = canonical::to_vec(&(catalog.node.now_ms(), stamps))?;

    let mut batch = Batch::default();
    batch.put(keys::last_check(&catalog.tenant, live.id()), Expect::Any, note);
    catalog.store().commit(batch).await.map(drop)
}
