//! The registry: which connectors there are, what they propose, and what people decided.

mod attachment;
mod discovery;
mod entry;
mod line;
mod listing;
mod names;
mod offering;
mod registry;
mod review;
mod routing;
mod screening;
mod watch;

pub(crate) use attachment::Attachment;
pub use discovery::DiscoveryReport;
pub use entry::CatalogEntry;
pub(crate) use line::Line;
pub use listing::Listing;
pub(crate) use registry::{Registry, Route};
pub use review::Reviewer;
pub use screening::Inspection;
