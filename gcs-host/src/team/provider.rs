//! The team's OpenID provider, whose protocol the `openidconnect` crate writes and checks.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use gcs_contract::{Body, Digest, Error, ErrorKind, HttpRequest, Result, json};
use gcs_intermediary::{SecretRequest, SecretSource, ServiceClient, SystemSecrets};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::config::TeamSettings;
use crate::identity::{IdentitySettings, claim};

/// Anybody can begin a sign-in, and must not thereby have the provider asked each time.
const METADATA_LIFETIME: Duration = Duration::from_secs(600);
/// Its keys may have been replaced, so a sign-in that ends goes by newer ones.
const KEY_LIFETIME: Duration = Duration::from_secs(10);
const MAX_NESTING: usize = 32;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub(super) struct Provider {
    pub(super) identity: IdentitySettings,
    pub(super) team: TeamSettings,
    pub(super) http: ServiceClient,
    metadata: Mutex<Option<(Instant, Arc<CoreProviderMetadata>)>>,
}

/// The three secrets of one sign-in. They all come from a seed that the browser keeps, so no node has
/// to remember anything of somebody who has not signed in.
pub(super) struct Attempt<'a>(pub(super) &'a str);

impl Attempt<'_> {
    pub(super) fn state(&self) -> String {
        self.derive("state")
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    fn nonce(&self) -> Nonce {
        Nonce::new(self.derive("nonce"))
    }

    fn derive(&self, purpose: &str) -> String {
        let hash = Digest::blake3_of_parts([purpose.as_bytes(), self.0.as_bytes()]).to_string();
        hash.rsplit(':').next().unwrap_or_default().into()
    }
}

impl Provider {
    pub(super) fn new(
        identity: IdentitySettings,
        team: TeamSettings,
        http: &ServiceClient,
    ) -> Self {
        let http = http.allowing(identity.allow_private_network, false);
        Self { identity, team, http, metadata: Mutex::default() }
    }

