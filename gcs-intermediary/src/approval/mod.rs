//! What people have allowed, and what calls have used of it.
//!
//! Each of these outlasts one call and bears on the next: an approved contract, a call that waits
//! for an answer, a standing grant, a budget, and the private data that sessions and providers
//! hold.

mod answer;
mod approved_contract;
mod budgets;
mod deposits;
mod grants;
mod queue;
mod request;
mod sessions;

pub use answer::{Answer, Approver, Lasting, RightToAnswer};
pub use approved_contract::ApprovedContract;
pub(crate) use approved_contract::{StoredApproval, result_scope};
pub(crate) use budgets::Budgets;
pub use budgets::{Budget, BudgetShare};
pub use deposits::Deposit;
pub(crate) use deposits::Deposits;
pub(crate) use grants::Grants;
pub(crate) use queue::{ApprovalQueue, Lookup};
pub use request::{ApprovalRequest, ApprovalState};
pub(crate) use request::{StoredRequest, binding};
pub use sessions::Session;
pub(crate) use sessions::{ActiveSession, Sessions};
