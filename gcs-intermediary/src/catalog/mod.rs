//! The catalog: what connectors propose, what people decided about it, and what may therefore run.
//!
//! `Catalog` reads and writes the stored records. Each thing that is done to them has a file here.
//! `Router` and `ToolList` are the two caches that calls and models are served from.

mod advancing;
pub(crate) mod bans;
pub(crate) mod correction;
mod entry;
mod entry_keys;
mod groups;
pub(crate) mod listing;
pub(crate) mod lock;
mod name_lookup;
mod names;
mod offerable;
mod reconcile;
pub(crate) mod refresh;
pub(crate) mod removal;
pub(crate) mod review;
mod reviewer;
mod route;
mod route_loading;
mod router;
pub(crate) mod screening;
pub(crate) mod status;
mod stored;
mod stored_entry;
pub(crate) mod suggestions;
mod tool_list;
pub(crate) mod upgrade;

pub use bans::RevocationTarget;
pub use correction::{Assistant, SuggestRequest};
pub use entry::{CatalogEntry, ContractVersion};
pub(crate) use entry_keys::EntryKeys;
pub use groups::{Group, GroupMember};
pub use listing::Listing;
pub use lock::LockCheck;
pub use reviewer::Reviewer;
pub(crate) use route::{Route, Routes};
pub(crate) use router::Router;
pub use screening::Inspection;
pub use status::{ConnectorStatus, Trial};
pub(crate) use stored::Catalog;
pub(crate) use tool_list::ToolList;
