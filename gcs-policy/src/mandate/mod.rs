//! Matching a planned call against a mandate. All of it is pure.

mod chain;
mod execution_plan;
mod facts;
mod fit;
mod reach;
mod shortlist;
mod spending;

pub use chain::{is_held_by, match_chain, names_contract};
pub use execution_plan::{check_plan_sandbox, check_plan_terms};
pub use facts::{CallFacts, Outside, Use};
pub use fit::check_fit;
pub use reach::may_reach;
pub use shortlist::Shortlist;
pub use spending::spend;
