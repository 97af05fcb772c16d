//! What a host that keeps a home, or shows a review, needs beyond opening it.

#[cfg(feature = "bridge")]
pub use gcs_connectors::BridgeAuthority;
pub use gcs_connectors::is_url;
#[cfg(any(feature = "graphql", feature = "grpc", feature = "openapi"))]
pub use gcs_connectors::kinds_of;
pub use gcs_contract::{RefusedAction, SandboxRefusal};
pub use gcs_host::Preview;
#[cfg(all(feature = "host", feature = "process"))]
pub use gcs_host::Widening;
#[cfg(feature = "host")]
pub use gcs_host::{
    Added, CredentialGiven, HostBuilder, HostConnectors, HostCredentials, StoreRestored,
};
pub use gcs_host::{
    Attention, Decided, GroupReach, Reclassified, ReviewForms, ReviewGroup, ReviewGroups, Reviews,
    RolledBack, Selection, Verdict,
};
#[cfg(all(feature = "host", feature = "import"))]
pub use gcs_host::{ImportOptions, Imported};
#[cfg(feature = "import")]
pub use gcs_host::{ImportedServer, looks_like_secret, propose_sandbox};
#[cfg(feature = "config")]
pub use gcs_host::{NetworkConfig, parse_duration};
pub use gcs_intermediary::{
    HeldResult, NextPage, Rest, ScriptRun, ScriptStep, Selector, reveal_text,
};
