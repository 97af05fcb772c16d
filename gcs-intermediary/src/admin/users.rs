//! Removing a user.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, LogEvent, Mandate, Result};
use serde::Serialize;

use super::credentials::CredentialsAdmin;
use crate::approval::ApprovalRequest;
use crate::audit::{AuditLog, LogQuery};
use crate::catalog::Reviewer;
use crate::credentials::Tokens;
use crate::store::Batch;
use crate::tenant::Tenant;

/// How much was ended with a user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RemovedUser {
    /// Their bearer tokens.
    pub tokens: usize,
    /// The mandates that they held or had signed.
    pub mandates: usize,
    /// Their credentials.
    pub credentials: usize,
    /// The waiting calls that they had made or allowed.
    pub calls: usize,
    /// Why a secret could not be forgotten, or its provider not be told.
    pub unfinished: Vec<Error>,
}

pub(super) async fn remove(
    tenant: &Arc<Tenant>,
    tokens: &Tokens,
    user: &str,
    by: &Reviewer,
) -> Result<RemovedUser> {
    by.check_admin("remove a user")?;
    let mut removed = RemovedUser::default();

    // The tokens go first, so that no new call or mandate comes meanwhile.
    for token in tokens.list().await?.iter().filter(|token| token.caller.user == user) {
        removed.tokens += tokens.revoke(&token.token_id).await?.len();
    }

    let is_theirs = |mandate: &Mandate| {
        [&mandate.terms.holder.user, &mandate.signed_by]
            .iter()
            .any(|name| name.as_deref() == Some(user))
    };
    removed.mandates =
        tenant.mandates.current().await?.iter().filter(|mandate| is_theirs(mandate)).count();
    tenant.mandates.revoke_all(is_theirs, by.name()).await?;

    let has_part_in = |request: &ApprovalRequest| {
        request.caller.user == user || request.audience.has_allowed(user)
    };
    removed.calls = tenant.answers.deny_all(has_part_in, by.name()).await?;

    let credentials = CredentialsAdmin(Arc::clone(tenant));
    for record in credentials.list().await? {
        if record.terms.user.as_deref() == Some(user) {
            removed.unfinished.extend(credentials.revoke(&record, by).await?.unfinished);
            removed.credentials += 1;
        }
    }
    for live in tenant.live.all() {
        live.disconnect(Some(user)).await;
    }

    if removed == RemovedUser::default() && !is_in_log(tenant, user).await? {
        let message =
            format!("nobody here is named {user:?}; write the name exactly as the log has it");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let event = LogEvent::user_removal(user.into(), by.name().into());
    let _ = tenant.journal.record(event, Batch::synced()).await?;
    Ok(removed)
}

async fn is_in_log(tenant: &Tenant, user: &str) -> Result<bool> {
    let query = LogQuery { reader: Some(user.into()), ..LogQuery::last(1) };
    let found = AuditLog::new(Arc::clone(&tenant.journal)).search(&query).await?;
    Ok(!found.records.is_empty())
}
