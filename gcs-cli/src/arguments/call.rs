//! Making a call, and answering those that wait.

use clap::{Args, Subcommand};
use gcs_capability::{ApprovalId, MandateId};

use super::paging::Paging;
use super::policy::{AnswerDuration, AnswerNarrowing};

#[derive(Args)]
pub(crate) struct Call {
    /// A capability id, optionally with @connector
    #[arg(required_unless_present = "resume")]
    pub(crate) id: Option<String>,
    /// The arguments: a JSON object, @FILE, or - for standard input
    #[arg(long, value_name = "JSON")]
    pub(crate) args: Option<String>,
    /// Show what would be done, and do nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Approve this call, if it needs approval
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// The session that the call belongs to [default: a new one]
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// Where whoever reads the result runs: local, private_node or remote
    #[arg(long, value_name = "WHERE", default_value = "local")]
    pub(crate) model: gcs_capability::ModelLocation,
    /// Why the call is made, for whoever approves it
    #[arg(long, value_name = "TEXT")]
    pub(crate) reason: Option<String>,
    /// Deny the call if it lies outside this mandate
    #[arg(long, value_name = "ID")]
    pub(crate) mandate: Option<MandateId>,
    /// Run the stored plan of a call that waited
    #[arg(long, value_name = "APPROVAL", conflicts_with_all = ["id", "args", "reason"])]
    pub(crate) resume: Option<ApprovalId>,
}

#[derive(Subcommand)]
pub(crate) enum Approvals {
    /// List the calls that wait, the oldest first; the table has 100 unless --limit says otherwise
    List(Paging),
    /// Show one call, with its exact plan and the ways to allow it
    Show {
        /// The approval's id
        id: ApprovalId,
    },
    /// Let calls run when they are repeated or resumed
    Allow {
        /// The approvals' ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ApprovalId>,
        #[command(flatten)]
        duration: AnswerDuration,
        #[command(flatten)]
        narrowing: AnswerNarrowing,
    },
    /// Refuse calls
    Deny {
        /// The approvals' ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ApprovalId>,
    },
}
