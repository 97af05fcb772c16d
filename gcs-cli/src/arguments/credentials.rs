//! The options of `credentials`, `login` and `import`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use gcs_capability::contract::Permission;
use gcs_capability::{ConnectorId, Name, Pattern};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum SecretStore {
    /// The operating system's keychain
    Keychain,
    /// An unencrypted file in the home, for its owner only
    File,
}

#[derive(Subcommand)]
pub(crate) enum Credentials {
    /// List them, without their secrets
    List,
    /// Give a connector a secret, which is asked for or read from standard input
    Set {
        #[command(flatten)]
        binding: Binding,
        /// Leave the secret in this environment variable
        #[arg(long, value_name = "VAR", group = "place")]
        from_env: Option<String>,
        /// Leave it in this file
        #[arg(long, value_name = "FILE", group = "place")]
        from_file: Option<PathBuf>,
        /// Only for contracts that need no other permission; can be repeated
        #[arg(long)]
        scope: Vec<Permission>,
        /// Have this command print it when it is needed
        #[arg(last = true, group = "place")]
        command: Vec<String>,
    },
    /// End a credential and forget its secret; a token is also revoked at its server
    Revoke {
        /// The connector
        connector: ConnectorId,
        /// Only the credential of this name
        name: Option<Name>,
        /// Only this user's [default: all]
        #[arg(long)]
        user: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Binding {
    /// The connector
    pub(crate) connector: ConnectorId,
    /// Which of its credentials, if it has several
    pub(crate) name: Option<Name>,
    /// Whose it is [default: yours]
    #[arg(long)]
    pub(crate) user: Option<String>,
    /// Let every user who has none of their own use it
    #[arg(long, conflicts_with = "user")]
    pub(crate) everyone: bool,
    /// Only in this workspace
    #[arg(long)]
    pub(crate) workspace: Option<String>,
    /// Only for the capabilities that match; can be repeated
    #[arg(long, value_name = "PATTERN")]
    pub(crate) only: Vec<Pattern>,
    /// Let it lapse after this many days
    #[arg(long, value_name = "DAYS")]
    pub(crate) expires_in: Option<u32>,
    /// Where the secret is kept [default: the keychain; for a team, encrypted in the store]
    #[arg(long, env = "GCS_SECRET_STORE")]
    pub(crate) secret_store: Option<SecretStore>,
}

#[derive(Args)]
pub(crate) struct Login {
    #[command(flatten)]
    pub(crate) binding: Binding,
    /// Sign in with a code, on any device
    #[arg(long, conflicts_with = "client_credentials")]
    pub(crate) device: bool,
    /// Sign in as the client itself
    #[arg(long)]
    pub(crate) client_credentials: bool,
    /// A client that is registered with the authorization server [default: register one]
    #[arg(long, value_name = "ID")]
    pub(crate) client_id: Option<String>,
    /// The environment variable that holds that client's secret now
    #[arg(long, value_name = "VAR")]
    pub(crate) client_secret_env: Option<String>,
    /// A client metadata document, for servers that take those
    #[arg(long, value_name = "URL")]
    pub(crate) client_metadata_url: Option<String>,
    /// The authorization server [default: the one that the provider names]
    #[arg(long, value_name = "URL")]
    pub(crate) issuer: Option<String>,
    /// The resource indicator [default: the one that the provider names]
    #[arg(long, value_name = "URL")]
    pub(crate) resource: Option<String>,
    /// Also ask for this scope; can be repeated
    #[arg(long)]
    pub(crate) scope: Vec<String>,
    /// The loopback port that the browser comes back to [default: any]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub(crate) port: u16,
    /// The redirect address that is registered for the client [default: http://127.0.0.1:PORT/callback]
    #[arg(long, value_name = "URL")]
    pub(crate) redirect_uri: Option<String>,
    /// Add this to the address of the sign-in page, such as audience=api.atlassian.com; can be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) parameter: Vec<String>,
    /// Only print the address
    #[arg(long)]
    pub(crate) no_browser: bool,
}

#[derive(Args)]
pub(crate) struct Import {
    /// The settings of an MCP client, such as Claude, Cursor, VS Code, Codex, Gemini CLI, Zed or Goose. It is not changed
    pub(crate) file: PathBuf,
    /// Remove the connectors that came from this file, and give back the entries that it no longer has
    #[arg(long, conflicts_with_all = ["no_sandbox", "secrets_in_arguments"])]
    pub(crate) undo: bool,
    /// Run the servers unconfined, with all your rights
    #[arg(long)]
    pub(crate) no_sandbox: bool,
    /// Allow the folders and hosts that are proposed for each server, without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Also import servers that take a secret as an argument, which every user of this machine can read
    #[arg(long)]
    pub(crate) secrets_in_arguments: bool,
    /// Where the file's secrets are kept
    #[arg(long, env = "GCS_SECRET_STORE", default_value = "keychain")]
    pub(crate) secret_store: SecretStore,
}
