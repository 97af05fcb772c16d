//! The requests of OAuth itself, which the `oauth2` crate writes and reads.

use std::time::Duration;

use gcs_contract::{Error, Result};
use oauth2::basic::{BasicClient, BasicTokenResponse, BasicTokenType};
use oauth2::{
    AccessToken, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    DeviceAuthorizationUrl, ErrorResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RefreshToken, RequestTokenError, RevocationUrl, Scope, StandardDeviceAuthorizationResponse,
    StandardRevocableToken, TokenResponse, TokenUrl,
};
use url::Url;

use super::server_http::ServerHttp;
use super::tokens::{OAuthError, OAuthTokens};
use crate::credentials::record::{Endpoint, SignIn};
use crate::credentials::services::CredentialServices;

/// A token is renewed a tenth of its lifetime before it lapses, but no earlier than this.
const MAX_MARGIN_MS: u64 = 60_000;
/// The bounds on the pause between two questions whether a device's code was entered.
const MIN_POLL: Duration = Duration::from_secs(1);
const MAX_POLL: Duration = Duration::from_secs(60);

/// One registered client of one authorization server.
pub(super) struct OAuthClient<'a> {
    services: &'a CredentialServices,
    sign_in: &'a SignIn,
}

/// A sign-in that a person has yet to finish in a browser.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct BrowserRequest {
    pub(super) page: String,
    /// What the browser must bring back, to show that it answers this request.
    pub(super) state: String,
    verifier: PkceCodeVerifier,
    redirect: RedirectUrl,
}

impl<'a> OAuthClient<'a> {
    pub(super) fn new(services: &'a CredentialServices, sign_in: &'a SignIn) -> Self {
        Self { services, sign_in }
    }

    /// Where to send the person. `parameters` are added to the page's query.
    pub(super) fn begin_in_browser(
        &self,
        authorization_page: Url,
        redirect_uri: &str,
        parameters: impl IntoIterator<Item = (String, String)>,
    ) -> Result<BrowserRequest> {
        let redirect = RedirectUrl::new(redirect_uri.into())
            .map_err(|_| Error::invalid("the redirect address is malformed"))?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self
            .basic(&OAuthTokens::default())
            .set_auth_uri(AuthUrl::from_url(authorization_page))
            .set_redirect_uri(redirect.clone());

        let mut request = client.authorize_url(CsrfToken::new_random);
        request = request.set_pkce_challenge(challenge).add_scopes(self.scopes());
        if let Some(resource) = &self.sign_in.resource {
            request = request.add_extra_param("resource", resource);
        }
        for (name, value) in parameters {
            request = request.add_extra_param(name, value);
        }

        let (page, state) = request.url();
        Ok(BrowserRequest { page: page.into(), state: state.into_secret(), verifier, redirect })
    }

    /// Exchanges the `code` that the browser brought back.
    pub(super) async fn finish_in_browser(
        &self,
        begun: BrowserRequest,
        code: &str,
        tokens: &mut OAuthTokens,
    ) -> Result<(), OAuthError> {
        let client =
            self.basic(tokens).set_token_uri(self.token_url()?).set_redirect_uri(begun.redirect);
        let mut request = client.exchange_code(AuthorizationCode::new(code.into()));
        request = request.set_pkce_verifier(begun.verifier);
        if let Some(resource) = &self.sign_in.resource {
            request = request.add_extra_param("resource", resource);
        }

        let asked_at_ms = self.services.node.now_ms();
        let response = request.request_async(&self.token_http()).await?;
        accept(&response, asked_at_ms, tokens)
    }

    /// Gets the code that a person types on another device.
    pub(super) async fn begin_on_device(
        &self,
        endpoint: &Endpoint,
        tokens: &OAuthTokens,
    ) -> Result<StandardDeviceAuthorizationResponse, OAuthError> {
        let url = DeviceAuthorizationUrl::from_url(parse(&endpoint.url)?);
        let client = self.basic(tokens).set_device_authorization_url(url);
        let mut request = client.exchange_device_code().add_scopes(self.scopes());
        if let Some(resource) = &self.sign_in.resource {
            request = request.add_extra_param("resource", resource);
        }

        Ok(request.request_async(&ServerHttp::new(self.services, endpoint)).await?)
    }

    /// Waits until the person has typed that code.
    pub(super) async fn finish_on_device(
        &self,
        begun: &StandardDeviceAuthorizationResponse,
        tokens: &mut OAuthTokens,
    ) -> Result<(), OAuthError> {
        let client = self.basic(tokens).set_token_uri(self.token_url()?);
        let mut request = client.exchange_device_access_token(begun);
        if let Some(resource) = &self.sign_in.resource {
            request = request.add_extra_param("resource", resource);
        }

        // The person cannot have typed it yet, and some servers punish a question that comes early.
        let pause = |wanted: Duration| tokio::time::sleep(wanted.clamp(MIN_POLL, MAX_POLL));
        pause(begun.interval()).await;

        let response = request.request_async(&self.token_http(), pause, None).await?;
        accept(&response, self.services.node.now_ms(), tokens)
    }

