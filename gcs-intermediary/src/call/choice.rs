//! Choosing among equivalent routes, and moving on from one that failed.

use gcs_contract::{
    AttestationClaims, CallSubject, Effect, Error, ErrorKind, NetworkAccess, Reach, Result,
    RiskFlag, RouteNote,
};

use super::ending::Ending;
use super::journey::{Journey, Planned};
use crate::approval_desk::Slot;
use crate::catalog::{Route, Routes};
use crate::services::random_hex;

/// What routes are ranked by, in order. Less is better.
const CRITERIA: [&str; 5] = [
    "is further away",
    "needs more privilege",
    "has a worse reputation",
    "is slower",
    "costs more",
];

type Rank = [u64; CRITERIA.len()];

/// Reputation and latency count in coarse steps, so that noise does not decide, and the next
/// criterion gets its turn.
fn rank(route: &Route) -> Rank {
    let (contract, [own, provider]) = (&route.contract, route.attachment.vitals.reputations());
    let execution = &contract.execution;
    let furthest = execution.destinations.iter().map(|to| match to.reach() {
        Reach::Loopback => 1,
        Reach::Private => 2,
        _ => 3,
    });
    let distance = if execution.network == NetworkAccess::Unrestricted {
        3
    } else {
        furthest.max().unwrap_or(0)
    };
    let flags = RiskFlag::of(contract);
    let rights = contract.permissions.len()
        + contract.data_classes_read.len()
        + contract.data_classes_written.len();
    let privilege = u64::from(flags.contains(&RiskFlag::Unconfined)) << 48
        | (flags.len() as u64) << 32
        | rights as u64;
    let score = 0.75 * own.score() + 0.25 * provider.score();
    let latency_ms = own.latency_ms().map(|ms| ms as u64).or(contract.latency_ms).unwrap_or(0);
    let cost = contract.cost.as_ref().map_or(0, |cost| cost.micros);
    [distance, privilege, ((1.0 - score) * 8.0) as u64, (latency_ms / 25 + 1).ilog2().into(), cost]
}

impl Journey {
    /// The best route that passes every gate. If it needs a person, and they were already asked
    /// about another, it is that one: an answer covers only its own route.
    pub(super) async fn choose(&mut self, routes: &Routes) -> Result<Planned> {
        let mut ranked: Vec<_> = routes.usable.iter().map(|route| (rank(route), route)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let (mut passed, mut refused) = (Vec::new(), Vec::new());
        for (rank, route) in ranked {
            let name = route.contract.route();
            let assessed = match route.attachment.vitals.check() {
                _ if self.failed_routes.contains(&name) => {
                    Err(Error::new(ErrorKind::Unavailable, "it failed in this call"))
                }
                Ok(()) => self.assess(route, routes.revision, None).await,
                Err(error) => Err(error),
            };
            match assessed {
                Ok(planned) => passed.push((rank, planned, self.claims.clone())),
                Err(error) => refused.push((name, error, self.claims.clone(), self.dry_run.take())),
            }
        }
        if passed.is_empty() {
            // A route that could work later says more than one that never will.
            let telling =
                refused.into_iter().min_by_key(|(_, error, ..)| error.retry_after().is_none());
            let (_, error, claims, dry_run) =
                telling.ok_or_else(|| Error::new(ErrorKind::Internal, "there is no route"))?;
            (self.claims, self.dry_run) = (claims, dry_run);
            return Err(error);
        }
        let (mut at, mut why) = (0, "it ranks first among the routes that can run");
        if passed[0].1.effect() == Effect::Ask {
            for (index, (_, planned, _)) in passed.iter().enumerate().rev() {
                if let Slot::Open(_) =
                    self.tenant.approvals.find(&self.binding_of(planned)?).await?
                {
                    (at, why) = (index, "a person was already asked about this route");
                }
            }
        }
        let (best, mut planned, claims) = passed.remove(at);
        planned.routing.push(RouteNote::new(planned.route.contract.route(), true, why.into()));
        for (rank, other, _) in &passed {
            let criterion = (0..CRITERIA.len())
                .find(|at| rank[*at] != best[*at])
                .filter(|at| rank[*at] > best[*at]);
            let reason = format!("it {}", criterion.map_or("is no better", |at| CRITERIA[at]));
            planned.routing.push(RouteNote::new(other.route.contract.route(), false, reason));
        }
        let filtered = refused
            .into_iter()
            .map(|(route, error, ..)| (route, error))
            .chain(routes.unusable.iter().cloned());
        planned
            .routing
            .extend(filtered.map(|(route, error)| RouteNote::new(route, false, error.to_string())));
        (planned.has_fallback, self.claims, self.dry_run) = (!passed.is_empty(), claims, None);
        Ok(planned)
    }

    /// Attests how `route` failed, and starts afresh for another. Fails if that cannot be recorded.
    pub(super) async fn leave(&mut self, route: String, ending: Ending) -> Result<()> {
        let sync = self.conclude(ending).sync;
        self.tenant.journal.attest(&self.claims, sync, self.is_underway).await?;
        self.seat = None;
        self.is_underway = false;
        let call = &self.claims.call;
        let subject =
            CallSubject::new(random_hex::<16>()?, call.tool_call_id.clone(), call.caller.clone());
        self.claims = AttestationClaims::new(subject, self.claims.policy_hash);
        self.failed_routes.push(route);
        Ok(())
    }
}
