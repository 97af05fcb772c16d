//! Checking a JWT against its issuer's published keys.

use std::fmt;

use async_trait::async_trait;
use gcs_contract::{Caller, Destination, Result};
use gcs_intermediary::{Admin, AuthRequest, Authenticator};
use jsonwebtoken::{Algorithm, Validation};
use serde_json::Value;

use super::claims::caller_in;
use super::keys::KeyCache;
use super::settings::IdentitySettings;

/// How far the provider's clock may be from ours.
const CLOCK_SKEW_SECONDS: u64 = 30;

/// Takes an identity provider's JWTs as callers. A token goes nowhere else.
///
/// ```
/// use gcs_host::{IdentitySettings, JwtAuthenticator};
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// let (tools, admin) = gcs_intermediary::Builder::new().build()?;
/// let settings = IdentitySettings::new("https://id.example", "https://tools.example/mcp");
///
/// // It accepts the provider's tokens, and this node's own.
/// let authenticator = JwtAuthenticator::new(&admin, settings)?.or(tools);
/// # Ok(()) }
/// ```
pub struct JwtAuthenticator {
    settings: IdentitySettings,
    keys: KeyCache,
    others: Option<Box<dyn Authenticator>>,
    #[cfg(feature = "team")]
    kept: Option<std::sync::Arc<super::SubjectTokens>>,
}

impl JwtAuthenticator {
    /// `admin` only lends it the guarded client. Fails if the issuer is no URL.
    pub fn new(admin: &Admin, settings: IdentitySettings) -> Result<Self> {
        Destination::parse(&settings.issuer).map_err(|error| error.context("identity.issuer"))?;

        let keys = KeyCache::new(admin.clone(), settings.clone());
        Ok(Self {
            settings,
            keys,
            others: None,
            #[cfg(feature = "team")]
            kept: None,
        })
    }

    /// Leaves the tokens that are no JWT to `others`, such as an [`Intermediary`](gcs_intermediary::Intermediary).
    #[must_use]
    pub fn or(mut self, others: impl Authenticator + 'static) -> Self {
        self.others = Some(Box::new(others));
        self
    }

    fn validation(&self, algorithm: Algorithm) -> Validation {
        let mut validation = Validation::new(algorithm);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        validation
    }

    /// Has the latest token of each caller kept in `tokens`.
    #[cfg(feature = "team")]
    pub(crate) fn keeping(mut self, tokens: std::sync::Arc<super::SubjectTokens>) -> Self {
        self.kept = Some(tokens);
        self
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

        let key_id = header.kid.as_deref();
        let keys = self.keys.keys_for(key_id).await?;
        let validation = self.validation(header.alg);

        let verified = keys.iter().filter(|signing| signing.fits(key_id)).find_map(|signing| {
            jsonwebtoken::decode::<Value>(token, &signing.key, &validation).ok()
        });
        let Some(verified) = verified else { return Ok(None) };

        let caller = caller_in(&verified.claims, &self.settings).ok();
        #[cfg(feature = "team")]
        if let (Some(kept), Some(caller)) = (&self.kept, &caller) {
            kept.keep(caller, token, verified.claims["exp"].as_u64().unwrap_or(0));
        }
        Ok(caller)
    }
}

impl fmt::Debug for JwtAuthenticator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JwtAuthenticator").field(&self.settings).finish()
    }
}
