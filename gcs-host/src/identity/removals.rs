//! Refusing the tokens that a removed user still has. Their provider cannot recall those.

use gcs_contract::{Caller, Result};
use gcs_intermediary::{Admin, HostRecords};

#[cfg(feature = "host")]
pub(crate) async fn refuse_tokens_so_far(admin: &Admin, user: &str) -> Result<()> {
    /// No provider's access token lasts longer.
    const KEPT_MS: u64 = 366 * 24 * 3_600_000;

    let now_ms = gcs_intermediary::Clock::now_ms(&gcs_intermediary::SystemClock);
    removals(admin)?.put(user, &(now_ms / 1000), now_ms + KEPT_MS).await
}

/// Whether `caller` was removed after their token was issued, or it does not say when that was.
pub(super) async fn is_refused(
    admin: &Admin,
    caller: &Caller,
    issued_at: Option<u64>,
) -> Result<bool> {
    let removal = removals(&admin.for_tenant(&caller.tenant))?.get::<u64>(&caller.user).await?;
    Ok(removal.is_some_and(|removal| issued_at.is_none_or(|issued_at| issued_at <= removal.value)))
}

fn removals(admin: &Admin) -> Result<HostRecords> {
    Ok(admin.records(&"removed".parse()?))
}
