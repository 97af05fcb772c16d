//! Giving, listing and revoking credentials.

use std::collections::BTreeSet;
use std::sync::Arc;

use gcs_contract::{
    ConnectorId, ConnectorRecord, CredentialReference, Destination, Error, ErrorKind,
    FormatVersion, Name, Pattern, Result, SecretLocation,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::catalog::{Reviewer, listing};
#[cfg(feature = "http")]
use crate::credentials::oauth::{self, LoginFlow, LoginPrompt, LoginRequest};
use crate::credentials::{
    CredentialRecord, CredentialServices, CredentialTerms, SecretKeeping, read_credentials,
    revoke_credential, save_credential,
};
use crate::secrets::SecretRequest;
use crate::store::keys;
use crate::tenant::Tenant;

/// One tenant's credentials, from [`Admin::credentials`](crate::Admin::credentials).
///
/// These are the ones whose configured location is `broker`. A user can see to their own, and an
/// administrator to anybody's. Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct CredentialsAdmin(pub(super) Arc<Tenant>);

/// Which credential is given, and on what terms.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Revocation {
    /// Why its secret could not be forgotten, or its authorization server not be told.
    pub unfinished: Option<Error>,
}

impl CredentialsAdmin {
    /// The credentials that were given, oldest first. They hold no secret.
    pub async fn list(&self) -> Result<Vec<CredentialRecord>> {
        read_credentials(&self.0.node, keys::credentials(&self.0.id)).await
    }

    /// Keeps a secret, in place of the same user's earlier one.
    ///
    /// Fails if the connector takes no such credential from the broker, or the secret cannot be
    /// kept.
    pub async fn set_secret(
        &self,
        new: &NewCredential,
        secret: SecretString,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        if secret.expose_secret().trim().is_empty() {
            return Err(Error::invalid("the secret is empty"));
        }

        let record = self.draft(new, by).await?;
        self.save(record, Some(&secret)).await
    }

    /// Uses a secret that stays where it is, in place of the same user's earlier one.
    ///
    /// Fails if the connector takes no such credential from the broker, or `by` is no
    /// administrator.
    pub async fn set_secret_location(
        &self,
        new: &NewCredential,
        location: SecretLocation,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        check_may_name_secrets(by)?;

        let record = CredentialRecord { location, is_kept: false, ..self.draft(new, by).await? };
        self.save(record, None).await
    }

    /// Signs in to a connector's provider, and keeps the tokens. It waits up to 15 minutes for the
    /// person.
    ///
    /// `settings` add to those of the connector and of the user's last sign-in; so do the scopes
    /// that the provider last asked for. Fails if a server is not what it should be, or the person
    /// declines.
    #[cfg(feature = "http")]
    pub async fn log_in(
        &self,
        new: &NewCredential,
        flow: LoginFlow,
        settings: gcs_contract::OAuthSettings,
        by: &Reviewer,
        prompt: impl Fn(LoginPrompt) + Send + Sync,
    ) -> Result<CredentialRecord> {
        let mut record = self.draft(new, by).await?;
        let configured = self.configured_oauth(&record)?;

        let may_read_secrets = check_may_name_secrets(by);
        let request = LoginRequest {
            record: &record,
            given: settings,
            configured: configured.as_deref(),
            speaks_mcp: self.speaks_mcp(&record),
            may_read_secrets,
        };
        let (sign_in, tokens) = oauth::log_in(self.services(), request, flow, &prompt).await?;

        record.oauth = Some(sign_in);
        self.save(record, Some(&tokens)).await
    }

    /// Begins a sign-in whose browser comes back to `redirect_uri`, on the host's own web server. It
    /// fails as [`log_in`](Self::log_in) does.
    #[cfg(feature = "http")]
    pub async fn begin_login(
        &self,
        new: &NewCredential,
        redirect_uri: &str,
        by: &Reviewer,
    ) -> Result<oauth::BegunLogin> {
        let record = self.draft(new, by).await?;
        let configured = self.configured_oauth(&record)?;

        let given = gcs_contract::OAuthSettings::default();
        let may_read_secrets = check_may_name_secrets(by);
        let request = LoginRequest {
            record: &record,
            given,
            configured: configured.as_deref(),
            speaks_mcp: self.speaks_mcp(&record),
            may_read_secrets,
        };
        oauth::begin_login(self.services(), request, redirect_uri).await
    }

    /// Finishes that sign-in, on any node, with the `query` that the browser came back with.
    ///
    /// Fails if `by` did not begin it, if the person declined, or if the server gives no tokens.
    #[cfg(feature = "http")]
    pub async fn finish_login(
        &self,
        pending: &SecretString,
        query: &str,
        by: &Reviewer,
    ) -> Result<CredentialRecord> {
        let (record, tokens) =
            oauth::finish_login(self.services(), pending, query, by.name()).await?;

        // Its connector may have been removed meanwhile.
        self.0.live.get(&record.connector_id)?;
        self.save(record, Some(&tokens)).await
    }

    /// Fails, and says why, if `record` has expired or its secret cannot be read. No provider is asked.
    pub async fn check(&self, record: &CredentialRecord) -> Result<()> {
        if record.terms.expires_at_ms.is_some_and(|end| end <= self.0.node.now_ms()) {
            return Err(Error::new(ErrorKind::AuthorizationNeeded, "it has expired"));
        }
        self.services().secrets.resolve(&SecretRequest::new(&record.location)).await.map(drop)
    }

