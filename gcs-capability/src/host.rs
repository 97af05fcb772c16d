//! What a host that keeps a home, or shows a review, needs beyond opening it.

#[cfg(feature = "bridge")]
pub use gcs_connectors::BridgeAuthority;
pub use gcs_connectors::is_url;
#[cfg(any(feature = "graphql", feature = "grpc", feature = "openapi"))]
pub use gcs_connectors::kinds_of;
pub use gcs_contract::{RefusedAction, SandboxRefusal};
pub use gcs_host::Preview;
#[cfg(feature = "mcp-server")]
pub use gcs_host::TlsFiles;
#[cfg(all(feature = "host", feature = "process"))]
pub use gcs_host::Widening;
#[cfg(feature = "team")]
pub use gcs_host::{Account, Accounts, BegunSignIn, Member, Team};
#[cfg(feature = "host")]
pub use gcs_host::{
    Added, Check, CredentialGiven, Fault, HostBuilder, HostConnectors, HostCredentials,
    StoreRestored,
};
#[cfg(feature = "config")]
pub use gcs_host::{
    AlertAddress, AlertChannel, AlertSettings, NetworkConfig, Signal, TeamSettings,
    TelemetrySettings, parse_duration,
};
pub use gcs_host::{
    Attention, Decided, GroupReach, Reclassified, ReviewForms, ReviewGroup, ReviewGroups, Reviews,
    RolledBack, Selection, Verdict, reach_of,
};
#[cfg(feature = "backup")]
pub use gcs_host::{BackedUp, HomeRestored};
#[cfg(all(feature = "host", feature = "import"))]
pub use gcs_host::{ImportOptions, ImportUndone, Imported};
#[cfg(feature = "import")]
pub use gcs_host::{ImportedServer, looks_like_secret, propose_sandbox};
pub use gcs_intermediary::{
    HeldResult, NextPage, OpenSpan, Rest, ScriptRun, ScriptStep, Selector, Span, SpanKind,
    SpanSink, TraceContext, reveal_text,
};
#[cfg(feature = "http")]
pub use gcs_intermediary::{ServiceAnswer, ServiceClient};
