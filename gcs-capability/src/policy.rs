//! What is decided about a call and its result: flows of private data, mandates, risks and
//! restrictions.

pub use gcs_contract::{
    ArgumentRole, AssetType, Export, Flow, FlowAllowance, FlowDestination, Holder, Inference,
    Label, MemoryTrust, PlannedMandate, Relation, Replication, RiskFlag, RouteNote, SessionLabels,
    SimulatedEffects, Spent, StripReport, Training,
};
pub use gcs_intermediary::REDACTION_MARKER;
pub use gcs_policy::{Action, Stake, Stakes, is_held_by};
