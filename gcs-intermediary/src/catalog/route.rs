//! The ways to approved contracts.

use std::sync::Arc;

use gcs_contract::{Error, RouteId};

use super::groups::GroupMember;
use crate::approval::ApprovedContract;
use crate::connections::LiveConnector;

/// One approved contract, with the connector that carries it out.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) contract: Arc<ApprovedContract>,
    pub(crate) live: Arc<LiveConnector>,
    /// How a group's arguments become this route's, if it was found through a group.
    pub(crate) member: Option<Arc<GroupMember>>,
    /// The version of the stored entry. While that is the same, the contract needs no new check.
    pub(super) entry_version: u64,
}

/// All that one name can mean, as the catalog was at `revision`.
pub(crate) struct Routes {
    pub(crate) revision: u64,
    /// At least one.
    pub(crate) usable: Vec<Route>,
    /// The equivalent routes that cannot run, each with the reason.
    pub(crate) unusable: Vec<(RouteId, Error)>,
}
