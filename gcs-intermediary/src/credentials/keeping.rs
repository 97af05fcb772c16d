//! Saving and revoking a credential: its record in the store, and its secret with the host.
//!
//! The two cannot change in one step, so both happen under a lock on the record.

use gcs_contract::{Error, ErrorKind, LogEvent, Result, SigningDomain};
use secrecy::SecretString;

use super::oauth::revoke_at_provider;
use super::record::CredentialRecord;
use super::services::CredentialServices;
use crate::audit::Journal;
use crate::node::StoreLock;
use crate::store::{Batch, Expect};

/// Stores `record` in place of the same user's earlier one, and keeps its `secret` if it has one.
pub(crate) async fn save_credential(
    services: &CredentialServices,
    journal: &Journal,
    record: &CredentialRecord,
    secret: Option<&SecretString>,
) -> Result<()> {
    let node = &services.node;
    let key = record.key();
    let lock = StoreLock::take(node, &key).await?;

    let replacing = async {
        let stored = node.store().get(&key).await?;
        let earlier = stored.and_then(|stored| CredentialRecord::open(node, &stored).ok());

        let mut batch = Batch::synced();
        let line = node.keys.seal(SigningDomain::Credential, record)?;
        batch.put(key.clone(), Expect::Any, line.into());
        if let Some(secret) = secret {
            services.keep(&record.location, secret).await?;
        }

        // Keeping the secret may have waited at a prompt for longer than the lock lasts.
        let recorded = match lock.confirm().await {
            Ok(()) => journal.record(event(record, false, &record.given_by), batch).await,
            Err(lost) => Err(lost),
        };

        // Whichever of the two secrets no record names any more must not stay behind.
        let unused = if recorded.is_ok() { earlier.as_ref() } else { Some(record) };
        if let Some(unused) = unused
            && unused.is_kept
        {
            let _ = services.forget(&unused.location).await;
        }
        recorded.map(drop)
    };
    lock.hold(replacing).await
}

/// Deletes the credential at `key`, tells its authorization server, and forgets its secret.
///
/// Once the record is gone the credential is no longer used, so a failure of the last two steps is
/// returned as `Ok(Some(_))`.
pub(crate) async fn revoke_credential(
    services: &CredentialServices,
    journal: &Journal,
    key: &str,
    by: &str,
) -> Result<Option<Error>> {
    let node = &services.node;
    let lock = StoreLock::take(node, key).await?;

    let revoking = async {
        let Some(stored) = node.store().get(key).await? else {
            return Err(Error::new(ErrorKind::NotFound, "there is no such credential"));
        };
        let record = CredentialRecord::open(node, &stored)?;

        let mut batch = Batch::synced();
        batch.delete(stored.key, Expect::Any);
        let _ = journal.record(event(&record, true, by), batch).await?;

        // The provider is told first, since that takes the secret.
        let told = match &record.oauth {
            Some(sign_in) => revoke_at_provider(services, sign_in, &record.location).await,
            None => Ok(()),
        };
        let forgotten =
            if record.is_kept { services.forget(&record.location).await } else { Ok(()) };
        Ok(forgotten.and(told).err())
    };
    lock.hold(revoking).await
}

fn event(record: &CredentialRecord, is_revoked: bool, by: &str) -> LogEvent {
    let CredentialRecord { connector_id, name, terms, .. } = record.clone();
    LogEvent::credential(connector_id, name, terms.user, is_revoked, by.into())
}