    /// The provider's page for this attempt.
    pub(super) async fn page(&self, attempt: &Attempt<'_>) -> Result<String> {
        let client = self.client(METADATA_LIFETIME).await?;
        let state = CsrfToken::new(attempt.state());
        let nonce = attempt.nonce();

        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            move || state,
            move || nonce,
        );
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&attempt.verifier());
        let scopes =
            self.team.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        Ok(request.set_pkce_challenge(challenge).add_scopes(scopes).url().0.into())
    }

    /// The verified claims about the person who came back with `code`.
    pub(super) async fn claims(&self, attempt: &Attempt<'_>, code: &str) -> Result<Value> {
        let client = self.client(KEY_LIFETIME).await?;
        let request = client
            .exchange_code(AuthorizationCode::new(code.into()))
            .map_err(|error| unusable(&error))?;
        let tokens =
            request.set_pkce_verifier(attempt.verifier()).request_async(self).await.map_err(
                |error| match error {
                    RequestTokenError::ServerResponse(answer)
                        if answer.error().as_ref() == "invalid_client" =>
                    {
                        refused("it refused team.client_id and team.client_secret (invalid_client)")
                    }
                    RequestTokenError::ServerResponse(answer) => {
                        refused(&format!("it refused ({:.40})", answer.error().as_ref()))
                    }
                    RequestTokenError::Request(error) => unusable(&error),
                    // These hold the answer's body, and so perhaps a token.
                    _ => refused("its answer is malformed"),
                },
            )?;

        let token = tokens.id_token().ok_or_else(|| refused("it gave no ID token"))?;
        token
            .claims(&client.id_token_verifier(), &attempt.nonce())
            .map_err(|error| refused(&format!("its ID token is not valid: {error}")))?;

        // The crate knows only the standard's claims, and the roles are in one of the provider's own.
        let payload =
            token.to_string().split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
        let mut claims = json::parse(&payload.unwrap_or_default(), MAX_NESTING)?;

        let wanted =
            [&self.identity.user_claim, &self.identity.tenant_claim, &self.identity.roles_claim];
        if wanted.into_iter().flatten().any(|name| claim(&claims, name).is_null())
            && let Some(endpoint) = client.user_info_url()
        {
            self.add_user_info(&mut claims, endpoint, tokens.access_token().secret()).await?;
        }
        Ok(claims)
    }

    /// Many providers keep all but the subject out of the ID token.
    async fn add_user_info(
        &self,
        claims: &mut Value,
        endpoint: &str,
        access_token: &str,
    ) -> Result<()> {
        let request = HttpRequest::new("GET", endpoint)
            .with_header("authorization", format!("Bearer {access_token}"));
        let answer = self.http.send(request).await?;
        if !answer.is_success() {
            return Err(refused(&format!(
                "it answered HTTP {} when asked about the user",
                answer.status
            )));
        }

        match json::parse(&answer.body, MAX_NESTING) {
            Ok(Value::Object(more)) if more.get("sub") == claims.get("sub") => {
                for (name, value) in more {
                    if claims[&name].is_null() {
                        claims[&name] = value;
                    }
                }
                Ok(())
            }
            _ => Err(refused("it did not describe the user who signed in")),
        }
    }

    /// Where tokens are asked for, and whether the client's secret goes in the form there.
    pub(super) async fn token_endpoint(&self) -> Result<(String, bool)> {
        let metadata = self.metadata(METADATA_LIFETIME).await?;
        let endpoint =
            metadata.token_endpoint().ok_or_else(|| refused("it has no token endpoint"))?;
        Ok((endpoint.to_string(), posts_secret(&metadata)))
    }

    pub(super) async fn client_secret(&self) -> Result<Option<SecretString>> {
        let Some(location) = &self.team.client_secret else { return Ok(None) };
        let secret = SystemSecrets.resolve(&SecretRequest::new(location)).await;
        secret.map(Some).map_err(|error| error.context("team.client_secret"))
    }

    async fn client(&self, max_age: Duration) -> Result<Client> {
        let metadata = self.metadata(max_age).await?;
        let secret = self
            .client_secret()
            .await?
            .map(|secret| ClientSecret::new(secret.expose_secret().into()));
        let redirect = RedirectUrl::new(format!("{}/signed-in", self.team.console_url()))
            .map_err(|error| unusable(&error))?;

        let id = ClientId::new(self.team.client_id.clone());
        let client =
            CoreClient::from_provider_metadata(CoreProviderMetadata::clone(&metadata), id, secret);
        let place =
            if posts_secret(&metadata) { AuthType::RequestBody } else { AuthType::BasicAuth };
        Ok(client.set_redirect_uri(redirect).set_auth_type(place))
    }

    async fn metadata(&self, max_age: Duration) -> Result<Arc<CoreProviderMetadata>> {
        let mut known = self.metadata.lock().await;
        if let Some((_, metadata)) = known.as_ref().filter(|(at, _)| at.elapsed() < max_age) {
            return Ok(Arc::clone(metadata));
        }

        let issuer =
            IssuerUrl::new(self.identity.issuer.clone()).map_err(|error| unusable(&error))?;
        let metadata = Arc::new(
            CoreProviderMetadata::discover_async(issuer, self)
                .await
                .map_err(|error| unusable(&error))?,
        );
        *known = Some((Instant::now(), Arc::clone(&metadata)));
        Ok(metadata)
    }
}

impl<'c> openidconnect::AsyncHttpClient<'c> for Provider {
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<openidconnect::HttpResponse>> + Send + 'c>>;

    fn call(&'c self, given: openidconnect::HttpRequest) -> Self::Future {
        let mut request = HttpRequest::new(given.method().as_str(), given.uri().to_string());
        for (name, value) in given.headers() {
            let value = value.to_str().unwrap_or_default();
            request = match name.as_str() {
                "content-type" => request.with_body(value, Body::Binary(given.body().clone())),
                name => request.with_header(name, value),
            };
        }

        Box::pin(async move {
            let answer = self.http.send(request).await?;
            let mut response = openidconnect::HttpResponse::new(answer.body);
            *response.status_mut() =
                answer.status.try_into().map_err(|_| refused("its answer is malformed"))?;
            Ok(response)
        })
    }
}

/// A header is the standard's default.
fn posts_secret(metadata: &CoreProviderMetadata) -> bool {
    let methods = metadata.token_endpoint_auth_methods_supported();
    methods.is_some_and(|methods| !methods.contains(&CoreClientAuthMethod::ClientSecretBasic))
}

fn refused(why: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("the identity provider did not sign you in: {why}"))
}

fn unusable(error: &dyn std::error::Error) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(error), |error| error.source())
        .map(ToString::to_string)
        .collect();
    Error::new(
        ErrorKind::Unavailable,
        format!("the identity provider cannot be used: {}", causes.join(": ")),
    )
}
