//! Policy for the GCS Capability System: whether a planned call runs, waits for a person, or is
//! refused, and what may be done with its result.
//!
//! Policy only decides. The intermediary enforces, and asks policy only about calls whose contract
//! a person has approved.
//!
//! A [`PolicyEngine`] makes the decision. [`DefaultPolicy`] is the one in force when a host sets
//! none, and `CedarPolicy`, behind the feature `cedar`, refines it with an administrator's rules.
//! Two pure functions hold whatever the engine: the rule for flows of private data, and the
//! matching of a call against a standing grant.

#[cfg(feature = "cedar")]
mod cedar;
pub mod danger;
mod defaults;
mod engine;
mod flow_rule;
mod grant_matching;

#[cfg(feature = "cedar")]
pub use cedar::CedarPolicy;
pub use defaults::DefaultPolicy;
pub use engine::{Decision, PolicyEngine, PolicyRequest};
pub use flow_rule::{FlowFacts, FlowVerdict, judge_flows, providers_of};
pub use grant_matching::grant_covers;
