//! Deciding on contracts.

use clap::Args;
use gcs_capability::contract::ProviderId;
use gcs_capability::{ConnectorId, OperationClass, Pattern};

use super::policy::Recipient;

#[derive(Args, Default)]
pub(crate) struct Review {
    /// Only these
    pub(crate) pattern: Option<Pattern>,
    /// Group them by area and class, as is done without `--json` when many wait
    #[arg(long, conflicts_with_all = ["list", "group"])]
    pub(crate) groups: bool,
    /// List each contract, however many wait
    #[arg(long, conflicts_with = "group")]
    pub(crate) list: bool,
    /// List the contracts of one group
    #[arg(long, value_name = "NAME", conflicts_with_all = ["assist", "undo_assist"])]
    pub(crate) group: Option<String>,
    /// First let the model under `[assistant]` in gcs.toml propose better terms for new contracts
    #[arg(long)]
    pub(crate) assist: bool,
    /// First drop what that model proposed
    #[arg(long, conflicts_with = "assist")]
    pub(crate) undo_assist: bool,
}

#[derive(Args)]
pub(crate) struct Approve {
    /// Which contracts; with `--group`, the pattern that `review` was given
    #[arg(required_unless_present = "group")]
    pub(crate) pattern: Option<Pattern>,
    /// One of the groups that `review` showed, with its `--hash`
    #[arg(long, value_name = "NAME", requires = "hash", conflicts_with_all = ["reads_only", "class"])]
    pub(crate) group: Option<String>,
    /// Leave out those that change something
    #[arg(long, conflicts_with = "class")]
    pub(crate) reads_only: bool,
    /// Correct their class first: read, write, delete or execute
    #[arg(long = "as", value_name = "CLASS")]
    pub(crate) class: Option<OperationClass>,
    /// Only if the hash that `review` showed starts with this; it covers folders and limits too
    #[arg(long)]
    pub(crate) hash: Option<String>,
    #[command(flatten)]
    pub(crate) recipient: Recipient,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("what").required(true).args(["pattern", "connector", "provider"])))]
pub(crate) struct Revoke {
    /// Which contracts
    pub(crate) pattern: Option<Pattern>,
    /// All that this connector offers, now or later
    #[arg(long, value_name = "NAME")]
    pub(crate) connector: Option<ConnectorId>,
    /// All that this provider offers, now or later
    #[arg(long, value_name = "ID")]
    pub(crate) provider: Option<ProviderId>,
    /// Let its later operations be proposed again; what was revoked stays so
    #[arg(long, conflicts_with = "pattern")]
    pub(crate) lift: bool,
}
