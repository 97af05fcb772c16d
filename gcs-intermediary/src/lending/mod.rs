//! The handles through which a connector reaches the outside, and the checks behind them.

mod connection;
mod deadline;
pub(crate) mod documents;
mod folder;
mod grant;
mod http;
mod lender;
mod loan;
mod permit;
mod plan_check;
#[cfg(feature = "process")]
mod process;
mod replacing;
#[cfg(feature = "sockets")]
mod socket;

pub use connection::Connection;
pub(crate) use deadline::Deadline;
pub use folder::{Folder, FolderEntry};
pub use grant::Grant;
pub use http::{Http, HttpResponse};
pub(crate) use lender::Lender;
pub(crate) use loan::{CallTerms, Loan};
pub use permit::Permit;
pub(crate) use plan_check::check_plan;
#[cfg(feature = "process")]
pub use process::{Child, ChildControl, Finished};
#[cfg(feature = "sockets")]
pub use socket::{Socket, Sockets};
