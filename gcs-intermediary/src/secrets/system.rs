//! The secrets of this machine.

use std::io::{self, Read};
use std::path::Path;

use async_trait::async_trait;
use gcs_contract::{Error, ErrorCode, ErrorKind, Result, SecretLocation};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};

use super::{KeepRequest, SecretRequest, SecretSource, keychain};
use crate::base::blocking;
use crate::files::{Readers, decode_text, replace_file};

/// Far above any usable secret, so that a mistaken path to a large file is refused quickly.
const MAX_BYTES: u64 = 64 * 1024;

/// Reads the environment, files, commands and the keychain, and drops the white space around a
/// secret. Of a command's output it takes the first line. It writes the keychain and owner-only
/// files.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemSecrets;

#[async_trait]
impl SecretSource for SystemSecrets {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        let unusable = |why: &str| unusable(request.location, why);
        let read = match request.location.clone() {
            SecretLocation::Env(variable) => match std::env::var(variable) {
                Ok(text) => Ok(Zeroizing::new(text)),
                Err(std::env::VarError::NotPresent) => return Err(unusable("is not set")),
                Err(_) => return Err(unusable("is not UTF-8 text")),
            },
            SecretLocation::File(path) => blocking(move || Ok(read_file(&path))).await?,
            SecretLocation::Keychain(account) => {
                blocking(move || Ok(keychain::read(&account))).await?
            }
            #[cfg(feature = "process")]
            SecretLocation::Command(words) => run(&words).await,
            SecretLocation::Exchange(_) => {
                return Err(unusable("needs an identity provider, under [team]"));
            }
            _ => return Err(unusable("needs the host's own secret source")),
        };
        let text = read.map_err(|error| unusable(&format!("cannot be read: {error}")))?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(unusable("is empty")),
            secret => Ok(secret.into()),
        }
    }

    async fn keep(&self, request: &KeepRequest<'_>) -> Result<()> {
        let KeepRequest { location, secret } = *request;
        let (place, secret) = (location.clone(), secret.cloned());
        let writing = move || {
            let text = secret.as_ref().map(ExposeSecret::expose_secret);
            Ok(match place {
                SecretLocation::File(path) => write_file(&path, text),
                SecretLocation::Keychain(account) => keychain::write(&account, text),
                _ => Err(io::Error::other("only a file or the keychain can")),
            })
        };
        let written = blocking(writing).await?;
        written.map_err(|error| unusable(location, &format!("cannot be written: {error}")))
    }
}

fn unusable(location: &SecretLocation, why: &str) -> Error {
    let error = Error::new(ErrorKind::Credential, format!("{location} {why}"));
    match location {
        SecretLocation::Keychain(_) => error.with_code(ErrorCode::KeychainUnusable),
        _ => error,
    }
}

fn read_file(path: &Path) -> io::Result<Zeroizing<String>> {
    let mut bytes = Zeroizing::new(Vec::new());
    if std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 64 KiB"));
    }

    let text = decode_text(&bytes).ok_or_else(|| io::Error::other("it is not text"))?;
    Ok(Zeroizing::new(text.into_owned()))
}

fn write_file(path: &Path, secret: Option<&str>) -> io::Result<()> {
    let Some(secret) = secret else {
        return std::fs::remove_file(path).or_else(|error| {
            if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
        });
    };
    let (folder, mut folders) = (path.parent().unwrap_or(path), std::fs::DirBuilder::new());
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)?;

    replace_file(path, secret.as_bytes(), Readers::Owner)
}

/// What it prints on standard error may quote the secret, and is dropped.
#[cfg(feature = "process")]
async fn run(words: &[String]) -> io::Result<Zeroizing<String>> {
    use std::process::Stdio;

    use tokio::io::AsyncReadExt;

    let (program, arguments) =
        words.split_first().ok_or_else(|| io::Error::other("it is empty"))?;
    let mut command = tokio::process::Command::new(program);
    let mut child = command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut text = Zeroizing::new(String::new());
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_BYTES).read_to_string(&mut text).await?;
    }
    match child.wait().await? {
        status if status.success() => {
            Ok(Zeroizing::new(text.trim_start().lines().next().unwrap_or_default().into()))
        }
        status => Err(io::Error::other(format!("it ended with {status}"))),
    }
}