    /// Ends a credential from the next request on, and forgets its secret. A token is also revoked
    /// at its authorization server.
    ///
    /// Fails if there is no such credential.
    pub async fn revoke(&self, record: &CredentialRecord, by: &Reviewer) -> Result<Revocation> {
        if record.terms.user.as_deref() != Some(by.name()) {
            by.check_admin("revoke somebody else's credential")?;
        }
        if record.tenant != self.0.id {
            return Err(Error::new(ErrorKind::NotFound, "there is no such credential"));
        }

        let unfinished =
            revoke_credential(self.services(), &self.0.journal, &record.key(), by.name()).await?;
        self.disconnect(record).await;
        Ok(Revocation { unfinished })
    }

    /// The record for a new credential, whose secret is to be kept.
    async fn draft(&self, new: &NewCredential, by: &Reviewer) -> Result<CredentialRecord> {
        if new.terms.user.as_deref() != Some(by.name()) {
            by.check_admin("give a credential to somebody else")?;
        }

        let live = self.0.live.get(&new.connector_id)?;
        let connector = live.record();
        let (name, reference) = brokered_credential(connector, new.name.as_ref())?;

        Ok(CredentialRecord {
            format_version: FormatVersion::V1,
            tenant: self.0.id.clone(),
            connector_id: connector.connector_id.clone(),
            provider_id: connector.provider.provider_id.clone(),
            name: name.clone(),
            terms: new.terms.clone(),
            audiences: self.audiences(connector, name, reference).await?,
            location: new.keeping.new_location(&connector.connector_id)?,
            given_by: by.name().into(),
            given_at_ms: self.0.node.now_ms(),
            is_kept: true,
            oauth: None,
        })
    }

    /// Where the credential may go. That is fixed now, so that a later change of address does not
    /// take it along.
    async fn audiences(
        &self,
        connector: &ConnectorRecord,
        name: &Name,
        reference: &CredentialReference,
    ) -> Result<BTreeSet<Destination>> {
        if let Some(audience) = &reference.audience {
            return Ok([audience.clone()].into());
        }
        if !connector.authority.destinations.is_empty() {
            return Ok(connector.authority.destinations.iter().cloned().collect());
        }

        // The API's description names the addresses.
        let entries = listing::list(&self.0.catalog, &Pattern::connector(&connector.connector_id))
            .await?
            .entries;
        let uses = entries.iter().flat_map(|entry| &entry.contract.execution.credential_uses);
        Ok(uses.filter(|used| used.name == *name).map(|used| used.audience.clone()).collect())
    }

    async fn save(
        &self,
        record: CredentialRecord,
        secret: Option<&SecretString>,
    ) -> Result<CredentialRecord> {
        save_credential(self.services(), &self.0.journal, &record, secret).await?;
        self.disconnect(&record).await;
        Ok(record)
    }

    /// A program keeps the secret that it was started with, so it is stopped.
    async fn disconnect(&self, record: &CredentialRecord) {
        if let Ok(live) = self.0.live.get(&record.connector_id) {
            live.disconnect(record.terms.user.as_deref()).await;
        }
    }

    #[cfg(feature = "http")]
    fn configured_oauth(
        &self,
        record: &CredentialRecord,
    ) -> Result<Option<Box<gcs_contract::OAuthSettings>>> {
        let live = self.0.live.get(&record.connector_id)?;
        let reference = live.record().authority.credentials.get(&record.name);
        let recorded = reference.and_then(|reference| reference.oauth.clone());
        Ok(live.lender.own_sign_in.clone().map(Box::new).or(recorded))
    }

    #[cfg(feature = "http")]
    fn speaks_mcp(&self, record: &CredentialRecord) -> bool {
        self.0
            .live
            .get(&record.connector_id)
            .is_ok_and(|live| live.record().connector_type.as_str() == "mcp")
    }

    fn services(&self) -> &CredentialServices {
        &self.0.handle_services.credentials
    }
}

/// A location can be any file or command on this machine.
fn check_may_name_secrets(by: &Reviewer) -> Result<()> {
    by.check_admin("say where on this machine a secret is")
}

/// The connector's brokered credential that is `wanted`, or without a name its only one.
fn brokered_credential<'a>(
    connector: &'a ConnectorRecord,
    wanted: Option<&Name>,
) -> Result<(&'a Name, &'a CredentialReference)> {
    let id = &connector.connector_id;
    let configured = connector.authority.credentials.iter();
    let brokered: Vec<_> =
        configured.filter(|(_, reference)| reference.location == SecretLocation::Broker).collect();
    if brokered.is_empty() {
        let advice = "its credential's location must be \"broker\"";
        return Err(Error::invalid(format!("{id} takes no credential from the broker; {advice}")));
    }

    let matching: Vec<_> =
        brokered.iter().filter(|(name, _)| wanted.is_none_or(|wanted| wanted == *name)).collect();
    if let [only] = matching[..] {
        return Ok(*only);
    }

    let names: Vec<_> = brokered.iter().map(|(name, _)| name.as_str()).collect();
    Err(Error::invalid(format!("name one of the credentials of {id}: {}", names.join(", "))))
}
