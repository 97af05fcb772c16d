//! What is decided about a call and its result: flows of private data, grants, risks and
//! restrictions.

pub use gcs_contract::{
    AssetType, Export, Flow, FlowDestination, GrantTerms, Inference, Label, MemoryTrust, Relation,
    Replication, RiskFlag, RouteNote, SessionLabels, SimulatedEffects, StandingGrant, StripReport,
    Training,
};
pub use gcs_intermediary::REDACTION_MARKER;
