//! The registry: which connectors there are, what they propose, and what people decided.

mod attachment;
mod discovery;
mod entry;
mod listing;
mod registry;
mod review;
mod routing;
mod screening;

pub(crate) use attachment::Attachment;
pub use discovery::DiscoveryReport;
pub use entry::CatalogEntry;
pub use listing::Listing;
pub(crate) use registry::{Registry, Route};
pub use review::Reviewer;
pub use screening::Inspection;
