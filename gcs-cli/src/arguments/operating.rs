//! The options of the commands that keep a home running.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use gcs_capability::ConnectorId;

#[derive(Subcommand)]
pub(crate) enum Operating {
    /// Check the home and all that it names, and say what to do about each fault
    ///
    /// It starts programs and contacts providers, but runs no operation. It exits 1 if there is a fault.
    Doctor,
    /// Show connectors' recent error output and connection events
    Logs {
        /// Only this connector's
        name: Option<ConnectorId>,
        /// How many lines, counted from the latest
        #[arg(long, short = 'n', default_value_t = 100)]
        limit: usize,
    },
    /// Take a connector out of use, and keep its approvals
    Disable {
        /// The connector
        name: ConnectorId,
    },
    /// Put a disabled connector back to use
    Enable {
        /// The connector
        name: ConnectorId,
    },
    /// Change a connector's settings
    Set(Set),
    /// Move an npx or uvx package to another version, which then waits for review
    Update {
        /// The connector
        name: ConnectorId,
        /// The version [default: the latest]
        #[arg(id = "to", value_name = "VERSION")]
        version: Option<String>,
    },
    /// Remove a user with their tokens, mandates and credentials
    #[command(subcommand)]
    User(User),
    /// Write the home, with its store, to one file, while it is in use
    Backup {
        /// A new file. It will hold the node's key
        output: PathBuf,
    },
    /// Put a backup back, into this home or a new one
    Restore {
        /// What `backup` wrote
        backup: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Set {
    /// The connector
    pub(crate) name: ConnectorId,
    /// Settings as gcs.toml names them, such as timeout_ms=5000 or env.LANG=de
    #[arg(value_name = "SETTING=VALUE", required_unless_present = "unset")]
    pub(crate) settings: Vec<String>,
    /// Take this setting away; can be repeated
    #[arg(long, value_name = "SETTING")]
    pub(crate) unset: Vec<String>,
}

#[derive(Subcommand)]
pub(crate) enum User {
    /// End a user's tokens, mandates, credentials, waiting calls and sign-ins
    Remove {
        /// The user, as the log names them
        user: String,
    },
}
