//! How many calls may wait for an answer, and how much of the store they may take.
//!
//! Each has a small ticket until it is answered, so that they can be counted without being read.

use gcs_contract::{Error, ErrorKind, Result, TenantId, canonical};
use serde::{Deserialize, Serialize};

use super::request::ApprovalRequest;
use crate::base::is_fair;
use crate::node::Node;
use crate::store::{Batch, Expect, keys, records};

#[derive(Serialize, Deserialize)]
pub(super) struct Ticket {
    user: String,
    bytes: usize,
    pub(super) expires_at_ms: u64,
}

#[derive(Default)]
struct Taken {
    calls: usize,
    bytes: usize,
}

/// Fails unless a further call of `user`, which takes so many `bytes`, may wait.
pub(super) async fn check_room(
    node: &Node,
    tenant: &TenantId,
    user: &str,
    bytes: usize,
) -> Result<()> {
    let mut own = Taken::default();
    let mut all = Taken::default();
    let now_ms = node.now_ms();

    for record in records::scan_all(node.store(), keys::waiting_tickets(tenant)).await? {
        let ticket = records::decode::<Ticket>(&record).map(|stored| stored.value);
        let Some(ticket) = ticket.ok().filter(|ticket| ticket.expires_at_ms > now_ms) else {
            continue;
        };
        for taken in
            [Some(&mut all), (ticket.user == user).then_some(&mut own)].into_iter().flatten()
        {
            taken.calls += 1;
            taken.bytes += ticket.bytes;
        }
    }

    let limits = &node.limits;
    let (setting, most) = if own.calls >= limits.max_waiting_calls_per_user {
        ("max_waiting_calls_per_user", limits.max_waiting_calls_per_user)
    } else if own.calls > 0 && own.bytes + bytes > limits.max_waiting_bytes_per_user {
        // Any call within the other limits can wait by itself.
        ("max_waiting_bytes_per_user", limits.max_waiting_bytes_per_user)
    } else if !is_fair(own.calls, 1, all.calls, limits.max_waiting_calls_per_tenant) {
        ("max_waiting_calls_per_tenant", limits.max_waiting_calls_per_tenant)
    } else if !is_fair(own.bytes, bytes, all.bytes, limits.max_waiting_bytes_per_tenant) {
        ("max_waiting_bytes_per_tenant", limits.max_waiting_bytes_per_tenant)
    } else {
        return Ok(());
    };

    let message = format!(
        "this call needs a person, and too much already waits for one; repeat it once that is answered (limits.{setting} is {most})"
    );
    Err(Error::new(ErrorKind::Overloaded, message))
}

/// Adds the ticket of `request`, which takes so many `bytes`, to `batch`.
pub(super) fn issue(
    tenant: &TenantId,
    request: &ApprovalRequest,
    bytes: usize,
    batch: &mut Batch,
) -> Result<()> {
    let ticket =
        Ticket { user: request.caller.user.clone(), bytes, expires_at_ms: request.expires_at_ms };
    batch.put(
        keys::waiting_ticket(tenant, &request.approval_id),
        Expect::Any,
        canonical::to_vec(&ticket)?,
    );
    Ok(())
}

pub(super) fn withdraw(tenant: &TenantId, request: &ApprovalRequest, batch: &mut Batch) {
    batch.delete(keys::waiting_ticket(tenant, &request.approval_id), Expect::Any);
}
