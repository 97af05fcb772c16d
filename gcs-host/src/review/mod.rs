//! The rules of review, the same for every user interface.
//!
//! An `Admin` approves whatever it is handed. These rules decide what to hand it when a person
//! types a pattern or submits a form.

mod areas;
mod forms;
mod groups;
mod history;
mod outcome;
mod reach;
mod reviews;
mod rules;
mod selection;
mod shown;

pub use forms::{ReviewForms, Verdict};
pub use groups::{GroupReach, ReviewGroup, ReviewGroups};
pub use outcome::{Decided, Reclassified, RolledBack};
pub use reach::reach_of;
pub use reviews::Reviews;
pub use rules::{ApproveOptions, Attention};
pub use selection::Selection;
pub use shown::Shown;
