//! What every host of the GCS Capability System would otherwise write again.

mod assistant;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "sqlite")]
mod home;
mod identity;
#[cfg(feature = "import")]
mod import;
#[cfg(feature = "cedar")]
mod policy_folder;
#[cfg(feature = "mcp-server")]
mod serve;
#[cfg(any(feature = "config", feature = "import"))]
mod toml;

pub use assistant::{AssistantSettings, OpenAiAssistant};
#[cfg(feature = "config")]
pub use config::{
    AppliedConfig, Config, ConfigFile, ConnectorConfig, ConnectorKinds, NetworkConfig, StoreConfig,
};
#[cfg(feature = "sqlite")]
pub use home::Home;
pub use identity::IdentitySettings;
#[cfg(feature = "jwt")]
pub use identity::JwtAuthenticator;
#[cfg(feature = "import")]
pub use import::{ClientSettings, ImportedServer, looks_like_secret};
#[cfg(feature = "cedar")]
pub use policy_folder::PolicyFolder;
#[cfg(feature = "mcp-server")]
pub use serve::{EndpointAccess, McpEndpoint, McpServer, ServeSettings, ToolMode};
