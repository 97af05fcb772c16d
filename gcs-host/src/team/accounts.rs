//! A member's own accounts with providers.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{ConnectorId, Error, ErrorKind, Identity, Name, Result, SecretLocation};
use gcs_intermediary::{
    Admin, Clock, CredentialRecord, CredentialTerms, HostRecords, NewCredential, Reviewer,
    Revocation, SecretKeeping, SystemClock,
};
use secrecy::SecretString;

use super::secrets::TeamSecrets;

const PATIENCE_MS: u64 = 15 * 60_000;

/// One member's accounts, from [`Team::accounts`](crate::Team::accounts). Their secrets are kept
/// encrypted in the store, so that every node has them.
///
/// A provider sends browsers back to `connected` below the console's URL. Every method fails if the store does.
#[derive(Clone, Debug)]
pub struct Accounts {
    admin: Admin,
    secrets: TeamSecrets,
    user: String,
    reviewer: Reviewer,
}

/// A credential that each user can give for themselves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Account {
    /// Its connector.
    pub connector_id: ConnectorId,
    /// Its name there.
    pub name: Name,
    /// The member's own, if they have given one.
    pub own: Option<CredentialRecord>,
    /// Whether there is one for all who have none of their own.
    pub has_shared: bool,
    /// Whether it goes to an address, whose server may offer a sign-in. A program's can only be typed in.
    pub may_sign_in: bool,
}

impl Accounts {
    pub(super) fn new(admin: Admin, secrets: TeamSecrets, person: &Identity) -> Self {
        let reviewer = Reviewer::user(&person.user).verified(person.clone());
        Self { admin, secrets, user: person.user.clone(), reviewer }
    }

    /// Those of the connectors in use, in order of name.
    pub async fn list(&self) -> Result<Vec<Account>> {
        let given = self.admin.credentials().list().await?;

        let mut accounts = Vec::new();
        for connector in self.admin.connectors().in_use() {
            for (name, reference) in &connector.authority.credentials {
                if reference.location != SecretLocation::Broker {
                    continue;
                }
                let given_for = |user: Option<&str>| {
                    given.iter().find(|record| {
                        record.connector_id == connector.connector_id
                            && record.name == *name
                            && record.terms.user.as_deref() == user
                    })
                };

                accounts.push(Account {
                    connector_id: connector.connector_id.clone(),
                    name: name.clone(),
                    own: given_for(Some(&self.user)).cloned(),
                    has_shared: given_for(None).is_some(),
                    may_sign_in: connector.authority.programs.is_empty(),
                });
            }
        }
        Ok(accounts)
    }

    /// Begins to connect an account by OAuth, and returns the provider's page. One that the member
    /// began earlier and has not finished lapses.
    ///
    /// Fails if the connector has no such credential, or its provider offers no sign-in.
    pub async fn begin(&self, connector: &ConnectorId, name: &Name) -> Result<String> {
        let redirect = format!("{}/connected", self.secrets.provider.team.console_url());
        let new = self.new_credential(connector, name);
        let begun = self.admin.credentials().begin_login(&new, &redirect, &self.reviewer).await?;

        let encrypted = self.secrets.vault.encrypt(&self.user, &begun.pending).await?;
        self.pending()?
            .put(&self.user, &STANDARD.encode(encrypted), SystemClock.now_ms() + PATIENCE_MS)
            .await?;
        Ok(begun.url)
    }

    /// Finishes that with the `query` that the browser came back with.
    ///
    /// Fails if this member did not begin it, or the provider gives no tokens.
    pub async fn finish(&self, query: &str) -> Result<CredentialRecord> {
        let unknown = || {
            Error::new(
                ErrorKind::NotFound,
                "you are not connecting an account, or it took too long; begin again",
            )
        };
        let begun = self.pending()?.get::<String>(&self.user).await?.ok_or_else(unknown)?;
        let encrypted = STANDARD.decode(&begun.value).map_err(|_| unknown())?;
        let pending = self.secrets.vault.decrypt(&self.user, encrypted).await?;

        let record = self.admin.credentials().finish_login(&pending, query, &self.reviewer).await?;
        self.pending()?.remove(&begun).await?;
        self.discover_if_new(&record.connector_id).await?;
        Ok(record)
    }

    /// Keeps a token that the member has typed in. Fails if the connector has no such credential.
    pub async fn set_secret(
        &self,
        connector: &ConnectorId,
        name: &Name,
        secret: SecretString,
    ) -> Result<CredentialRecord> {
        let new = self.new_credential(connector, name);
        let record = self.admin.credentials().set_secret(&new, secret, &self.reviewer).await?;

        self.discover_if_new(connector).await?;
        Ok(record)
    }

    /// Ends the member's own credential. Fails if they have none.
    pub async fn disconnect(&self, connector: &ConnectorId, name: &Name) -> Result<Revocation> {
        let is_meant =
            |account: &Account| account.connector_id == *connector && account.name == *name;
        let own = self.list().await?.into_iter().find(is_meant).and_then(|account| account.own);

        let record = own.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("you have no account of {connector}"))
        })?;
        self.admin.credentials().revoke(&record, &self.reviewer).await
    }

    /// Some providers show what they offer only to somebody who has signed in.
    async fn discover_if_new(&self, connector: &ConnectorId) -> Result<()> {
        if self.admin.undiscovered().await?.contains(connector) {
            // The account is connected in any case, and the connector's log has the failure.
            let _ = self.admin.discover(connector).await;
        }
        Ok(())
    }

    fn new_credential(&self, connector: &ConnectorId, name: &Name) -> NewCredential {
        let mut terms = CredentialTerms::default();
        terms.user = Some(self.user.clone());

        let mut new = NewCredential::new(connector.clone(), terms);
        new.name = Some(name.clone());
        new.keeping = SecretKeeping::Host;
        new
    }

    fn pending(&self) -> Result<HostRecords> {
        Ok(self.admin.records(&"connecting".parse()?))
    }
}
