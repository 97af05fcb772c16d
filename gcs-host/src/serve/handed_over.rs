//! Carrying a call that has left the shortcut through `rmcp`, as an extension of its request.

use std::sync::Arc;

use http::request::Parts;
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::parking::RunningCall;

/// A call that is running already when `rmcp` gets its request.
#[derive(Clone)]
pub(super) struct HandedOver(Arc<Mutex<Option<RunningCall>>>);

impl HandedOver {
    pub(super) fn new(call: RunningCall) -> Self {
        Self(Arc::new(Mutex::new(Some(call))))
    }

    pub(super) fn take_from(context: &RequestContext<RoleServer>) -> Option<RunningCall> {
        let in_head = || context.extensions.get::<Parts>()?.extensions.get::<Self>();
        context.extensions.get::<Self>().or_else(in_head)?.0.lock().take()
    }
}
