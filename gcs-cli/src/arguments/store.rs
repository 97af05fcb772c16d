//! `gcs store`.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Store {
    /// Copy this home's SQLite store into an empty PostgreSQL database, and use that from now on
    Copy {
        /// postgres://user@host:port/database, without a password
        url: String,
        /// The environment variable that holds the password
        #[arg(long, value_name = "VAR")]
        password_env: Option<String>,
    },
    /// Believe what other nodes on the same store sign
    Trust {
        /// What `gcs audit key` prints there
        #[arg(required = true)]
        keys: Vec<gcs_capability::PublicKey>,
    },
    /// Sign with a new key from now on; what the old one signed still counts
    RotateKey,
    /// Accept a store that is older or damaged; what may have been used or revoked since is withdrawn
    Restore {
        /// A backup of store.db to put in its place first
        backup: Option<PathBuf>,
    },
    /// Delete lapsed approvals, mandates and sessions, as `serve` does by itself
    Tidy,
}
