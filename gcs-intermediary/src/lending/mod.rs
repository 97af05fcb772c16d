//! The handles through which a connector reaches the outside, and the checks behind them.

mod asides;
pub(crate) mod broker;
mod connection;
mod deadline;
mod documents;
mod folder;
mod grant;
mod http;
mod http_handle;
mod lender;
mod lent_file;
mod loan;
mod permit;
mod plan_check;
#[cfg(feature = "process")]
mod process;
mod replacing;
#[cfg(feature = "sockets")]
mod socket;
pub(crate) mod stamps;

pub(crate) use asides::{Aside, Asides, Delivered};
pub use connection::Connection;
pub(crate) use deadline::Deadline;
pub use folder::{Folder, FolderEntry};
pub use grant::Grant;
pub use http::HttpResponse;
pub use http_handle::Http;
pub(crate) use lender::Lender;
pub use lent_file::LentFile;
pub(crate) use loan::{CallTerms, Loan};
pub use permit::Permit;
pub(crate) use plan_check::check_plan;
#[cfg(feature = "process")]
pub use process::{Child, ChildControl, CommandOutput};
#[cfg(feature = "sockets")]
pub use socket::{Socket, Sockets};
