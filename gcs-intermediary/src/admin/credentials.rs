//! Giving, listing and revoking credentials.

use std::sync::Arc;

use gcs_contract::{
    ConnectorId, Error, ErrorKind, FormatVersion, LogEvent, Name, Pattern, Result, Sealed,
    SecretLocation, SigningDomain,
};
use secrecy::{ExposeSecret, SecretString};

use super::Admin;
use crate::catalog::Reviewer;
use crate::lending::broker::{
    CredentialRecord, CredentialTerms, Lease, SecretKeeping, Tokens, Wire, prefix_of, read_all,
};
use crate::secrets::KeepRequest;
use crate::store::{Batch, Expect};

/// Which credential is given, and on what terms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewCredential {
    /// A connector that is in use.
    pub connector_id: ConnectorId,
    /// Which of its credentials, if the broker supplies several.
    pub name: Option<Name>,
    /// Who may use it, and for what.
    pub terms: CredentialTerms,
    /// Where its secret is to be kept.
    pub keeping: SecretKeeping,
}

impl NewCredential {
    /// The connector's one brokered credential, to be kept in the keychain.
    pub fn new(connector_id: ConnectorId, terms: CredentialTerms) -> Self {
        Self { connector_id, name: None, terms, keeping: SecretKeeping::Keychain }
    }
}

/// How revoking a credential went. It is no longer used in any case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Revocation {
    /// Why its secret could not be forgotten, or its authorization server not be told.
    pub unfinished: Option<Error>,
}

impl Admin {
    /// The credentials that the broker supplies, oldest first.
    pub async fn credentials(&self) -> Result<Vec<CredentialRecord>> {
        read_all(&self.tenant.services, prefix_of(&self.tenant.approvals.tenant)).await
    }

    /// Keeps a secret, in place of the same user's earlier one.
    ///
    /// Fails if the connector takes no such credential from the broker, or the secret cannot be kept.
    pub async fn set_secret(
        &self,
        new: &NewCredential,
        secret: SecretString,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        if secret.expose_secret().trim().is_empty() {
            return Err(Error::invalid("the secret is empty"));
        }
        self.give(self.draft(new, by).await?, Some(&secret)).await
    }

    /// Likewise for a secret that stays where it is.
    pub async fn set_secret_location(
        &self,
        new: &NewCredential,
        location: SecretLocation,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        by.check_admin("say where on this machine a secret is")?;
        self.give(CredentialRecord { location, is_kept: false, ..self.draft(new, by).await? }, None)
            .await
    }

    /// Ends a credential from the next request on, and forgets its secret. A token is also revoked
    /// at its authorization server.
    pub async fn revoke_credential(
        &self,
        record: &CredentialRecord,
        by: &Reviewer,
    ) -> Result<Revocation> {
        if record.terms.user.as_deref() != Some(by.name()) {
            by.check_admin("revoke somebody else's credential")?;
        }
        let (services, key) = (&self.tenant.services, record.key());
        let lease = Lease::take(services, &key).await?;
        let revoking = async {
            let stored = services
                .store
                .get(&key)
                .await?
                .filter(|_| record.tenant == self.tenant.approvals.tenant);
            let record = CredentialRecord::open(
                services,
                &stored.ok_or_else(|| {
                    Error::new(ErrorKind::NotFound, "there is no such credential")
                })?,
            )?;
            let mut batch = Batch::synced();
            batch.delete(key.clone(), Expect::Any);
            let _ = self.tenant.journal.record(event(&record, true, by.name()), batch).await?;
            let told = self.tell_of_revocation(&record).await;
            let forgotten = if record.is_kept {
                services.secrets.keep(&KeepRequest::new(&record.location, None)).await
            } else {
                Ok(())
            };
            Ok(forgotten.and(told).err())
        };
        let unfinished = lease.hold(revoking).await?;
        self.hang_up(record).await;
        Ok(Revocation { unfinished })
    }

    async fn tell_of_revocation(&self, record: &CredentialRecord) -> Result<()> {
        let Some(grant) = &record.oauth else { return Ok(()) };
        let untold = |why: &str| {
            Error::new(
                ErrorKind::Provider,
                format!(
                    "the provider was not told ({why}); end the sign-in in its own settings too"
                ),
            )
        };
        let endpoint =
            grant.revocation_endpoint.as_ref().ok_or_else(|| untold("it offers no way"))?;
        let tokens = Tokens::load(&self.tenant.services, &record.location).await?;
        let token = tokens.refresh.as_deref().unwrap_or(&tokens.access);
        let answer = self.wire().post(endpoint, grant, &tokens, &[("token", token)]).await;
        answer.map_err(|error| untold(error.message()))?.map(drop).map_err(|code| untold(&code))
    }

