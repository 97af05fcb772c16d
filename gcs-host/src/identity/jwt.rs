//! Checking a JWT against its issuer's published keys.

use std::fmt;

use async_trait::async_trait;
use gcs_contract::{Caller, Destination, Result};
use gcs_intermediary::{Admin, AuthRequest, Authenticator};
use jsonwebtoken::errors::ErrorKind as TokenFault;
use jsonwebtoken::{Algorithm, Header, Validation};
use serde_json::Value;

use super::claims::caller_in;
use super::keys::KeyCache;
use super::removals;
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
    admin: Admin,
    settings: IdentitySettings,
    keys: KeyCache,
    others: Option<Box<dyn Authenticator>>,
    #[cfg(feature = "team")]
    kept: Option<std::sync::Arc<super::SubjectTokens>>,
}

enum Verdict {
    Valid { caller: Box<Caller>, claims: Value },
    Refused(String),
}

impl JwtAuthenticator {
    /// `admin` lends it the guarded client, and knows who was removed. Fails if the issuer is no URL.
    pub fn new(admin: &Admin, settings: IdentitySettings) -> Result<Self> {
        Destination::parse(&settings.issuer).map_err(|error| error.context("identity.issuer"))?;

        let keys = KeyCache::new(admin.clone(), settings.clone());
        Ok(Self {
            admin: admin.clone(),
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

    async fn check(&self, token: &str, header: &Header) -> Result<Verdict> {
        let key_id = header.kid.as_deref();
        let keys = self.keys.keys_for(key_id).await?;
        let validation = self.validation(header.alg);

        let mut why = "no key of the identity provider has signed it".to_owned();
        for signing in keys.iter().filter(|signing| signing.fits(key_id)) {
            // The signature is checked first, so only a token that is real gets a closer answer.
            why = match jsonwebtoken::decode::<Value>(token, &signing.key, &validation)
                .map_err(|error| error.into_kind())
            {
                Ok(verified) => return self.check_claims(verified.claims).await,
                Err(TokenFault::ExpiredSignature) => "it has expired".into(),
                Err(TokenFault::ImmatureSignature) => "it is not valid yet".into(),
                Err(TokenFault::InvalidAudience) => {
                    format!("its audience is not {}", self.settings.audience)
                }
                Err(TokenFault::InvalidIssuer) => {
                    format!("its issuer is not {}", self.settings.issuer)
                }
                Err(TokenFault::MissingRequiredClaim(name)) => format!("it has no claim {name}"),
                Err(_) => continue,
            };
        }
        Ok(Verdict::Refused(why))
    }

    async fn check_claims(&self, claims: Value) -> Result<Verdict> {
        let caller = match caller_in(&claims, &self.settings) {
            Ok(caller) => caller,
            Err(error) => return Ok(Verdict::Refused(error.message().into())),
        };
        if removals::is_refused(&self.admin, &caller, claims["iat"].as_u64()).await? {
            return Ok(Verdict::Refused("its user has been removed".into()));
        }
        Ok(Verdict::Valid { caller: Box::new(caller), claims })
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

        #[cfg_attr(not(feature = "team"), expect(unused_variables, reason = "no token is kept"))]
        let Verdict::Valid { caller, claims } = self.check(token, &header).await? else {
            return Ok(None);
        };
        #[cfg(feature = "team")]
        if let Some(kept) = &self.kept {
            kept.keep(&caller, token, claims["exp"].as_u64().unwrap_or(0));
        }
        Ok(Some(*caller))
    }

    async fn why_refused(&self, request: AuthRequest<'_>) -> Option<String> {
        let header = jsonwebtoken::decode_header(request.token).ok()?;
        match self.check(request.token, &header).await.ok()? {
            Verdict::Refused(why) => Some(why),
            Verdict::Valid { .. } => None,
        }
    }
}

impl fmt::Debug for JwtAuthenticator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JwtAuthenticator").field(&self.settings).finish()
    }
}
