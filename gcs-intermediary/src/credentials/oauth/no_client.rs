//! What stands in for the OAuth client in a build without HTTP.

use gcs_contract::{Error, ErrorKind};

use super::tokens::{OAuthError, OAuthTokens};
use crate::credentials::record::{Endpoint, SignIn};
use crate::credentials::services::CredentialServices;

pub(super) struct OAuthClient;

impl OAuthClient {
    pub(super) fn new(_: &CredentialServices, _: &SignIn) -> Self {
        Self
    }

    pub(super) async fn renew(&self, _: &mut OAuthTokens) -> Result<(), OAuthError> {
        Err(no_http())
    }

    pub(super) async fn revoke(&self, _: &Endpoint, _: &OAuthTokens) -> Result<(), OAuthError> {
        Err(no_http())
    }
}

fn no_http() -> OAuthError {
    let message = "this build has no HTTP client: enable the feature `http`";
    Error::new(ErrorKind::Unsupported, message).into()
}
