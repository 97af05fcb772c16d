//! The secret half of a sign-in, and why getting it can fail.

use gcs_contract::{Error, ErrorKind, Result, SecretLocation};
use secrecy::zeroize::Zeroize;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::credentials::services::CredentialServices;

/// All that is secret of a sign-in. It is kept as one secret, and has no `Debug`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OAuthTokens {
    pub(crate) access: String,
    pub(super) refresh: Option<String>,
    pub(super) client_secret: Option<String>,
    /// A little before the access token lapses.
    pub(crate) renew_at_ms: Option<u64>,
    /// The scopes that the server has just said it granted, if it said.
    #[serde(skip)]
    #[cfg(feature = "http")]
    pub(super) granted: Option<Vec<String>>,
}

impl OAuthTokens {
    pub(super) async fn load(
        services: &CredentialServices,
        location: &SecretLocation,
    ) -> Result<Self> {
        let secret = services.read_fresh(location).await?;

        // The parser's own message could quote the secret.
        serde_json::from_str(secret.expose_secret())
            .map_err(|_| Error::new(ErrorKind::Credential, format!("{location} is damaged")))
    }

    pub(super) fn to_secret(&self) -> SecretString {
        serde_json::to_string(self).unwrap_or_default().into()
    }
}

impl Drop for OAuthTokens {
    fn drop(&mut self) {
        self.access.zeroize();
        self.refresh.zeroize();
        self.client_secret.zeroize();
    }
}

/// Why an authorization server gave no tokens.
pub(crate) enum OAuthError {
    /// It said no, with this error code, and after a comma any detail that is sure to quote no secret.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the client hears it"))]
    Refused(String),
    /// It could not be asked, or the tokens could not be read or kept.
    Failed(Error),
}

#[cfg(feature = "http")]
impl OAuthError {
    pub(super) fn with_detail(code: &str, detail: Option<&str>) -> Self {
        Self::Refused(detail.map_or_else(|| code.into(), |detail| format!("{code}, {detail}")))
    }

    pub(super) fn is(&self, code: &str) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.split(',').next() == Some(code))
    }

    pub(super) fn may_be_about_resource(&self) -> bool {
        self.is("invalid_target") || self.is("invalid_request")
    }
}

impl From<Error> for OAuthError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<OAuthError> for Error {
    fn from(error: OAuthError) -> Self {
        match error {
            OAuthError::Refused(code) => {
                let message = format!("the authorization server refused ({code})");
                Self::new(ErrorKind::Unauthorized, message)
            }
            OAuthError::Failed(error) => error,
        }
    }
}
