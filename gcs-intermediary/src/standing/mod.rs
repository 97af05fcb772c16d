//! What outlasts one call and bears on the next: session labels, standing grants and budgets.

mod budgets;
mod grants;
mod sessions;

pub(crate) use budgets::Budgets;
pub use budgets::{Budget, BudgetShare};
pub(crate) use grants::Grants;
pub(crate) use sessions::Entered;
pub use sessions::Session;
pub(crate) use sessions::Sessions;
