//! What every host of the GCS Capability System would otherwise write again.
//!
//! A host is a program that embeds the intermediary, such as the `gcs` command or a language
//! binding. `Host::open` sets one up from a home folder, and its handles add connectors, review
//! contracts and give credentials. The parts that it is made of can also be used alone:
//!
//! | part | does | feature |
//! | --- | --- | --- |
//! | `Host` | opens a home with all of the next four, and follows changes to it | `host` |
//! | `Home` | keeps a node's key, its store and their locks | `sqlite` |
//! | `Config`, `ConfigFile`, `AppliedConfig` | read, edit and apply `gcs.toml` | `config` |
//! | `PolicyFolder` | keeps the last good Cedar rules in force | `cedar` |
//! | [`Reviews`] | applies the rules of review | |
//! | [`Briefing`] | words a waiting call for a person | |
//! | `MandateFile` | reads a mandate from TOML | `config` |
//! | [`OpenAiAssistant`] | lets a model propose better terms in review | |
//! | `ClientSettings` | reads an MCP client's list of servers | `import` |
//! | `JwtAuthenticator` | takes an identity provider's tokens as callers | `jwt` |
//! | `Team` | signs people in to a shared console, and connects their accounts | `team` |
//! | `McpServer` | offers approved capabilities to any MCP client | `mcp-server` |
//!
//! Nothing here prints or prompts. What a person should know comes back as a value.

#[cfg(feature = "alerts")]
mod alerts;
mod assistant;
mod briefing;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "embedder")]
mod embedding;
#[cfg(feature = "sqlite")]
mod home;
#[cfg(feature = "host")]
mod host;
mod identity;
#[cfg(feature = "import")]
mod import;
#[cfg(feature = "config")]
mod mandate_file;
#[cfg(feature = "cedar")]
mod policy_folder;
mod review;
#[cfg(all(feature = "scripts", unix))]
mod script;
#[cfg(feature = "mcp-server")]
mod serve;
#[cfg(feature = "team")]
mod team;
#[cfg(feature = "otlp")]
mod telemetry;
#[cfg(any(feature = "config", feature = "import"))]
mod toml;
#[cfg(feature = "toolbox")]
mod toolbox;

pub use assistant::{AssistantSettings, OpenAiAssistant};
pub use briefing::{Briefing, Preview};
#[cfg(feature = "config")]
pub use config::{
    AlertAddress, AlertChannel, AlertSettings, AppliedConfig, Config, ConfigFile, ConnectorConfig,
    ConnectorKinds, NetworkConfig, Signal, StoreConfig, TeamSettings, TelemetrySettings,
};
#[cfg(feature = "embedder")]
pub use embedding::LocalEmbedder;
#[cfg(feature = "sqlite")]
pub use home::Home;
#[cfg(all(feature = "host", any(feature = "mcp", feature = "process")))]
pub use host::Widening;
#[cfg(feature = "host")]
pub use host::{
    Added, Check, CredentialGiven, Fault, Host, HostBuilder, HostConnectors, HostCredentials,
    StoreRestored, Warning,
};
#[cfg(feature = "backup")]
pub use host::{BackedUp, HomeRestored};
#[cfg(all(feature = "host", feature = "import"))]
pub use host::{ImportOptions, ImportUndone, Imported};
pub use identity::IdentitySettings;
#[cfg(feature = "jwt")]
pub use identity::JwtAuthenticator;
#[cfg(feature = "import")]
pub use import::{ClientSettings, ImportedServer, looks_like_secret, propose_sandbox};
#[cfg(feature = "config")]
pub use mandate_file::{MandateFile, parse_duration};
#[cfg(feature = "cedar")]
pub use policy_folder::PolicyFolder;
pub use review::{
    ApproveOptions, Attention, Decided, GroupReach, Reclassified, ReviewForms, ReviewGroup,
    ReviewGroups, Reviews, RolledBack, Selection, Shown, Verdict, reach_of,
};
#[cfg(feature = "mcp-server")]
pub use serve::{EndpointAccess, McpEndpoint, McpServer, ServeSettings, TlsFiles, serve_http};
#[cfg(feature = "team")]
pub use team::{Account, Accounts, BegunSignIn, Member, Team};
#[cfg(feature = "toolbox")]
pub use toolbox::{Offer, ToolMode, ToolReply, Toolbox, ToolboxSettings};
