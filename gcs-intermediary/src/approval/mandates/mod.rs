//! Keeping mandates, each signed by the node, and counting what is spent of them.
//!
//! Making or revoking one advances the store's revision, on which a call's intent is conditional.

mod counts;
mod format_1;
mod set;
mod stored;

pub(crate) use counts::{Counts, Draw};
pub(crate) use set::MandateSet;
pub(crate) use stored::Mandates;
