//! Callers who come with an identity provider's token.

#[cfg(feature = "jwt")]
mod claims;
#[cfg(feature = "jwt")]
mod jwt;
#[cfg(feature = "jwt")]
mod keys;
mod settings;
#[cfg(feature = "team")]
mod subject_tokens;

#[cfg(feature = "jwt")]
pub use jwt::JwtAuthenticator;
pub use settings::IdentitySettings;
#[cfg(feature = "team")]
pub(crate) use {
    claims::{caller_in, claim},
    subject_tokens::SubjectTokens,
};
