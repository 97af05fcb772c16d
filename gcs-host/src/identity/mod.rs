//! Callers who come with an identity provider's token.

#[cfg(feature = "jwt")]
mod jwt;
#[cfg(feature = "jwt")]
mod keys;
mod settings;

#[cfg(feature = "jwt")]
pub use jwt::JwtAuthenticator;
pub use settings::IdentitySettings;
