//! Moving and restoring a home's store, while no other host has it open.

use std::path::{Path, PathBuf};

use gcs_contract::{Error, Result};
use gcs_intermediary::{Restored, blocking};
use serde::Serialize;

use super::builder::HostBuilder;
use crate::config::ConfigFile;
use crate::home::Home;

/// What [`HostBuilder::restore_store`] did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoreRestored {
    /// Where the store that the backup replaced is kept, if there was a backup.
    pub displaced: Option<PathBuf>,
    /// What was withdrawn or lost because the store may be older than the last one.
    pub restored: Restored,
}

impl HostBuilder {
    /// Copies the home's SQLite store to the PostgreSQL database `target`, and makes `gcs.toml` name
    /// that. The SQLite store is left as it was.
    ///
    /// Fails if the home is on PostgreSQL already, if the database is not empty or cannot be reached,
    /// or with `Conflict` if any host has the home open.
    #[cfg(feature = "postgres")]
    pub async fn copy_store(
        self,
        target: crate::config::StoreConfig,
    ) -> Result<gcs_intermediary::Copied> {
        let host = self.open_idle().await?;
        let config = host.config();
        if config.store.is_some() {
            return Err(Error::invalid("this home is on PostgreSQL already"));
        }

        let (home, database) = (host.home().clone(), target.clone());
        let (_connectors_lock, from, to) = blocking(move || {
            let lock = home.lock_connectors()?;
            home.exclude_others()?;
            Ok((lock, home.store()?, database.open(&config.network)?))
        })
        .await?;
        let copied = gcs_intermediary::copy_store(&from, &to).await?;

        host.state.edit_config(move |file| file.set_store(&target)).await?;
        Ok(copied)
    }

    /// Accepts the home's store as it is, after putting `backup` in its place if one is given. What
    /// may have been used or revoked since is withdrawn, and the log records that.
    ///
    /// Fails if there is no such home, if `backup` is no sound store of it or the home is on
    /// PostgreSQL, or with `Conflict` if any host has the home open.
    pub async fn restore_store(self, backup: Option<PathBuf>) -> Result<StoreRestored> {
        let builder = self.must_exist();
        let (builder, home, displaced) = blocking(move || {
            let home = builder.open_home()?;
            home.exclude_others()?;

            let displaced = backup.map(|backup| put_back(&home, &backup)).transpose()?;
            Ok((builder, home, displaced))
        })
        .await?;

        let accepting = async {
            let host = blocking(move || builder.build(home)).await?;
            host.admin().accept_store(&host.reviewer()).await
        };
        match (accepting.await, displaced) {
            (Ok(restored), displaced) => Ok(StoreRestored { displaced, restored }),
            (Err(error), None) => Err(error),
            // The backup is in place by now, so the person has to learn where their store went.
            (Err(error), Some(path)) => {
                let message = format!("{error}; the earlier store is kept at {}", path.display());
                Err(error.with_message(message))
            }
        }
    }
}

fn put_back(home: &Home, backup: &Path) -> Result<PathBuf> {
    if ConfigFile::in_home(home.path()).load()?.store.is_some() {
        return Err(Error::invalid(
            "this home is on PostgreSQL; restore the database, then accept it without a backup",
        ));
    }
    home.put_back_store(backup)
}
