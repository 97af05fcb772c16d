//! The secrets that a home keeps in files, wherever the home is now.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use gcs_contract::{Result, SecretLocation};
use gcs_intermediary::{KeepRequest, SecretRequest, SecretSource, SystemSecrets, blocking};
use secrecy::SecretString;

pub(crate) const SECRETS_FOLDER: &str = "secrets";
/// The name of a secret that the home was given ends in at least so many random digits.
const RANDOM_DIGITS: usize = 12;

/// This machine's secrets. A signed record names a secret's file by its whole path, so in a home that
/// was moved, copied or restored, the home's own copy is read, renewed and deleted in place of that one.
#[derive(Clone, Debug)]
pub(crate) struct HomeSecrets {
    folder: PathBuf,
}

impl HomeSecrets {
    pub(crate) fn of(home: &Path) -> Self {
        Self { folder: home.join(SECRETS_FOLDER) }
    }

    /// It blocks.
    pub(super) fn locate(&self, location: &SecretLocation) -> SecretLocation {
        let own = self.own_path(location).filter(|path| path.exists());
        own.map_or_else(|| location.clone(), SecretLocation::File)
    }

    /// Where this home would have a secret that some home has at `location`.
    fn own_path(&self, location: &SecretLocation) -> Option<PathBuf> {
        let SecretLocation::File(path) = location else { return None };
        let name = path.file_name()?.to_str()?;
        let (_, digits) = name.rsplit_once('-')?;

        let is_given =
            digits.len() >= RANDOM_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let folder = path.parent()?;
        (is_given && folder.ends_with(SECRETS_FOLDER) && folder != self.folder)
            .then(|| self.folder.join(name))
    }

    async fn located(&self, location: &SecretLocation) -> Result<SecretLocation> {
        if self.own_path(location).is_none() {
            return Ok(location.clone());
        }
        let (secrets, location) = (self.clone(), location.clone());
        blocking(move || Ok(secrets.locate(&location))).await
    }
}

#[async_trait]
impl SecretSource for HomeSecrets {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        SystemSecrets.resolve(&SecretRequest::new(&self.located(request.location).await?)).await
    }

    async fn keep(&self, request: &KeepRequest<'_>) -> Result<()> {
        SystemSecrets
            .keep(&KeepRequest::new(&self.located(request.location).await?, request.secret))
            .await
    }
}