    pub(super) fn wire(&self) -> Wire {
        Wire {
            services: Arc::clone(&self.tenant.services),
            tenant: self.tenant.approvals.tenant.clone(),
        }
    }

    pub(super) async fn draft(
        &self,
        new: &NewCredential,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        if new.terms.user.as_deref() != Some(by.name()) {
            by.check_admin("give a credential to somebody else")?;
        }
        let (id, attachment) =
            (&new.connector_id, self.tenant.registry.attachment(&new.connector_id)?);
        let authority = &attachment.record().authority;
        let brokered: Vec<_> = authority
            .credentials
            .iter()
            .filter(|(_, it)| it.location == SecretLocation::Broker)
            .collect();
        let chosen: Vec<_> = brokered
            .iter()
            .filter(|(name, _)| new.name.as_ref().is_none_or(|it| it == *name))
            .collect();
        let [(name, reference)] = chosen[..] else {
            return Err(Error::invalid(
                match brokered.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
                {
                    names if names.is_empty() => format!(
                        "{id} takes no credential from the broker; its credential's location must be \"broker\""
                    ),
                    names => format!("name one of the credentials of {id}: {names}"),
                },
            ));
        };
        let entries = self.list(&Pattern::connector(id)).await?.entries;
        let uses = entries
            .iter()
            .flat_map(|it| &it.contract.execution.credential_uses)
            .filter(|used| used.name == **name);
        let audiences = match &reference.audience {
            Some(audience) => [audience.clone()].into(),
            None if authority.destinations.is_empty() => {
                uses.map(|used| used.audience.clone()).collect()
            }
            None => authority.destinations.iter().cloned().collect(),
        };
        Ok(CredentialRecord {
            format_version: FormatVersion::V1,
            tenant: self.tenant.approvals.tenant.clone(),
            connector_id: id.clone(),
            provider_id: attachment.record().provider.provider_id.clone(),
            name: (*name).clone(),
            terms: new.terms.clone(),
            audiences,
            location: new.keeping.new_location(id)?,
            given_by: by.name().into(),
            given_at_ms: self.tenant.services.clock.now_ms(),
            is_kept: true,
            oauth: None,
        })
    }

    pub(super) async fn give(
        &self,
        record: CredentialRecord,
        secret: Option<&SecretString>,
    ) -> Result<CredentialRecord> {
        let (services, key) = (&self.tenant.services, record.key());
        let lease = Lease::take(services, &key).await?;
        let replacing = async {
            let earlier = services
                .store
                .get(&key)
                .await?
                .and_then(|it| CredentialRecord::open(services, &it).ok());
            let mut batch = Batch::synced();
            batch.put(
                key.clone(),
                Expect::Any,
                Sealed::sign(SigningDomain::Credential, &record, &*services.signer)?
                    .to_line()
                    .into(),
            );
            if secret.is_some() {
                services.secrets.keep(&KeepRequest::new(&record.location, secret)).await?;
            }
            // Keeping the secret may have waited at a prompt for longer than the lease lasts.
            let recording =
                self.tenant.journal.record(event(&record, false, &record.given_by), batch);
            let recorded = match lease.confirm().await {
                Ok(()) => recording.await,
                Err(lost) => Err(lost),
            };
            if let Some(unused) = if recorded.is_ok() { earlier.as_ref() } else { Some(&record) }
                .filter(|it| it.is_kept)
            {
                let _ = services.secrets.keep(&KeepRequest::new(&unused.location, None)).await;
            }
            recorded.map(drop)
        };
        lease.hold(replacing).await?;
        self.hang_up(&record).await;
        Ok(record)
    }

    /// A program keeps the secret that it was started with.
    async fn hang_up(&self, record: &CredentialRecord) {
        if let Ok(attachment) = self.tenant.registry.attachment(&record.connector_id) {
            attachment.hang_up(record.terms.user.as_deref()).await;
        }
    }
}

fn event(record: &CredentialRecord, revoked: bool, by: &str) -> LogEvent {
    let CredentialRecord { connector_id, name, terms, .. } = record.clone();
    LogEvent::credential(connector_id, name, terms.user, revoked, by.into())
}
