//! Where a team's secrets come from.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Result, SecretLocation};
use gcs_intermediary::{KeepRequest, SecretRequest, SecretSource, ServiceClient, Store};
use secrecy::SecretString;

use super::exchange::Exchanges;
use super::provider::Provider;
use super::vault::Vault;
use crate::config::TeamSettings;
use crate::home::HomeSecrets;
use crate::identity::{IdentitySettings, SubjectTokens};

/// This machine's secrets, those in the team's vault, and tokens from its identity provider. Clones share them.
#[derive(Clone)]
pub(crate) struct TeamSecrets {
    pub(super) vault: Arc<Vault>,
    pub(super) provider: Arc<Provider>,
    exchanges: Arc<Exchanges>,
    local: HomeSecrets,
}

impl TeamSecrets {
    pub(crate) fn new(
        identity: &IdentitySettings,
        team: &TeamSettings,
        store: Arc<dyn Store>,
        http: &ServiceClient,
        local: HomeSecrets,
    ) -> Self {
        let provider = Arc::new(Provider::new(identity.clone(), team.clone(), http));
        let exchanges = Arc::new(Exchanges::new(Arc::clone(&provider)));
        Self { vault: Arc::new(Vault::new(store, team.key.clone())), provider, exchanges, local }
    }

    pub(crate) fn subject_tokens(&self) -> Arc<SubjectTokens> {
        Arc::clone(&self.exchanges.subjects)
    }
}

#[async_trait]
impl SecretSource for TeamSecrets {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        match request.location {
            SecretLocation::Host(name) => self.vault.read(name).await,
            SecretLocation::Exchange(wanted) => {
                self.exchanges.token(wanted, request.caller, request.refresh).await
            }
            _ => self.local.resolve(request).await,
        }
    }

    async fn keep(&self, request: &KeepRequest<'_>) -> Result<()> {
        match request.location {
            SecretLocation::Host(name) => self.vault.write(name, request.secret).await,
            _ => self.local.keep(request).await,
        }
    }
}

impl fmt::Debug for TeamSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TeamSecrets").finish_non_exhaustive()
    }
}
