//! What outlasts one call and bears on the next: session labels, deposits, standing grants and budgets.

mod budgets;
mod deposits;
mod grants;
mod sessions;

pub(crate) use budgets::Budgets;
pub use budgets::{Budget, BudgetShare};
pub use deposits::Deposit;
pub(crate) use deposits::Deposits;
pub(crate) use grants::Grants;
pub(crate) use sessions::Entered;
pub use sessions::Session;
pub(crate) use sessions::Sessions;
