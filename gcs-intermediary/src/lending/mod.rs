//! The handles through which a connector reaches the outside, and the checks behind them.

mod connection;
mod folder;
mod grant;
mod http;
mod lender;
mod loan;
mod permit;
mod plan_check;

pub use connection::Connection;
pub use folder::{Folder, FolderEntry};
pub use grant::Grant;
pub use http::{Http, HttpResponse};
pub(crate) use lender::Lender;
pub(crate) use loan::{CallTerms, Loan};
pub use permit::Permit;
pub(crate) use permit::ProgressSink;
pub(crate) use plan_check::check_plan;
