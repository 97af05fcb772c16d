//! The options of `audit`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use gcs_capability::{ApprovalId, CallStatus, MandateId, Pattern};

use crate::format::period;

#[derive(Subcommand)]
pub(crate) enum Audit {
    /// List the latest records, or all that match as JSON Lines or CSV
    List(Box<AuditList>),
    /// Check every signature and link, and name the first record that is wrong
    Verify {
        /// An export to verify instead of this home's log
        export: Option<PathBuf>,
        /// The public key that signed the export, or a file of them; can be repeated [default: this home's]
        #[arg(long, requires = "export")]
        key: Vec<String>,
        /// A checkpoint that was kept elsewhere, which reveals a cut tail
        #[arg(long, value_name = "FILE")]
        checkpoint: Option<PathBuf>,
    },
    /// Write the log as JSON Lines, which verify with the public key alone
    Export {
        /// Write to this file instead of stdout
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print a signed checkpoint of the log, to keep somewhere else
    Checkpoint,
    /// Move old records to a file; the log still verifies without them
    Archive {
        /// A new file
        output: PathBuf,
        /// Only those older than this many days
        #[arg(long, value_name = "DAYS", default_value_t = 90)]
        older_than: u32,
    },
    /// Print this home's public key
    Key {
        /// Also its earlier ones, and those of the nodes that it trusts
        #[arg(long)]
        all: bool,
    },
}

#[derive(Args)]
pub(crate) struct AuditList {
    /// How many, counted from the latest [default: 100, or with --format all]
    #[arg(long, short = 'n')]
    pub(crate) limit: Option<usize>,
    /// Only what this user called or decided
    #[arg(long)]
    pub(crate) user: Option<String>,
    /// Only calls of these capabilities
    #[arg(long, value_name = "PATTERN")]
    pub(crate) capability: Option<Pattern>,
    /// Only calls that are completed, planned, failed, denied or approval_pending
    #[arg(long)]
    pub(crate) outcome: Option<CallStatus>,
    /// Only what was done under this mandate, or one derived from it
    #[arg(long, value_name = "ID")]
    pub(crate) mandate: Option<MandateId>,
    /// Only the calls of this session, and the answers to them
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// Only this waiting call: its answers, and each time that it was made
    #[arg(long, value_name = "ID")]
    pub(crate) approval: Option<ApprovalId>,
    /// Only from this time on: 2h for two hours ago, 2026-03-31, or 2026-03-31T14:00Z
    #[arg(long, value_name = "TIME", value_parser = period::start)]
    pub(crate) since: Option<u64>,
    /// Only up to this time; a date means all of that day
    #[arg(long, value_name = "TIME", value_parser = period::end, conflicts_with = "follow")]
    pub(crate) until: Option<u64>,
    /// Go on printing new records as they come
    #[arg(long, short)]
    pub(crate) follow: bool,
    /// Write one record a line, oldest first
    #[arg(long)]
    pub(crate) format: Option<LineFormat>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LineFormat {
    /// The whole record, as JSON
    Jsonl,
    /// For a spreadsheet, in which no cell is a formula
    Csv,
}
