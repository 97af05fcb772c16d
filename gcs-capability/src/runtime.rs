//! The GCS runtime's own records: the plan that its planner signs, and ours in its form.

pub use gcs_contract::{
    ExecutionPlan, MockOutput, PlanTerms, RuntimeAsset, RuntimeAttestation, RuntimeClaims,
    RuntimeData, RuntimeDryRun, RuntimeEdge, RuntimeEffects, RuntimeRecords, RuntimeSignature,
    RuntimeStripReport,
};
pub use gcs_intermediary::AcceptedPlan;
