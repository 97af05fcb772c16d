//! Giving a connector a credential, which may be its first.

use std::sync::Arc;

use gcs_contract::{CapabilityId, ConnectorId, CredentialReference, Error, Result, SecretLocation};
use gcs_intermediary::{Connector, CredentialRecord, NewCredential, SecretKeeping};
use secrecy::SecretString;
use serde::Serialize;

use super::connectors::HostConnectors;
use super::state::HostState;
use crate::config::ConnectorConfig;
use crate::home::SECRETS_FOLDER;

/// The setting in which a connector names its one credential.
const SETTING: &str = "credential";

/// A credential that was given, and what followed from it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CredentialGiven {
    /// Its record, which says where the secret is and never holds it.
    pub credential: CredentialRecord,
    /// The contracts that the connector could now propose, and that wait for review.
    pub proposed: Vec<CapabilityId>,
    /// Why it is still not known what the connector offers, if discovery was due and failed.
    pub discovery_error: Option<Error>,
    /// Whether it is one user's, while other users and discovery go on with one for everybody.
    pub shared_one_remains: bool,
}

/// Gives credentials to the connectors of a [`Host`](crate::Host).
///
/// If a connector had none, `gcs.toml` is changed to name one. If it could not be discovered without
/// one, it is discovered now. [`Admin`](gcs_intermediary::Admin) lists and revokes credentials.
///
/// Each way to give one fails if the connector is unknown or [takes none](Self::is_accepted_by).
///
/// ```
/// use gcs_intermediary::{CredentialTerms, NewCredential};
///
/// async fn give(host: &gcs_host::Host, token: String) -> gcs_contract::Result<()> {
///     let new = NewCredential::new("github".parse()?, CredentialTerms::default());
///     let given = host.credentials().set_secret(&new, token.into()).await?;
///     println!("{} contracts wait for review", given.proposed.len());
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct HostCredentials {
    state: Arc<HostState>,
}

/// A connector's configuration, with a place for a credential.
struct Recipient {
    config: ConnectorConfig,
    /// Whether that place had to be added, and so is not in `gcs.toml` yet.
    is_first: bool,
}

impl HostCredentials {
    pub(super) fn new(state: Arc<HostState>) -> Self {
        Self { state }
    }

    /// Keeps secrets unencrypted in the home, in files that only its owner can read. It is for a
    /// machine that has no keychain.
    pub fn keeping_in_home(&self) -> SecretKeeping {
        SecretKeeping::Folder(self.state.home.path().join(SECRETS_FOLDER))
    }

    /// Whether `connector` can be given a credential, which is worth knowing before asking for a secret.
    ///
    /// Fails if it is unknown, or its settings do not fit its kind.
    pub fn is_accepted_by(&self, connector: &ConnectorId) -> Result<bool> {
        let recipient = self.recipient(connector)?;
        Ok(self.state.kinds.make(connector, &recipient.config).is_ok())
    }

    /// Keeps `secret` where `new` says. Fails if it is empty, or cannot be kept there.
    pub async fn set_secret(
        &self,
        new: &NewCredential,
        secret: SecretString,
    ) -> Result<CredentialGiven> {
        let reviewer = self.state.reviewer();
        self.give(new, self.state.admin.credentials().set_secret(new, secret, &reviewer)).await
    }

    /// Has the secret fetched from `location`, such as a variable or a file, whenever it is needed.
    pub async fn set_location(
        &self,
        new: &NewCredential,
        location: SecretLocation,
    ) -> Result<CredentialGiven> {
        let reviewer = self.state.reviewer();
        self.give(new, self.state.admin.credentials().set_secret_location(new, location, &reviewer))
            .await
    }

    /// Signs in with OAuth. `prompt` is told where the person has to go.
    ///
    /// Fails as [`CredentialsAdmin::log_in`](gcs_intermediary::CredentialsAdmin::log_in) does.
    #[cfg(feature = "http")]
    pub async fn log_in(
        &self,
        new: &NewCredential,
        flow: gcs_intermediary::LoginFlow,
        settings: gcs_contract::OAuthSettings,
        prompt: impl Fn(gcs_intermediary::LoginPrompt) + Send + Sync,
    ) -> Result<CredentialGiven> {
        let reviewer = self.state.reviewer();
        self.give(
            new,
            self.state.admin.credentials().log_in(new, flow, settings, &reviewer, prompt),
        )
        .await
    }

    /// Readies the connector, runs `storing`, and then completes what waited for the credential.
    async fn give(
        &self,
        new: &NewCredential,
        storing: impl Future<Output = Result<CredentialRecord>>,
    ) -> Result<CredentialGiven> {
        let name = &new.connector_id;
        let recipient = self.recipient(name)?;
        self.attach(name, &recipient).await?;

        let credential = match storing.await {
            Ok(credential) => credential,
            Err(error) => {
                self.reattach_as_configured(name, &recipient).await;
                return Err(error);
            }
        };

        if recipient.is_first {
            let name = name.clone();
            let reference = CredentialReference::brokered();
            self.state.edit_config(move |file| file.set(&name, SETTING, &reference)).await?;
        }

        let mut given = CredentialGiven {
            shared_one_remains: self.has_shared_twin(&credential).await?,
            credential,
            proposed: Vec::new(),
            discovery_error: None,
        };
        if self.state.admin.undiscovered().await?.contains(name) {
            match self.state.admin.discover(name).await {
                Ok(report) => given.proposed = [report.proposed, report.changed].concat(),
                Err(error) => given.discovery_error = Some(error),
            }
        }
        Ok(given)
    }

    fn recipient(&self, name: &ConnectorId) -> Result<Recipient> {
        let mut config = HostConnectors::new(Arc::clone(&self.state)).config(name)?;

        let record = self.state.kinds.make(name, &config)?.record();
        let is_first = record.authority.credentials.is_empty();
        if is_first {
            config.set(SETTING, &CredentialReference::brokered())?;
        }
        Ok(Recipient { config, is_first })
    }

    /// The broker binds a credential to where the connector that is in use would send it.
    async fn attach(&self, name: &ConnectorId, recipient: &Recipient) -> Result<()> {
        let connector = self.state.kinds.make(name, &recipient.config).map_err(|_| {
            Error::invalid(format!(
                "{name} takes no credential; \
                 a program is given one by secret_env = {{ NAME = \"broker\" }} in gcs.toml"
            ))
        })?;

        // Only its contracts say where a described API's credential goes.
        if recipient.is_first && connector.record().authority.destinations.is_empty() {
            self.state.admin.add_connector(connector).await?;
            return Ok(());
        }
        self.state.admin.attach_connector(connector).await
    }

    /// A host that goes on running must not keep a connector that waits for a credential in vain.
    async fn reattach_as_configured(&self, name: &ConnectorId, recipient: &Recipient) {
        if !recipient.is_first {
            return;
        }
        self.state.applied.lock().await.detach(name).await;

        // The caller hears why the credential failed; the next reload reports this failure.
        let _ = HostConnectors::new(Arc::clone(&self.state)).attach(name).await;
    }

    /// Whether `credential` is one user's, and there is one of the same name for everybody.
    async fn has_shared_twin(&self, credential: &CredentialRecord) -> Result<bool> {
        if credential.terms.user.is_none() {
            return Ok(false);
        }

        let all = self.state.admin.credentials().list().await?;
        Ok(all.iter().any(|other| {
            other.connector_id == credential.connector_id
                && other.name == credential.name
                && other.terms.user.is_none()
        }))
    }
}
