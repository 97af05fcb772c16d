//! Exchanging a caller's token for one that a provider takes, as RFC 8693 has it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::{
    Body, Caller, Digest, Error, ErrorKind, HttpRequest, Result, TokenExchange, json,
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::form_urlencoded;

use super::provider::Provider;
use crate::identity::SubjectTokens;

const EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
/// How long a token is used if the identity provider does not say, and at most.
const USUAL_SECONDS: u64 = 60;
const MAX_SECONDS: u64 = 3600;

pub(super) struct Exchanges {
    provider: Arc<Provider>,
    pub(super) subjects: Arc<SubjectTokens>,
    /// By the hash of the user and what was asked for, each with the time until which it is used.
    issued: Mutex<HashMap<Digest, (SecretString, Instant)>>,
}

impl Exchanges {
    pub(super) fn new(provider: Arc<Provider>) -> Self {
        Self { provider, subjects: Arc::default(), issued: Mutex::default() }
    }

    /// A token for `caller`. Discovery has no caller, and gets the server's own.
    pub(super) async fn token(
        &self,
        wanted: &TokenExchange,
        caller: Option<&Caller>,
        is_refused: bool,
    ) -> Result<SecretString> {
        let key =
            Digest::blake3_of(&(wanted, caller.map(|caller| (&caller.tenant, &caller.user))))?;
        let known = self.issued.lock().get(&key).cloned();
        if let Some((token, _)) = known.filter(|(_, until)| !is_refused && Instant::now() < *until)
        {
            return Ok(token);
        }

        let asked_at = Instant::now();
        let answer = self.ask(self.fields(wanted, caller)?).await?;
        let Some(token) = answer["access_token"].as_str().map(SecretString::from) else {
            return Err(refusal(&answer));
        };

        // It must not lapse on its way to the provider.
        let seconds = answer["expires_in"].as_u64().unwrap_or(USUAL_SECONDS).min(MAX_SECONDS);
        let until = asked_at + Duration::from_secs(seconds) * 9 / 10;
        let mut issued = self.issued.lock();
        issued.retain(|_, (_, until)| asked_at < *until);
        issued.insert(key, (token.clone(), until));
        Ok(token)
    }

    fn fields(
        &self,
        wanted: &TokenExchange,
        caller: Option<&Caller>,
    ) -> Result<Vec<(&'static str, String)>> {
        let mut fields = match caller.map(|caller| self.subjects.of(caller)) {
            None => vec![("grant_type", "client_credentials".into())],
            Some(Some(subject)) => vec![
                ("grant_type", EXCHANGE_GRANT.into()),
                ("subject_token", subject.expose_secret().into()),
                ("subject_token_type", ACCESS_TOKEN.into()),
                ("requested_token_type", ACCESS_TOKEN.into()),
            ],
            Some(None) => {
                let message = "this connector takes the company's identity, so the client must call with a token of the identity provider";
                return Err(Error::new(ErrorKind::AuthorizationNeeded, message));
            }
        };

        fields.extend(wanted.audience.clone().map(|audience| ("audience", audience)));
        fields.extend(wanted.resource.clone().map(|resource| ("resource", resource)));
        if !wanted.scopes.is_empty() {
            fields.push(("scope", Vec::from_iter(wanted.scopes.iter().cloned()).join(" ")));
        }
        Ok(fields)
    }

    async fn ask(&self, mut fields: Vec<(&'static str, String)>) -> Result<Value> {
        let (endpoint, posts_secret) = self.provider.token_endpoint().await?;
        let client_id = &self.provider.team.client_id;
        let mut request =
            HttpRequest::new("POST", endpoint).with_header("accept", "application/json");

        match self.provider.client_secret().await? {
            Some(secret) if !posts_secret => {
                let encoded = |text: &str| {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
                };
                let login = format!("{}:{}", encoded(client_id), encoded(secret.expose_secret()));
                request = request
                    .with_header("authorization", format!("Basic {}", STANDARD.encode(login)));
            }
            secret => {
                fields.push(("client_id", client_id.clone()));
                fields
                    .extend(secret.map(|secret| ("client_secret", secret.expose_secret().into())));
            }
        }

        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = request.with_body("application/x-www-form-urlencoded", Body::Text(form));
        Ok(json::parse(&self.provider.http.send(request).await?.body, 32).unwrap_or_default())
    }
}

/// Only a plain code is passed on, since anything else may quote a token.
fn refusal(answer: &Value) -> Error {
    let is_plain = |code: &&str| {
        code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    match answer["error"].as_str().filter(is_plain) {
        Some(code) => Error::new(
            ErrorKind::AuthorizationNeeded,
            format!("the identity provider gives no token for this connector ({code})"),
        ),
        None => {
            Error::new(ErrorKind::Credential, "the identity provider cannot give a token just now")
        }
    }
}
