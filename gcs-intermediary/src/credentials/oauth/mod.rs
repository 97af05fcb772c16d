//! OAuth 2.1: finding a provider's authorization server, signing in, and renewing tokens.

mod challenge;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod discovery;
#[cfg(feature = "http")]
mod entra;
#[cfg(feature = "http")]
mod flows;
#[cfg(feature = "http")]
mod hosted;
#[cfg(feature = "http")]
mod issuer;
#[cfg(feature = "http")]
mod login;
#[cfg(not(feature = "http"))]
mod no_client;
#[cfg(feature = "http")]
mod redirect;
mod renewal;
#[cfg(feature = "http")]
mod server_http;
mod tokens;

pub(crate) use challenge::Challenge;
#[cfg(feature = "http")]
pub use flows::{LoginFlow, LoginPrompt};
#[cfg(feature = "http")]
pub use hosted::BegunLogin;
#[cfg(feature = "http")]
pub(crate) use hosted::{begin_login, finish_login};
#[cfg(feature = "http")]
pub(crate) use login::{LoginRequest, log_in};
pub(super) use renewal::{current_tokens, revoke_at_provider};
pub(super) use tokens::OAuthError;
