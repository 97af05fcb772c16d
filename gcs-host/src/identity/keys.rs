//! Fetching and caching the keys that an identity provider publishes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{ConnectorRecord, Destination, Error, ErrorKind, HttpRequest, Result, json};
use gcs_intermediary::Admin;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use serde_json::Value;
use tokio::sync::Mutex;

use super::settings::IdentitySettings;

/// Keys are fetched again this often, so that one which was withdrawn stops counting.
const KEY_LIFETIME: Duration = Duration::from_secs(600);
/// A token with an unknown key has them fetched at most this often.
const FETCH_PAUSE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 100;

/// A public key with which the provider signs tokens.
pub(super) struct SigningKey {
    id: Option<String>,
    pub(super) key: DecodingKey,
}

impl SigningKey {
    /// Whether a token whose `kid` is `id` may be signed with it. One without a `kid` may be with any.
    pub(super) fn fits(&self, id: Option<&str>) -> bool {
        id.is_none() || self.id.as_deref() == id
    }

    /// `None` for a key that is malformed, is for encrypting, or is a shared secret.
    fn from_jwk(published: &Value) -> Option<Self> {
        if published["use"] == "enc" {
            return None;
        }

        let jwk: Jwk = serde_json::from_value(published.clone()).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;

        // Anybody who read a published shared secret could sign with it.
        if key.family() == AlgorithmFamily::Hmac {
            return None;
        }
        Some(Self { id: jwk.common.key_id, key })
    }
}

/// An identity provider's keys, fetched when they are first needed.
pub(super) struct KeyCache {
    admin: Admin,
    settings: IdentitySettings,
    last: Mutex<Option<Fetch>>,
}

struct Fetch {
    at: Instant,
    keys: Result<Arc<[SigningKey]>>,
}

impl KeyCache {
    pub(super) fn new(admin: Admin, settings: IdentitySettings) -> Self {
        Self { admin, settings, last: Mutex::default() }
    }

    /// All the keys, fetched again if they are old or none of them fits `id`.
    pub(super) async fn keys_for(&self, id: Option<&str>) -> Result<Arc<[SigningKey]>> {
        let mut last = self.last.lock().await;

        if let Some(Fetch { at, keys }) = &*last {
            let has_key = keys.as_ref().is_ok_and(|keys| keys.iter().any(|key| key.fits(id)));
            let good_for = if has_key { KEY_LIFETIME } else { FETCH_PAUSE };
            if at.elapsed() < good_for {
                return keys.clone();
            }
        }

        let keys = match tokio::time::timeout(FETCH_TIMEOUT, self.fetch()).await {
            Ok(keys) => keys,
            Err(_) => Err(unavailable("it does not answer")),
        };

        // Anybody can cause a fetch, so its failure must not end keys that are still good.
        let has_good_keys = last
            .as_ref()
            .is_some_and(|fetch| fetch.keys.is_ok() && fetch.at.elapsed() < KEY_LIFETIME);
        if keys.is_ok() || !has_good_keys {
            *last = Some(Fetch { at: Instant::now(), keys: keys.clone() });
        }
        keys
    }

    async fn fetch(&self) -> Result<Arc<[SigningKey]>> {
        let set = self.get_json(&self.key_set_url().await?).await?;

        let published = set["keys"].as_array().map(Vec::as_slice).unwrap_or_default();
        Ok(published.iter().filter_map(SigningKey::from_jwk).take(MAX_KEYS).collect())
    }

    async fn key_set_url(&self) -> Result<String> {
        if let Some(url) = &self.settings.jwks_url {
            return Ok(url.clone());
        }

        let issuer = self.settings.issuer.trim_end_matches('/');
        for name in ["openid-configuration", "oauth-authorization-server"] {
            let metadata = self.get_json(&format!("{issuer}/.well-known/{name}")).await?;
            if let Some(url) = metadata["jwks_uri"].as_str() {
                return Ok(url.to_owned());
            }
        }
        Err(unavailable("it publishes no keys; set jwks_url"))
    }

    /// Fetches through the guarded client. An answer that is no JSON gives `null`.
    async fn get_json(&self, url: &str) -> Result<Value> {
        let mut origin = Destination::origin_of(url)?;
        if self.settings.allow_private_network {
            origin = origin.on_private_network();
        }
        let mut record = ConnectorRecord::new("identity".parse()?, "identity".parse()?);
        record.authority.destinations.push(origin);

        // The client sends only a URL that is in its normal form.
        let mut url = url::Url::parse(url).map_err(|error| Error::invalid(error.to_string()))?;
        url.set_fragment(None);

        let grant = self.admin.connectors().lend(record).await?;
        let response = grant.http().send(&HttpRequest::new("GET", url)).await?;
        Ok(json::parse(&response.bytes().await?, 32).unwrap_or_default())
    }
}

fn unavailable(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("the identity provider cannot be used: {why}"))
}
