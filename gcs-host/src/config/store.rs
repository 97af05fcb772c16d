//! The `[store]` table.

use gcs_contract::{Error, Result, SecretLocation};
use serde::{Deserialize, Serialize};
use url::Url;

/// A PostgreSQL database that takes the place of a home's own store: the `[store]` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// `postgres://user@host/database`, with no password.
    pub url: String,
    /// Where the password is, if one is needed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<SecretLocation>,
}

impl StoreConfig {
    /// The database at `url`. Fails if that is malformed, or holds a password.
    pub fn new(url: String, password: Option<SecretLocation>) -> Result<Self> {
        let config = Self { url, password };
        config.check()?;
        Ok(config)
    }

    /// The store, which connects on first use. Fails if `url` or `network` cannot be used.
    #[cfg(feature = "postgres")]
    pub fn open(
        &self,
        network: &super::network::NetworkConfig,
    ) -> Result<gcs_intermediary::PostgresStore> {
        let store = gcs_intermediary::PostgresStore::new(&self.url, &network.load()?)?;
        Ok(match &self.password {
            Some(password) => store.with_password(password.clone()),
            None => store,
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        if Url::parse(&self.url).is_ok_and(|url| !holds_password(&url)) {
            return Ok(());
        }
        Err(Error::invalid(
            "the store's url must be like postgres://user@host/database, with no password in it",
        ))
    }
}

/// Whether a database's address has a password in either of the places that clients read.
fn holds_password(url: &Url) -> bool {
    url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
}
