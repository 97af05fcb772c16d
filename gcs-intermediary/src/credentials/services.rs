//! What the host plugged in for credentials.

use std::sync::Arc;

use gcs_contract::{ConnectorId, Error, ErrorKind, Result, SecretLocation};
use secrecy::SecretString;

use crate::net::NetworkSettings;
use crate::node::Node;
use crate::secrets::{KeepRequest, SecretRequest, SecretSource};

pub(crate) struct CredentialServices {
    pub(crate) node: Arc<Node>,
    pub(crate) secrets: Arc<dyn SecretSource>,
    /// How authorization servers are reached.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only OAuth reads it"))]
    pub(crate) network: NetworkSettings,
    /// How a person signs in with this host. `{connector}` stands for the connector's name.
    pub(crate) login_advice: Option<String>,
}

impl CredentialServices {
    /// The secret at `location` as it is now, whatever the source may have cached.
    pub(super) async fn read_fresh(&self, location: &SecretLocation) -> Result<SecretString> {
        self.secrets.resolve(&SecretRequest { location, caller: None, refresh: true }).await
    }

    pub(super) async fn keep(
        &self,
        location: &SecretLocation,
        secret: &SecretString,
    ) -> Result<()> {
        self.secrets.keep(&KeepRequest::new(location, Some(secret))).await
    }

    pub(super) async fn forget(&self, location: &SecretLocation) -> Result<()> {
        self.secrets.keep(&KeepRequest::new(location, None)).await
    }

    /// The error that tells a person to sign in to `connector`, and why.
    pub(crate) fn authorization_needed(&self, connector: &ConnectorId, why: &str) -> Error {
        let advice = self.login_advice.as_deref().unwrap_or("a person must sign in to it");
        let advice = advice.replace("{connector}", connector.as_str());

        let message = format!("{connector} needs authorization, since {why}; {advice}");
        Error::new(ErrorKind::AuthorizationNeeded, message)
    }
}
