//! Secrets that the host keeps.

use gcs_capability::{
    ErrorKind, ExposeSecret, KeepRequest, Result, SecretLocation, SecretRequest, SecretSource,
    SecretString, SystemSecrets, async_trait,
};
use serde_json::json;

use super::questions::Channel;

/// Variables, files, commands and keychain entries are read as the `gcs` command reads them.
pub(crate) struct HostSecrets(pub(crate) Channel);

#[async_trait]
impl SecretSource for HostSecrets {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        let SecretLocation::Host(name) = request.location else {
            return SystemSecrets.resolve(request).await;
        };

        let question =
            json!({ "name": name, "caller": request.caller, "refresh": request.refresh });
        self.0.ask_for::<String>(&question, ErrorKind::Credential).await.map(Into::into)
    }

    async fn keep(&self, request: &KeepRequest<'_>) -> Result<()> {
        let SecretLocation::Host(name) = request.location else {
            return SystemSecrets.keep(request).await;
        };

        let question =
            json!({ "name": name, "keep": request.secret.map(ExposeSecret::expose_secret) });
        self.0.ask_for(&question, ErrorKind::Credential).await
    }
}
