//! Opening a route's connection for a call.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};
use tokio::time::Instant;

use super::state::Call;
use crate::base::Health;
use crate::catalog::{Route, refresh};
use crate::connections::{ConnectionSlot, Observation};

/// Opens the connection, and checks what its provider offers now.
pub(super) async fn connect(call: &Call, route: &Route, slot: &Arc<ConnectionSlot>) -> Result<()> {
    let live = &route.live;
    let deadline = Instant::now() + call.time_limit(&route.contract).duration();

    live.health.note_trying(&call.caller.user);
    let Err(error) = call.unless_cancelled(make_ready(call, route, slot, deadline)).await else {
        live.health.note_connected(&call.caller.user);
        return Ok(());
    };

    // Neither of these says anything about the provider.
    if !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::AuthorizationNeeded) {
        live.health.observe(&call.caller.user, failure_to_connect(route));
        live.set_health(Health::Unreachable, || Some(error.to_string()));
    }

    // What follows the first line is the provider's own output, which is for an administrator.
    let summary = error.message().lines().next().unwrap_or_default().to_owned();
    let error = error.with_message(summary).context(format!("cannot connect to {}", live.id()));
    Err(live.shared_loan().sanitizer().error(error))
}

/// Gives up on a provider that hangs up as soon as it is connected, and tells its administrator
/// why.
pub(super) fn give_up(call: &Call, route: &Route, slot: &ConnectionSlot) -> Error {
    let live = &route.live;
    let message = format!("the connection to {} was lost as soon as it was made", live.id());

    live.health.observe(&call.caller.user, failure_to_connect(route));
    live.set_health(Health::Unreachable, || slot.close_reason().or(Some(message.clone())));
    Error::new(ErrorKind::Unavailable, message)
}

/// A user's own connection may fail for that user's own reasons.
fn failure_to_connect(route: &Route) -> Observation {
    if route.live.record().per_user { Observation::Failed(None) } else { Observation::Unreached }
}

/// Opens the connection again if need be, for another try at a call that has passed the gates.
///
/// Fails if the approval that the call passed them with no longer holds.
pub(super) async fn before_retry(
    call: &Call,
    route: &Route,
    slot: &Arc<ConnectionSlot>,
    deadline: Instant,
) -> Result<()> {
    make_ready(call, route, slot, deadline).await?;

    let current = call.tenant.router.resolve(&route.contract.route().to_string()).await?;
    let approved = &route.contract.review().item;
    if !current.usable.iter().any(|current| current.contract.review().item == *approved) {
        return Err(Error::new(ErrorKind::NotApproved, "the contract changed"));
    }
    Ok(())
}

async fn make_ready(
    call: &Call,
    route: &Route,
    slot: &Arc<ConnectionSlot>,
    deadline: Instant,
) -> Result<()> {
    let connecting = refresh::make_ready(&call.tenant.catalog, &route.live, slot);
    match tokio::time::timeout_at(deadline, connecting).await {
        Ok(connected) => connected,
        Err(_) => Err(call.time_limit(&route.contract).exceeded()),
    }
}
