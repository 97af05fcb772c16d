//! Talking to an authorization server.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use gcs_contract::{
    Body, ConnectorRecord, Destination, Error, ErrorKind, HttpRequest, OAuthSettings, Result,
    SecretLocation, TenantId, json,
};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded;

use crate::lending::{Grant, Lender, Loan};
use crate::secrets::SecretRequest;
use crate::services::Services;

const TIMEOUT: Duration = Duration::from_secs(25);
const MAX_MARGIN_MS: u64 = 60_000;

/// An address, with the kind of network that it was found to be allowed on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Endpoint {
    pub(crate) url: String,
    pub(crate) to: Destination,
}

/// How tokens are renewed and revoked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OAuthGrant {
    pub(crate) issuer: Option<String>,
    pub(crate) token_endpoint: Endpoint,
    pub(crate) revocation_endpoint: Option<Endpoint>,
    pub(crate) client_id: String,
    /// Whether the client's secret goes in the form, and not in a header.
    pub(crate) posts_secret: bool,
    /// Whether the client acts for itself, and so needs no refresh token.
    pub(crate) is_client: bool,
    pub(crate) resource: Option<String>,
    pub(crate) scopes: BTreeSet<String>,
    /// What the person gave, for the next sign-in.
    pub(crate) settings: OAuthSettings,
}

/// All that is secret of a grant. It is kept as one secret, and has no `Debug`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tokens {
    pub(crate) access: String,
    pub(crate) refresh: Option<String>,
    pub(crate) client_secret: Option<String>,
    /// A little before the access token lapses.
    pub(crate) renew_at_ms: Option<u64>,
}

impl Drop for Tokens {
    fn drop(&mut self) {
        for text in [&mut self.refresh, &mut self.client_secret]
            .into_iter()
            .flatten()
            .chain([&mut self.access])
        {
            secrecy::zeroize::Zeroize::zeroize(text);
        }
    }
}

impl Tokens {
    pub(crate) async fn load(services: &Services, location: &SecretLocation) -> Result<Self> {
        let secret = services
            .secrets
            .resolve(&SecretRequest { location, caller: None, refresh: true })
            .await?;
        serde_json::from_str(secret.expose_secret())
            .map_err(|_| Error::new(ErrorKind::Credential, format!("{location} is damaged")))
    }

    pub(crate) fn to_secret(&self) -> SecretString {
        serde_json::to_string(self).unwrap_or_default().into()
    }
}

/// Requests on behalf of one connector, over the guarded client.
#[derive(Clone)]
pub(crate) struct Wire {
    pub(crate) services: Arc<Services>,
    pub(crate) tenant: TenantId,
}

impl Wire {
    /// The JSON of an answer, if it is one; and whether its status is 2xx.
    pub(crate) async fn send(
        &self,
        endpoint: &Endpoint,
        request: HttpRequest,
    ) -> Result<(bool, Value)> {
        let mut record = ConnectorRecord::new("oauth".parse()?, "oauth".parse()?);
        (record.authority.destinations, record.authority.sessions) =
            (vec![endpoint.to.clone()], true);
        let lender = Lender::new(record, self.tenant.clone(), Arc::clone(&self.services))?;
        let http = Grant::new(Loan::standing(Arc::new(lender), None), None).http();
        let exchange = async {
            let response =
                http.send_anonymously(&request.with_header("accept", "application/json")).await?;
            let is_success = response.is_success();
            Ok((
                is_success,
                json::parse(&Zeroizing::new(response.bytes().await?), 32).unwrap_or_default(),
            ))
        };
        let late =
            |_| Err(Error::new(ErrorKind::Timeout, format!("{} does not answer", endpoint.to)));
        tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or_else(late)
    }

    /// Posts a form as the grant's client. The inner error is OAuth's code for it.
    pub(crate) async fn post(
        &self,
        endpoint: &Endpoint,
        grant: &OAuthGrant,
        tokens: &Tokens,
        fields: &[(&str, &str)],
    ) -> Result<Result<Value, String>> {
        let mut request = HttpRequest::new("POST", &endpoint.url);
        let mut fields = fields.to_vec();
        match tokens.client_secret.as_deref() {
            Some(secret) if !grant.posts_secret => {
                let [id, secret] = [&*grant.client_id, secret]
                    .map(|it| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>());
                request = request.with_header(
                    "authorization",
                    format!(
                        "Basic {}",
                        base64::engine::general_purpose::STANDARD.encode(format!("{id}:{secret}"))
                    ),
                );
            }
            secret => fields.extend(
                [("client_id", &*grant.client_id)]
                    .into_iter()
                    .chain(secret.map(|it| ("client_secret", it))),
            ),
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let (is_success, answer) = self
            .send(
                endpoint,
                request.with_body("application/x-www-form-urlencoded", Body::Text(form)),
            )
            .await?;
        // GitHub reports errors with 200. Only a code is passed on, since the rest may quote a secret.
        let is_code = |it: &&str| {
            it.len() <= 40 && it.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        Ok(match answer["error"].as_str() {
            None if is_success => Ok(answer),
            code => Err(code.filter(is_code).unwrap_or("server_error").into()),
        })
    }

    /// Asks the token endpoint, and puts what it gives into `tokens`.
    pub(crate) async fn obtain(
        &self,
        grant: &OAuthGrant,
        tokens: &mut Tokens,
        fields: &[(&str, &str)],
    ) -> Result<Result<(), String>> {
        let fields: Vec<_> = fields
            .iter()
            .copied()
            .chain(grant.resource.as_deref().map(|it| ("resource", it)))
            .collect();
        let now = self.services.clock.now_ms();
        let answer = self.post(&grant.token_endpoint, grant, tokens, &fields).await?;
        Ok(answer.and_then(|answer| {
            if answer["token_type"].as_str().is_some_and(|it| !it.eq_ignore_ascii_case("bearer")) {
                return Err("unsupported_token_type".into());
            }
            tokens.access = answer["access_token"].as_str().ok_or("no_access_token")?.into();
            tokens.refresh =
                answer["refresh_token"].as_str().map(Into::into).or(tokens.refresh.take());
            let seconds = answer["expires_in"]
                .as_u64()
                .or_else(|| answer["expires_in"].as_str()?.parse().ok());
            let lifetime = seconds.filter(|it| *it > 0).map(|it| it.saturating_mul(1000));
            tokens.renew_at_ms =
                lifetime.map(|it| now.saturating_add(it - MAX_MARGIN_MS.min(it / 10)));
            Ok(())
        }))
    }

    /// Gets new tokens without a person.
    pub(crate) async fn renew(
        &self,
        grant: &OAuthGrant,
        tokens: &mut Tokens,
    ) -> Result<Result<(), String>> {
        let scope = Vec::from_iter(grant.scopes.iter().cloned()).join(" ");
        match tokens.refresh.clone().map(Zeroizing::new) {
            _ if grant.is_client => {
                let fields = [("grant_type", "client_credentials"), ("scope", &*scope)];
                self.obtain(grant, tokens, &fields[..if scope.is_empty() { 1 } else { 2 }]).await
            }
            Some(refresh) => {
                self.obtain(
                    grant,
                    tokens,
                    &[("grant_type", "refresh_token"), ("refresh_token", &refresh)],
                )
                .await
            }
            None => Ok(Err("invalid_grant".into())),
        }
    }
}
