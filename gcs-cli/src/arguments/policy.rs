//! The options of rules, grants and sessions.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use gcs_capability::{ConnectorId, ModelLocation, Pattern};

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
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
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
    /// List the grants that stand
    List,
    /// End a grant, from the next call on
    Revoke {
        /// Its id
        id: String,
    },
}

/// How long an answer stands.
#[derive(Args)]
#[command(group(clap::ArgGroup::new("lasts").args(["session", "time", "always"])))]
pub(crate) struct AnswerDuration {
    /// Also for the rest of the caller's session
    #[arg(long)]
    pub(crate) session: bool,
    /// Also for this long, such as 30m, 8h or 7d
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    pub(crate) time: Option<Duration>,
    /// Also from now on
    #[arg(long)]
    pub(crate) always: bool,
    /// But only with the same arguments
    #[arg(long, requires = "lasts")]
    pub(crate) pin: bool,
    /// And let data from any source go to this call's destination
    #[arg(long, requires = "lasts")]
    pub(crate) any_source: bool,
}

#[derive(Subcommand)]
pub(crate) enum Session {
    /// List the sessions that hold private data or have read flagged text
    List,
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

fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text
        .parse::<jiff::Span>()
        .ok()
        .and_then(|it| it.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    span.and_then(|it| it.try_into().ok())
        .filter(|it: &Duration| !it.is_zero())
        .ok_or("write a time such as 30s, 15m, 8h or 7d")
}
