//! Backing up a home while it is in use, and restoring it.

use std::path::{Path, PathBuf};

use gcs_contract::{ConnectorId, Error, FolderReference, Result, SecretLocation};
use gcs_intermediary::{Answer, ApprovalState, Restored, SqliteStore, blocking};
use serde::Serialize;

use super::builder::HostBuilder;
use super::handle::Host;
use crate::config::{Config, ConfigFile};
use crate::home::archive;

/// What a backup lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BackedUp {
    /// How many of this tenant's secrets are in the keychain, and so not in the backup.
    pub secrets_in_keychain: usize,
}

/// What [`HostBuilder::restore`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HomeRestored {
    /// Where the files that the backup replaced are kept, if there were any.
    pub displaced: Option<PathBuf>,
    /// Where the home was, if that was elsewhere. Settings may name paths in it.
    pub moved_from: Option<PathBuf>,
    /// Whether its PostgreSQL database was not empty, and so was left as it is.
    pub kept_database: bool,
    /// Whether there was no mark to tell what has been revoked since the backup.
    pub is_unchecked: bool,
    /// What was withdrawn or lost.
    pub restored: Restored,
}

impl Host {
    /// Writes the home to the new file `output`, with its store as it is at one moment, also from
    /// PostgreSQL. Other hosts can go on using it.
    ///
    /// The file has the node's key and any secrets that are kept in the home, unencrypted. Fails if it
    /// exists, or lies in the home or in a folder that a connector can read.
    pub async fn back_up(&self, output: &Path) -> Result<BackedUp> {
        let output =
            std::path::absolute(output).map_err(|error| Error::invalid(error.to_string()))?;
        let folder = output.parent().and_then(|folder| folder.canonicalize().ok());
        if output.exists()
            || folder.as_ref().is_some_and(|folder| folder.starts_with(self.home().path()))
        {
            return Err(Error::invalid(format!(
                "{} must be a new file outside the home",
                output.display()
            )));
        }

        if let Some(reader) = folder.and_then(|folder| self.reader_of(&folder)) {
            let message = format!(
                "{reader} can read {}, and a backup holds the key that approves anything; write it elsewhere",
                output.display()
            );
            return Err(Error::invalid(message));
        }

        let given = self.admin().credentials().list().await?;
        let secrets_in_keychain = given
            .iter()
            .filter(|record| matches!(record.location, SecretLocation::Keychain(_)))
            .count();

        let home = self.home().clone();
        let work = archive::work_folder(&home)?;
        let store = archive::store_in(work.path());
        self.copy_store_to(store.clone()).await?;

        blocking(move || archive::write(&home, &store, &output)).await?;
        Ok(BackedUp { secrets_in_keychain })
    }

    /// A connector that is lent `folder`, or one above it.
    fn reader_of(&self, folder: &Path) -> Option<ConnectorId> {
        let holds = |lent: &FolderReference| {
            lent.path.canonicalize().is_ok_and(|lent| folder.starts_with(lent))
        };
        let mut records = self.connectors().records().into_iter();
        records
            .find(|record| record.authority.folders.values().any(holds))
            .map(|record| record.connector_id)
    }

    async fn copy_store_to(&self, copy: PathBuf) -> Result<()> {
        #[cfg(feature = "postgres")]
        if let Some(database) = &self.config().store {
            let snapshot = database.open(&self.config().network)?.snapshot().await?;
            let file = blocking(move || SqliteStore::open(copy)).await?;
            gcs_intermediary::copy_store(&snapshot, &file).await?;

            return close(file).await;
        }

        let own = archive::store_in(self.home().path());
        let writers: Vec<_> =
            self.admin().audit().trusted_keys().iter().map(|key| key.node_id()).collect();
        blocking(move || SqliteStore::copy_file(&own, &copy, &writers)).await
    }
}

impl HostBuilder {
    /// Puts back what [`Host::back_up`] wrote, in this home or in a new folder. Whatever may have been used
    /// or revoked since is withdrawn, as far as the home's mark can tell, and the log records that.
    ///
    /// A PostgreSQL database gets the backup's store only if it is empty. Fails, and changes nothing,
    /// if the backup is damaged or another home's, or with `Conflict` if any host has the home open.
    pub async fn restore(self, backup: PathBuf) -> Result<HomeRestored> {
        let (builder, home, unpacked, config) = blocking(move || {
            let home = self.open_home()?;
            home.exclude_others()?;

            let unpacked = archive::unpack(&home, &backup)?;
            let config = ConfigFile::in_home(unpacked.path()).load()?;
            Ok((self, home, unpacked, config))
        })
        .await?;

        let kept_database = !fill_database(&config, archive::store_in(unpacked.path())).await?;
        let moved_from = Some(unpacked.made_at.clone()).filter(|path| path != home.path());
        let is_unchecked = !kept_database && !archive::has_mark(&home);

        let (host, displaced) = blocking(move || {
            let displaced = unpacked.put_in_place(&home)?;
            Ok((builder.build(home)?, displaced))
        })
        .await?;
        let mut restored = host.admin().accept_store(&host.reviewer()).await?;

        // Such a call may have run since, and must not run twice.
        for request in if is_unchecked { host.admin().approvals().await? } else { Vec::new() } {
            if request.state == ApprovalState::Allowed {
                host.admin().answer(&request.approval_id, &Answer::deny(host.user())).await?;
                restored.withdrawn.push(format!("the waiting call {}", request.approval_id));
            }
        }
        Ok(HomeRestored { displaced, moved_from, kept_database, is_unchecked, restored })
    }
}

/// Copies `store` into the database that `config` names, if any. False if that has a store already.
#[cfg_attr(not(feature = "postgres"), expect(unused_variables, reason = "there is no database"))]
async fn fill_database(config: &Config, store: PathBuf) -> Result<bool> {
    #[cfg(feature = "postgres")]
    if let Some(database) = &config.store {
        let file = blocking(move || SqliteStore::open(store)).await?;
        let copied = gcs_intermediary::copy_store(&file, &database.open(&config.network)?).await;
        close(file).await?;

        return match copied {
            Err(error) if error.kind() == gcs_contract::ErrorKind::Conflict => Ok(false),
            copied => copied.map(|_| true),
        };
    }
    Ok(true)
}

/// That moves its journal into the file.
#[cfg(feature = "postgres")]
async fn close(store: SqliteStore) -> Result<()> {
    blocking(move || {
        drop(store);
        Ok(())
    })
    .await
}
