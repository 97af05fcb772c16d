//! The options of `undo`.

use clap::Args;
use gcs_capability::MandateId;

use super::paging::Paging;

#[derive(Args)]
pub(crate) struct Undo {
    /// The call whose change to undo, by the start of its id [default: list the changes]
    #[arg(group = "which")]
    pub(crate) call: Option<String>,
    /// Undo the latest listed change; fails if a program or an MCP server may have changed files since
    #[arg(long, group = "which")]
    pub(crate) last: bool,
    /// Undo all that was changed under this mandate
    #[arg(long, value_name = "ID", group = "which")]
    pub(crate) mandate: Option<MandateId>,
    #[command(flatten)]
    pub(crate) paging: Paging,
}
