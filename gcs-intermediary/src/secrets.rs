//! Where secret material comes from. It goes from here into a request, and nowhere else.

use std::io::Read;
use std::path::Path;

use async_trait::async_trait;
use gcs_contract::{Caller, CredentialReference, Error, ErrorKind, Result, SecretLocation};
use secrecy::SecretString;
use secrecy::zeroize::Zeroizing;

use crate::task::blocking;

/// Far above any usable secret, so that a mistaken path to a large file is refused quickly.
const MAX_SECRET_FILE_BYTES: u64 = 64 * 1024;

/// Turns a reference into a secret. It is asked again before each request.
#[async_trait]
pub trait SecretSource: Send + Sync {
    /// The secret. An error's message must not contain it.
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString>;
}

/// Which secret is wanted, and for what.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SecretRequest<'a> {
    /// The credential.
    pub reference: &'a CredentialReference,
    /// Whose call needs it. There is no caller during discovery.
    pub caller: Option<&'a Caller>,
    /// Whether the provider just refused the previous value, so that a fresh one is wanted.
    pub refresh: bool,
}

/// Reads secrets from the environment and from files, without the white space around them.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemSecrets;

#[async_trait]
impl SecretSource for SystemSecrets {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        let location = &request.reference.location;
        let unusable = |why: &str| Error::new(ErrorKind::Credential, format!("{location} {why}"));
        let text = match location {
            SecretLocation::Env(variable) => match std::env::var(variable) {
                Ok(text) => Zeroizing::new(text),
                Err(std::env::VarError::NotPresent) => return Err(unusable("is not set")),
                Err(_) => return Err(unusable("is not UTF-8 text")),
            },
            SecretLocation::File(path) => {
                let path = path.clone();
                let read = blocking(move || Ok(read_secret_file(&path))).await?;
                read.map_err(|error| unusable(&format!("cannot be read: {error}")))?
            }
            _ => return Err(unusable("needs the host's own secret source")),
        };
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(unusable("is empty")),
            secret => Ok(secret.into()),
        }
    }
}

fn read_secret_file(path: &Path) -> std::io::Result<Zeroizing<String>> {
    let mut text = Zeroizing::new(String::new());
    std::fs::File::open(path)?.take(MAX_SECRET_FILE_BYTES).read_to_string(&mut text)?;
    Ok(text)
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
