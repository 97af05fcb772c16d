//! The registry: which connectors there are, what they propose, and what people decided.

mod amending;
mod attachment;
mod checkup;
mod discovery;
mod entry;
mod groups;
mod line;
mod listing;
mod names;
mod offering;
mod registry;
mod reputation;
mod review;
mod routing;
mod screening;
mod shelf;
mod traffic;
mod vitals;
mod watch;
mod withdrawal;

pub(crate) use amending::Amender;
pub use amending::{Assistant, SuggestRequest};
pub(crate) use attachment::Attachment;
pub use checkup::{ConnectorStatus, LockCheck, Trial};
pub use entry::{CatalogEntry, ContractVersion};
pub use groups::{Group, GroupMember};
pub(crate) use line::Line;
pub use listing::Listing;
pub(crate) use registry::{Registry, Route, Routes};
pub use reputation::Reputation;
pub use review::Reviewer;
pub(crate) use review::Verdict;
pub use screening::Inspection;
pub(crate) use traffic::Seat;
pub(crate) use vitals::Observation;
pub use withdrawal::Supplier;
