//! Policy for the GCS Capability System: whether a planned call runs, waits for a person, or is
//! refused, and what may be done with its result.
//!
//! Policy only decides. The intermediary enforces, and asks policy only about calls whose contract
//! a person has approved.
//!
//! A [`PolicyEngine`] makes the decision. [`DefaultPolicy`] is the one in force when a host sets
//! none, and `CedarPolicy`, behind the feature `cedar`, refines it with an administrator's rules.
//! Three things hold whatever the engine: the rule for flows of private data, the matching of a
//! call against a mandate, and the [`Stakes`] by which an answer is bounded.

mod argument_paths;
mod bounds;
#[cfg(feature = "cedar")]
mod cedar;
pub mod danger;
mod defaults;
mod engine;
mod flow_rule;
mod mandate;
mod places;
mod shared_files;
mod stakes;

#[cfg(feature = "cedar")]
pub use cedar::CedarPolicy;
pub use defaults::DefaultPolicy;
pub use engine::{Decision, PolicyEngine, PolicyRequest};
pub use flow_rule::{FlowFacts, FlowVerdict, destinations_of, judge_flows, providers_of};
pub use mandate::{
    CallFacts, Outside, Shortlist, Use, check_fit, check_plan_sandbox, check_plan_terms,
    is_held_by, match_chain, may_reach, names_contract, spend,
};
pub use shared_files::FileReach;
pub use stakes::{Action, Stake, Stakes, Width};
