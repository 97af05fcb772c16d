//! What people have allowed, and what calls have used of it.
//!
//! Each of these outlasts one call and bears on the next: an approved contract, a call that waits
//! for an answer, a mandate, a budget, and the private data that sessions and providers hold.

mod answer;
mod answering;
mod approved_contract;
mod approver;
mod asked;
mod audience;
mod budgets;
mod choices;
mod deposits;
mod history;
mod mandates;
mod open_questions;
mod queue;
mod request;
mod sessions;
mod spending;
mod unfinished_scripts;
mod waiting_room;
mod wording;

pub use answer::{Answer, Lasting};
pub(crate) use answering::Answers;
pub use approved_contract::ApprovedContract;
pub(crate) use approved_contract::{StoredApproval, result_scope};
pub use approver::{Approver, RightToAnswer};
pub use asked::{AskedItem, AskedMandate, Narrowing};
pub use audience::Audience;
pub(crate) use budgets::Budgets;
pub use budgets::{Budget, BudgetShare};
pub use choices::AnswerChoice;
pub use deposits::Deposit;
pub(crate) use deposits::Deposits;
pub(crate) use history::History;
pub(crate) use mandates::{Counts, Draw, MandateSet, Mandates};
pub(crate) use open_questions::OpenQuestions;
pub(crate) use queue::{ApprovalQueue, Lookup};
pub use request::{ApprovalRequest, ApprovalState};
pub(crate) use request::{Offer, StoredRequest, binding, holder_of};
pub use sessions::Session;
pub(crate) use sessions::{ActiveSession, Sessions};
pub(crate) use spending::{Charge, Spending};
pub(crate) use unfinished_scripts::UnfinishedScripts;
