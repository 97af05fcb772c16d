//! What a call sets out on the road with.

use std::sync::Arc;

use gcs_contract::RouteNote;

use crate::approval::{ActiveSession, StoredRequest};
use crate::catalog::Route;

/// One route for a call, with what the store said when it was chosen. No gate has seen it yet.
#[derive(Clone)]
pub(super) struct Choice {
    pub(super) route: Route,
    /// The store's revision when the route was found.
    pub(super) revision: u64,
    /// What the caller's session has read.
    pub(super) session: ActiveSession,
    /// The stored request, for a call that is resumed by its id.
    pub(super) resumed: Option<Arc<StoredRequest>>,
    /// Why this route, if there were several.
    pub(super) notes: Vec<RouteNote>,
    /// Whether another route could take over.
    pub(super) has_fallback: bool,
}
