//! Checking a JWT against its issuer's published keys.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gcs_contract::{
    Caller, ConnectorRecord, Destination, Error, ErrorKind, HttpRequest, Result, json,
};
use gcs_intermediary::{Admin, AuthRequest, Authenticator};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde_json::Value;
use tokio::sync::Mutex;

use super::IdentitySettings;

/// Keys are fetched again this often, so that one which was withdrawn stops counting.
const KEY_LIFETIME: Duration = Duration::from_secs(600);
/// A token with an unknown key has them fetched at most this often.
const FETCH_PAUSE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

type Keys = Arc<Vec<(Option<String>, DecodingKey)>>;

/// Takes an identity provider's JWTs as callers. A token goes nowhere else.
pub struct JwtAuthenticator {
    admin: Admin,
    settings: IdentitySettings,
    keys: Mutex<Option<(Instant, Result<Keys>)>>,
    others: Option<Box<dyn Authenticator>>,
}

impl JwtAuthenticator {
    /// `admin` only lends it the guarded client. Fails if the issuer is no URL.
    pub fn new(admin: &Admin, settings: IdentitySettings) -> Result<Self> {
        Destination::parse(&settings.issuer).map_err(|error| error.context("identity.issuer"))?;
        Ok(Self { admin: admin.clone(), settings, keys: Mutex::default(), others: None })
    }

    /// Leaves the tokens that are no JWT to `others`, such as an [`Intermediary`](gcs_intermediary::Intermediary).
    #[must_use]
    pub fn or(mut self, others: impl Authenticator + 'static) -> Self {
        self.others = Some(Box::new(others));
        self
    }

    async fn keys_with(&self, id: Option<&String>) -> Result<Keys> {
        let mut known = self.keys.lock().await;
        if let Some((at, keys)) = &*known {
            let has_it = keys
                .as_ref()
                .is_ok_and(|keys| keys.iter().any(|(own, _)| id.is_none() || own.as_ref() == id));
            if at.elapsed() < if has_it { KEY_LIFETIME } else { FETCH_PAUSE } {
                return keys.clone();
            }
        }
        let late = |_| Err(unavailable("it does not answer"));
        let fetched =
            tokio::time::timeout(FETCH_TIMEOUT, self.fetch_keys()).await.unwrap_or_else(late);
        // Anybody can cause a fetch, so its failure must not end keys that are still good.
        if fetched.is_err()
            && known.as_ref().is_some_and(|(at, keys)| keys.is_ok() && at.elapsed() < KEY_LIFETIME)
        {
            return fetched;
        }
        known.insert((Instant::now(), fetched)).1.clone()
    }

    async fn fetch_keys(&self) -> Result<Keys> {
        let issuer = self.settings.issuer.trim_end_matches('/');
        let mut url = self.settings.jwks_url.clone();
        for name in ["openid-configuration", "oauth-authorization-server"] {
            if url.is_none() {
                url = self.get(&format!("{issuer}/.well-known/{name}")).await?["jwks_uri"]
                    .as_str()
                    .map(Into::into);
            }
        }
        let set = self
            .get(&url.ok_or_else(|| unavailable("it publishes no keys; set jwks_url"))?)
            .await?;
        let all = set["keys"].as_array().into_iter().flatten().filter(|it| it["use"] != "enc");
        let usable = all.filter_map(|it| {
            let key: Jwk = serde_json::from_value(it.clone()).ok()?;
            Some((
                key.common.key_id.clone(),
                DecodingKey::from_jwk(&key)
                    .ok()
                    .filter(|it| it.family() != AlgorithmFamily::Hmac)?,
            ))
        });
        Ok(Arc::new(usable.take(100).collect()))
    }

    async fn get(&self, url: &str) -> Result<Value> {
        let mut record = ConnectorRecord::new("identity".parse()?, "identity".parse()?);
        let mut origin = Destination::origin_of(url)?;
        if self.settings.allow_private_network {
            origin = origin.on_private_network();
        }
        record.authority.destinations.push(origin);
        let mut url = url::Url::parse(url).map_err(|error| Error::invalid(error.to_string()))?;
        url.set_fragment(None);
        let response =
            self.admin.lend(record).await?.http().send(&HttpRequest::new("GET", url)).await?;
        Ok(json::parse(&response.bytes().await?, 32).unwrap_or_default())
    }

    fn caller(&self, claims: &Value) -> Option<Caller> {
        let claim = |name: &str| {
            claims
                .get(name)
                .unwrap_or_else(|| name.split('.').fold(claims, |inner, part| &inner[part]))
        };
        let user = claim(self.settings.user_claim.as_deref().unwrap_or("sub"))
            .as_str()
            .filter(|it| !it.is_empty())?;
        let mut caller = Caller::new(user);
        if let Some(name) = &self.settings.tenant_claim {
            caller.tenant = claim(name).as_str()?.parse().ok()?;
        }
        caller.roles = match self.settings.roles_claim.as_deref().map(claim) {
            Some(Value::Array(all)) => {
                all.iter().filter_map(Value::as_str).map(Into::into).collect()
            }
            Some(Value::String(all)) => all.split_whitespace().map(Into::into).collect(),
            _ => caller.roles,
        };
        Some(caller)
    }
}

#[async_trait]
impl Authenticator for JwtAuthenticator {
    async fn authenticate(&self, request: AuthRequest<'_>) -> Result<Option<Caller>> {
        let token = request.token;
        let Ok(header) = jsonwebtoken::decode_header(token) else {
            let Some(others) = &self.others else { return Ok(None) };
            return others.authenticate(request).await;
        };
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.validate_nbf, validation.leeway) = (true, 30);
        let keys = self.keys_with(header.kid.as_ref()).await?;
        let mut fitting = keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        let decoded = fitting
            .find_map(|(_, key)| jsonwebtoken::decode::<Value>(token, key, &validation).ok());
        Ok(decoded.and_then(|it| self.caller(&it.claims)))
    }
}

fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("the identity provider cannot be used: {why}"))
}

impl std::fmt::Debug for JwtAuthenticator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("JwtAuthenticator").field(&self.settings).finish()
    }
}
