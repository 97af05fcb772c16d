//! A sign-in whose browser comes back to the host's own web server, perhaps on another node.

use std::collections::HashMap;

use gcs_contract::{Error, Result};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::client::{BrowserRequest, OAuthClient};
use super::flows::code_in;
use super::issuer::ExpectedIssuer;
use super::login::{LoginRequest, prepare, withheld_scopes};
use super::tokens::OAuthTokens;
use crate::credentials::record::{CredentialRecord, SignIn};
use crate::credentials::services::CredentialServices;

/// A sign-in that a person has yet to finish, from [`begin_login`](crate::CredentialsAdmin::begin_login).
#[derive(Debug)]
#[non_exhaustive]
pub struct BegunLogin {
    /// The page to send them to.
    pub url: String,
    /// The `state` in the query with which they come back.
    pub state: String,
    /// What it takes to finish. Keep it where nobody else can read or change it.
    pub pending: SecretString,
}

#[derive(Serialize, Deserialize)]
struct Pending {
    record: CredentialRecord,
    sign_in: SignIn,
    tokens: OAuthTokens,
    request: BrowserRequest,
    issuer: ExpectedIssuer,
}

pub(crate) async fn begin_login(
    services: &CredentialServices,
    login: LoginRequest<'_>,
    redirect_uri: &str,
) -> Result<BegunLogin> {
    let record = login.record.clone();
    let mut flows = prepare(services, login, false).await?;
    let request = flows.begin_in_browser(redirect_uri).await?;

    let url = request.page.clone();
    let state = request.state.clone();
    let issuer = flows.server.expected_issuer();
    let pending = Pending { record, sign_in: flows.sign_in, tokens: flows.tokens, request, issuer };
    let pending = serde_json::to_string(&pending)
        .map_err(|_| Error::invalid("the sign-in cannot be kept"))?;
    Ok(BegunLogin { url, state, pending: pending.into() })
}

/// The record to save, and its secret. `user` must be who began.
pub(crate) async fn finish_login(
    services: &CredentialServices,
    pending: &SecretString,
    query: &str,
    user: &str,
) -> Result<(CredentialRecord, SecretString)> {
    let unknown = || Error::invalid("this is not the sign-in that was begun; begin again");
    let Pending { mut record, mut sign_in, mut tokens, request, issuer } =
        serde_json::from_str(pending.expose_secret()).map_err(|_| unknown())?;

    let answer: HashMap<_, _> =
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    if record.given_by != user || answer.get("state") != Some(&request.state) {
        return Err(unknown());
    }

    let code = code_in(&answer, &issuer)?;
    OAuthClient::new(services, &sign_in).finish_in_browser(request, code, &mut tokens).await?;
    sign_in.withheld = withheld_scopes(&sign_in.scopes, &tokens);
    record.oauth = Some(sign_in);
    record.given_at_ms = services.node.now_ms();
    Ok((record, tokens.to_secret()))
}
