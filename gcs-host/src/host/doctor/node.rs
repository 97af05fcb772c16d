//! Checking what every call needs: the store, the policy, the sandbox and the clock.

use gcs_contract::{Error, ErrorKind, Pattern, Result};
use gcs_intermediary::{Clock, LogQuery, SystemClock};

use super::finding::{Check, Fault};
use crate::host::handle::Host;
use crate::host::warning::Warning;

/// Beyond this, tokens are refused and leases misjudged.
pub(super) const MAX_SKEW_MS: u64 = 30_000;
/// Verifying the whole log takes long, and has a command of its own.
const RECORDS_VERIFIED: usize = 200;

pub(super) async fn store(host: &Host) -> Check {
    match try_store(host).await {
        Ok(()) if host.config().store.is_some() => {
            Check::sound("store", "PostgreSQL can be read and written")
        }
        Ok(()) => Check::sound("store", "SQLite can be read and written"),
        Err(error) => Check::failed("store", fault_of_store(&error), error),
    }
}

async fn try_store(host: &Host) -> Result<()> {
    let admin = host.admin();
    admin.check_ready().await?;
    admin.audit().find(&LogQuery::last(RECORDS_VERIFIED)).await?;

    if let Some(damaged) = admin.list(&Pattern::all()).await?.damaged.first() {
        return Err(Error::new(
            ErrorKind::Integrity,
            format!("{}: {}", damaged.source, damaged.reason),
        ));
    }
    // It has lapsed already, and goes when the store is next tidied.
    admin.records(&"doctor".parse()?).put("write", &true, 0).await
}

pub(super) fn fault_of_store(error: &Error) -> Fault {
    match error.kind() {
        ErrorKind::StoreDamaged | ErrorKind::Integrity => Fault::StoreDamaged,
        _ => Fault::StoreUnusable,
    }
}

pub(super) fn policy(host: &Host) -> Check {
    let refused =
        host.warnings().iter().find(|warning| matches!(warning, Warning::PolicyRefused { .. }));
    match (refused, host.policy().policy().rule_names().len()) {
        (Some(warning), _) => Check::faulty("policy", Fault::Policy, warning.to_string()),
        (None, 0) => Check::sound("policy", "there are no rules, so the defaults apply"),
        (None, rules) => Check::sound("policy", format!("the rules are well formed: {rules}")),
    }
}

pub(super) async fn sandbox(host: &Host) -> Check {
    #[cfg(all(any(feature = "mcp", feature = "process"), target_os = "linux"))]
    let available = gcs_intermediary::blocking(gcs_intermediary::LinuxSandbox::check).await;
    #[cfg(not(all(any(feature = "mcp", feature = "process"), target_os = "linux")))]
    let available: Result<()> =
        Err(Error::new(ErrorKind::SandboxUnavailable, "there is none for this system"));

    let records = host.connectors().records();
    let is_needed = records
        .iter()
        .flat_map(|record| record.authority.programs.values())
        .any(|program| program.sandboxed);
    match available {
        Ok(()) => Check::sound("sandbox", "programs can be confined"),
        Err(error) if is_needed => Check::failed("sandbox", Fault::NoSandbox, error),
        Err(error) => Check::sound("sandbox", format!("no connector needs one ({error})")),
    }
}

/// The log was written by this node earlier, and by the others.
pub(super) async fn clock(host: &Host) -> Check {
    let latest = host.admin().audit().find(&LogQuery::last(1)).await.unwrap_or_default();
    let latest_ms = latest.first().map_or(0, |record| record.timestamp_ms());

    match latest_ms.saturating_sub(SystemClock.now_ms()) {
        ahead_ms if ahead_ms > MAX_SKEW_MS => {
            let detail = format!(
                "the log's latest record lies {} s in the future, so this clock or its writer's is wrong",
                ahead_ms / 1000
            );
            Check::faulty("clock", Fault::Clock, detail)
        }
        _ => Check::sound("clock", "it is not behind the log"),
    }
}
