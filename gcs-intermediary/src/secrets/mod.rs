//! Where secret material comes from. It goes from here into a request, and nowhere else.

mod keychain;
mod system;

use async_trait::async_trait;
use gcs_contract::{Caller, Error, ErrorKind, Result, SecretLocation};
use secrecy::SecretString;

pub use system::SystemSecrets;

/// Turns a reference into a secret. It is asked again before each request, except that a command's
/// or keychain's answer is used for a minute, and an access token until it lapses.
#[async_trait]
pub trait SecretSource: Send + Sync {
    /// The secret. An error's message must not contain it.
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString>;

    /// Keeps or forgets a secret that the broker was given. By default it cannot.
    async fn keep(&self, request: &KeepRequest<'_>) -> Result<()> {
        Err(Error::new(
            ErrorKind::Unsupported,
            format!("the host's secret source cannot write {}", request.location),
        ))
    }
}

/// What a place for a secret is to hold from now on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KeepRequest<'a> {
    /// The place.
    pub location: &'a SecretLocation,
    /// The secret, or `None` if the one that is there is to be forgotten.
    pub secret: Option<&'a SecretString>,
}

impl<'a> KeepRequest<'a> {
    /// `location` is to hold `secret`, or nothing.
    pub fn new(location: &'a SecretLocation, secret: Option<&'a SecretString>) -> Self {
        Self { location, secret }
    }
}

/// Which secret is wanted, and for what.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SecretRequest<'a> {
    /// Where it is.
    pub location: &'a SecretLocation,
    /// Whose call needs it. There is no caller during discovery.
    pub caller: Option<&'a Caller>,
    /// Whether the provider just refused the previous value, so that a fresh one is wanted.
    pub refresh: bool,
}

impl<'a> SecretRequest<'a> {
    /// A first request for the secret at `location`, by no caller.
    pub fn new(location: &'a SecretLocation) -> Self {
        Self { location, caller: None, refresh: false }
    }
}

/// The default: the library reads no environment variable or file unless the host asks it to.
pub(crate) struct NoSecrets;

#[async_trait]
impl SecretSource for NoSecrets {
    async fn resolve(&self, _: &SecretRequest<'_>) -> Result<SecretString> {
        Err(Error::new(
            ErrorKind::Credential,
            "the host has no secret source: give one, such as SystemSecrets, to Builder::secrets",
        ))
    }
}
