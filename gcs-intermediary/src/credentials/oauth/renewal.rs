//! Keeping a sign-in alive without a person, and ending it.

use gcs_contract::{Error, ErrorKind, Result, SecretLocation};
use secrecy::{ExposeSecret, SecretString};

#[cfg(feature = "http")]
use super::client::OAuthClient;
#[cfg(not(feature = "http"))]
use super::no_client::OAuthClient;
use super::tokens::{OAuthError, OAuthTokens};
use crate::credentials::record::{CredentialRecord, SignIn};
use crate::credentials::services::CredentialServices;
use crate::node::StoreLock;

/// The kept tokens if they are good, and otherwise new ones.
///
/// A refresh token may work only once, so one process alone asks, under a lock.
pub(crate) async fn current_tokens(
    services: &CredentialServices,
    record: &CredentialRecord,
    refused: Option<&SecretString>,
) -> Result<OAuthTokens, OAuthError> {
    let are_good = |tokens: &OAuthTokens| {
        let is_fresh = tokens.renew_at_ms.is_none_or(|at| services.node.now_ms() < at);
        is_fresh && refused.is_none_or(|refused| refused.expose_secret() != tokens.access)
    };

    let tokens = OAuthTokens::load(services, &record.location).await?;
    let Some(sign_in) = &record.oauth else { return Ok(tokens) };
    if are_good(&tokens) {
        return Ok(tokens);
    }

    let lock = StoreLock::take(&services.node, &record.key()).await?;
    let renewing = async {
        // Another process may have renewed them while this one waited.
        let mut tokens = OAuthTokens::load(services, &record.location).await?;
        if are_good(&tokens) {
            return Ok(tokens);
        }

        // Keeping the old ones again shows that the new ones can be kept, before the old are spent.
        lock.confirm().await?;
        services.keep(&record.location, &tokens.to_secret()).await?;

        lock.confirm().await?;
        OAuthClient::new(services, sign_in).renew(&mut tokens).await?;
        services.keep(&record.location, &tokens.to_secret()).await?;
        Ok(tokens)
    };
    lock.hold(renewing).await
}

/// Tells the authorization server that the tokens at `location` are no longer wanted.
pub(crate) async fn revoke_at_provider(
    services: &CredentialServices,
    sign_in: &SignIn,
    location: &SecretLocation,
) -> Result<()> {
    let untold = |why: &str| {
        let advice = "end the sign-in in its own settings too";
        Error::new(ErrorKind::Provider, format!("the provider was not told ({why}); {advice}"))
    };

    let endpoint =
        sign_in.revocation_endpoint.as_ref().ok_or_else(|| untold("it offers no way"))?;
    let tokens = OAuthTokens::load(services, location).await?;

    match OAuthClient::new(services, sign_in).revoke(endpoint, &tokens).await {
        Ok(()) => Ok(()),
        Err(OAuthError::Refused(code)) => Err(untold(&code)),
        Err(OAuthError::Failed(error)) => Err(untold(error.message())),
    }
}
