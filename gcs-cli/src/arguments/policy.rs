//! The options of rules, mandates, answers and sessions.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use gcs_capability::host::parse_duration;
use gcs_capability::{ConnectorId, MandateId, ModelLocation, Pattern};

#[derive(Subcommand)]
pub(crate) enum Policy {
    /// Validate the home's rules, or the given files
    Check {
        /// Cedar files [default: policy/*.cedar in the home]
        files: Vec<PathBuf>,
    },
    /// Say what would become of a call, and why
    Explain {
        /// A capability id, optionally with @connector
        id: String,
        /// The arguments: a JSON object, @FILE, or - for standard input
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
        /// As this user [default: you]
        #[arg(long)]
        user: Option<String>,
        /// With this role; can be repeated
        #[arg(long)]
        role: Vec<String>,
        /// In this session [default: a new one]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// For a model that is local, on a private_node, or remote
        #[arg(long, value_name = "WHERE", default_value = "local")]
        model: ModelLocation,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub(crate) struct Grant {
    #[command(subcommand)]
    pub(crate) action: Option<GrantAction>,
    /// The approved contracts that may run unasked; with --to, the only ones that may carry the data
    #[arg(required_unless_present = "to")]
    pub(crate) pattern: Option<Pattern>,
    /// Instead, let private data go to this origin, to connector:NAME, or to the model
    #[arg(long, value_name = "DESTINATION")]
    pub(crate) to: Option<String>,
    /// Only data from this connector
    #[arg(long, value_name = "NAME", requires = "to")]
    pub(crate) from: Option<ConnectorId>,
    /// Only for reads
    #[arg(long)]
    pub(crate) reads_only: bool,
    /// Only with these arguments, as a JSON object; others may be anything
    #[arg(long, value_name = "JSON")]
    pub(crate) args: Option<String>,
    /// Only for this long, such as 30m, 8h or 7d
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    pub(crate) time: Option<Duration>,
    /// Only in this session
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// For this user [default: you]
    #[arg(long)]
    pub(crate) user: Option<String>,
    /// For all users
    #[arg(long, conflicts_with = "user")]
    pub(crate) everyone: bool,
}

#[derive(Subcommand)]
pub(crate) enum GrantAction {
    /// List the grants, and all other mandates
    List(super::Paging),
    /// End a grant, from the next call on
    Revoke {
        /// Its id
        id: MandateId,
    },
}

#[derive(Subcommand)]
pub(crate) enum Mandate {
    /// Sign the mandate in a file, so that calls within it run unasked
    Create {
        /// Its terms, in TOML
        file: PathBuf,
        /// Do not sign it: it only stops the calls that carry it and lie outside
        #[arg(long)]
        fence: bool,
    },
    /// List the mandates that stand, with what each has spent
    List(super::Paging),
    /// Show all of one mandate's limits
    Show {
        /// Its id
        id: MandateId,
    },
    /// End a mandate and those derived from it, from the next call on
    Revoke {
        /// Its id
        id: MandateId,
    },
}

/// Whose private data a provider may receive.
#[derive(Args)]
pub(crate) struct Recipient {
    /// Let its provider receive your private data unasked: all, or that of these connectors
    #[arg(long, global = true, value_name = "all|NAMES", value_delimiter = ',')]
    pub(crate) may_receive: Vec<ConnectorId>,
}

/// What a person takes away from a mandate that a model asks for.
#[derive(Args)]
pub(crate) struct AnswerNarrowing {
    /// Of a mandate that is asked for, leave out these items
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    pub(crate) without: Vec<usize>,
    /// Of a mandate that is asked for, allow at most this many calls of each kind
    #[arg(long, value_name = "N")]
    pub(crate) calls: Option<u64>,
}

/// How long an answer stands.
#[derive(Args)]
#[command(group(clap::ArgGroup::new("lasts").args(["session", "time", "always"])))]
pub(crate) struct AnswerDuration {
    /// The choice with this number, as `show` lists them
    #[arg(long, value_name = "N", conflicts_with = "lasts")]
    pub(crate) choice: Option<usize>,
    /// Also calls like it, for the rest of the caller's session
    #[arg(long)]
    pub(crate) session: bool,
    /// Also calls like it, for this long, such as 30m, 8h or 7d
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    pub(crate) time: Option<Duration>,
    /// Also calls like it, from now on
    #[arg(long)]
    pub(crate) always: bool,
    /// But only with the same arguments
    #[arg(long, requires = "lasts")]
    pub(crate) pin: bool,
    /// And let data from any source go to this call's destination, even an open one or the model
    #[arg(long, requires = "lasts")]
    pub(crate) any_source: bool,
}

#[derive(Subcommand)]
pub(crate) enum Session {
    /// List the sessions that hold private data or have read flagged text
    List(super::Paging),
    /// Show what one holds
    Show {
        /// The session
        id: String,
    },
    /// List the providers that were given private data, whose results therefore count as private
    Providers,
    /// Start afresh: clear a session's labels, once its model has forgotten what it read
    Reset {
        /// The session [default: that of `gcs serve`]
        id: Option<String>,
        /// Whose, if several users have one of that name
        #[arg(long)]
        user: Option<String>,
        /// In place of a session, a provider that no longer holds private data
        #[arg(long, conflicts_with_all = ["id", "user"])]
        provider: Option<String>,
    },
}
