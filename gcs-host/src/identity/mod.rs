//! Callers who come with an identity provider's token.

#[cfg(feature = "jwt")]
mod claims;
#[cfg(feature = "jwt")]
mod jwt;
#[cfg(feature = "jwt")]
mod keys;
#[cfg(feature = "jwt")]
mod removals;
mod settings;
#[cfg(feature = "team")]
mod subject_tokens;

#[cfg(feature = "jwt")]
pub use jwt::JwtAuthenticator;
#[cfg(all(feature = "jwt", feature = "host"))]
pub(crate) use removals::refuse_tokens_so_far;
pub use settings::IdentitySettings;
#[cfg(feature = "team")]
pub(crate) use {
    claims::{caller_in, claim},
    subject_tokens::SubjectTokens,
};