    /// Gets new tokens without a person.
    pub(super) async fn renew(&self, tokens: &mut OAuthTokens) -> Result<(), OAuthError> {
        let client = self.basic(tokens).set_token_uri(self.token_url()?);
        let http = self.token_http();
        let asked_at_ms = self.services.node.now_ms();

        let response = if self.sign_in.is_client {
            let mut request = client.exchange_client_credentials().add_scopes(self.scopes());
            if let Some(resource) = &self.sign_in.resource {
                request = request.add_extra_param("resource", resource);
            }
            request.request_async(&http).await?
        } else {
            let Some(refresh) = tokens.refresh.clone().map(RefreshToken::new) else {
                return Err(OAuthError::Refused("invalid_grant".into()));
            };
            let mut request = client.exchange_refresh_token(&refresh);
            if let Some(resource) = &self.sign_in.resource {
                request = request.add_extra_param("resource", resource);
            }

            match request.request_async(&http).await.map_err(OAuthError::from) {
                // Some take the resource only at sign-in. The new token is then for the same one.
                Err(refusal)
                    if self.sign_in.resource.is_some() && refusal.may_be_about_resource() =>
                {
                    client.exchange_refresh_token(&refresh).request_async(&http).await?
                }
                response => response?,
            }
        };
        accept(&response, asked_at_ms, tokens)
    }

    /// Revokes the refresh token, which ends the access token too; or else the access token.
    pub(super) async fn revoke(
        &self,
        endpoint: &Endpoint,
        tokens: &OAuthTokens,
    ) -> Result<(), OAuthError> {
        let token = match &tokens.refresh {
            Some(refresh) => StandardRevocableToken::from(RefreshToken::new(refresh.clone())),
            None => StandardRevocableToken::from(AccessToken::new(tokens.access.clone())),
        };

        // `oauth2` insists on HTTPS here, also on loopback. It only writes the form: `ServerHttp`
        // sends that to the endpoint's real address, and has its own rule for plain HTTP.
        let mut url = parse(&endpoint.url)?;
        let _ = url.set_scheme("https");
        let client = self.basic(tokens).set_revocation_url(RevocationUrl::from_url(url));

        let request =
            client.revoke_token(token).map_err(|error| Error::invalid(error.to_string()))?;
        Ok(request.request_async(&ServerHttp::new(self.services, endpoint)).await?)
    }

    /// The client with its id, and with its secret if it has one.
    fn basic(&self, tokens: &OAuthTokens) -> BasicClient {
        let mut client = BasicClient::new(ClientId::new(self.sign_in.client_id.clone()));
        if let Some(secret) = &tokens.client_secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        if self.sign_in.posts_secret {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        client
    }

    fn scopes(&self) -> Vec<Scope> {
        self.sign_in.scopes.iter().cloned().map(Scope::new).collect()
    }

    fn token_url(&self) -> Result<TokenUrl> {
        parse(&self.sign_in.token_endpoint.url).map(TokenUrl::from_url)
    }

    fn token_http(&self) -> ServerHttp<'a> {
        ServerHttp::new(self.services, &self.sign_in.token_endpoint)
    }
}

/// Puts what the token endpoint gave into `tokens`.
fn accept(
    response: &BasicTokenResponse,
    asked_at_ms: u64,
    tokens: &mut OAuthTokens,
) -> Result<(), OAuthError> {
    if *response.token_type() != BasicTokenType::Bearer {
        return Err(OAuthError::Refused("unsupported_token_type".into()));
    }
    tokens.access.clone_from(response.access_token().secret());

    tokens.granted =
        response.scopes().map(|scopes| scopes.iter().map(|scope| scope.to_string()).collect());

    // A server that does not rotate refresh tokens sends none, and the old one stays good.
    if let Some(refresh) = response.refresh_token() {
        tokens.refresh = Some(refresh.secret().clone());
    }

    let lifetime = response.expires_in().filter(|lifetime| !lifetime.is_zero());
    tokens.renew_at_ms = lifetime.map(|lifetime| {
        let lifetime_ms = lifetime.as_secs().saturating_mul(1000);
        let margin_ms = MAX_MARGIN_MS.min(lifetime_ms / 10);
        asked_at_ms.saturating_add(lifetime_ms - margin_ms)
    });
    Ok(())
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|_| Error::invalid("the authorization server's address is malformed"))
}

impl<T: ErrorResponse + 'static> From<RequestTokenError<Error, T>> for OAuthError {
    fn from(error: RequestTokenError<Error, T>) -> Self {
        match error {
            RequestTokenError::Request(error) => Self::Failed(error),
            RequestTokenError::ServerResponse(response) => {
                let response = serde_json::json!(response);
                let code = response["error"].as_str().unwrap_or("server_error");
                Self::with_detail(code, response["error_description"].as_str())
            }
            // These hold the answer's body, and so perhaps a token.
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
                Self::Refused("malformed_answer".into())
            }
        }
    }
}
