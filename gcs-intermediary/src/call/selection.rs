//! Finding the routes that a name can mean, and choosing among them.

use std::sync::Arc;

use gcs_contract::{
    CapabilityContract, Effect, Error, ErrorKind, NetworkAccess, Reach, Result, RiskFlag, RouteId,
    RouteNote,
};

use super::choice::Choice;
use super::evidence::Evidence;
use super::gates::policy::Judged;
use super::gates::{arguments, mandate, plan, policy, route};
use super::state::Call;
use crate::approval::{ActiveSession, Lookup, StoredRequest};
use crate::catalog::{Route, Routes};

/// What routes are ranked by, in order, each as it is said of a route that loses by it.
const CRITERIA: [&str; 5] = [
    "is further away",
    "needs more privilege",
    "has a worse reputation",
    "is slower",
    "costs more",
];

/// A route's score in each of the criteria. Less is better.
type Rank = [u64; CRITERIA.len()];

/// A route on which the call would pass policy.
struct Passed {
    rank: Rank,
    judged: Judged,
}

/// A route on which the call would be refused.
struct Refused {
    route: RouteId,
    error: Error,
    evidence: Evidence,
}

/// The route that the call is to take, other than those that have `failed`.
pub(super) async fn choose(
    call: &Call,
    evidence: &mut Evidence,
    failed: &[RouteId],
    session: ActiveSession,
    resumed: Option<Arc<StoredRequest>>,
) -> Result<Choice> {
    let routes = find_routes(call, evidence).await?;
    let first = routes.usable.first().ok_or_else(no_route)?;
    let choice = Choice {
        route: first.clone(),
        revision: routes.revision,
        session,
        resumed,
        notes: Vec::new(),
        has_fallback: false,
    };

    if routes.usable.len() == 1 && routes.unusable.is_empty() {
        return Ok(choice);
    }
    Box::pin(choose_among(call, evidence, failed, &routes, choice)).await
}

async fn find_routes(call: &Call, evidence: &mut Evidence) -> Result<Arc<Routes>> {
    let router = &call.tenant.router;
    let name = &call.proposal.tool_name;
    let found = router.resolve(name).await;

    // The log should say what was refused, and not only that something was.
    if found.is_err()
        && let Some(meaning) = Box::pin(router.meaning_of(name)).await
    {
        evidence.claims.call.capability_id = Some(meaning.capability);
        evidence.claims.call.connector_id = meaning.connector;
    }
    found
}

/// The best of several routes on which the call would pass policy. The rest of the choice is as in
/// `base`.
async fn choose_among(
    call: &Call,
    evidence: &mut Evidence,
    failed: &[RouteId],
    routes: &Routes,
    base: Choice,
) -> Result<Choice> {
    let mut ranked: Vec<_> = routes.usable.iter().map(|route| (rank(route), route)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);

    let mut passed = Vec::new();
    let mut refused = Vec::new();
    for (rank, route) in ranked {
        let mut own_evidence = evidence.clone();
        let choice = Choice { route: route.clone(), ..base.clone() };
        match rehearse(call, &mut own_evidence, failed, choice).await {
            Ok(judged) => passed.push(Passed { rank, judged }),
            Err(error) => refused.push(Refused {
                route: route.contract.route(),
                error,
                evidence: own_evidence,
            }),
        }
    }

    if passed.is_empty() {
        // A route that could work later says more than one that never will.
        let telling =
            refused.into_iter().min_by_key(|refused| refused.error.retry_after().is_none());
        let telling = telling.ok_or_else(no_route)?;
        *evidence = telling.evidence;
        return Err(telling.error);
    }

    let (index, why) = match already_asked(call, &passed).await? {
        Some(index @ 1..) => (index, "a person was already asked about this route"),
        _ => (0, "it ranks first among the routes that can run"),
    };
    let best = passed.remove(index);

    let mut notes = vec![RouteNote::new(best.judged.contract().route(), true, why.into())];
    for other in &passed {
        notes.push(RouteNote::new(
            other.judged.contract().route(),
            false,
            why_not(&other.rank, &best.rank),
        ));
    }
    for Refused { route, error, .. } in refused {
        notes.push(RouteNote::new(route, false, error.to_string()));
    }
    for (route, error) in &routes.unusable {
        notes.push(RouteNote::new(route.clone(), false, error.to_string()));
    }
    Ok(Choice {
        route: best.judged.choice().route.clone(),
        notes,
        has_fallback: !passed.is_empty(),
        ..base
    })
}

/// Tries the gates up to policy, which change nothing. The chosen route passes them again on the
/// road.
pub(super) async fn rehearse(
    call: &Call,
    evidence: &mut Evidence,
    failed: &[RouteId],
    choice: Choice,
) -> Result<Judged> {
    evidence.name_contract(&choice.route.contract);
    if failed.contains(&choice.route.contract.route()) {
        return Err(Error::new(ErrorKind::Unavailable, "it failed in this call"));
    }
    choice.route.live.health.check_unpaused(&call.caller.user)?;

    let routed = route::check(call, evidence, choice)?;
    let validated = arguments::validate(call, evidence, routed).await?;
    let planned = plan::make(call, validated).await?;
    let fenced = mandate::check(call, evidence, planned).await?;
    policy::judge(call, evidence, fenced).await
}

/// If the best route needs a person, the best one that they were already asked about.
///
/// An answer covers only its own route, so choosing another would ask them again.
async fn already_asked(call: &Call, passed: &[Passed]) -> Result<Option<usize>> {
    if passed.first().is_none_or(|best| best.judged.decision().effect != Effect::Ask) {
        return Ok(None);
    }

    for (index, candidate) in passed.iter().enumerate() {
        let binding = candidate.judged.binding(call)?;
        if let Lookup::Open(_) = call.tenant.approvals.find(&binding).await? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn why_not(rank: &Rank, best: &Rank) -> String {
    let deciding = (0..CRITERIA.len()).find(|index| rank[*index] != best[*index]);
    match deciding {
        Some(index) if rank[index] > best[index] => format!("it {}", CRITERIA[index]),
        _ => "it is no better".into(),
    }
}

fn rank(route: &Route) -> Rank {
    let contract = &route.contract;
    let reputations = route.live.health.reputations();

    // These two count in coarse steps, so that noise does not decide and the next criterion gets
    // its turn.
    let score = 0.75 * reputations.connector.score() + 0.25 * reputations.provider.score();
    let distrust = ((1.0 - score) * 8.0) as u64;
    let observed_ms = reputations.connector.latency_ms().map(|ms| ms as u64);
    let latency_ms = observed_ms.or(contract.latency_ms).unwrap_or(0);
    let slowness = (latency_ms / 25 + 1).ilog2().into();

    let cost = contract.cost.as_ref().map_or(0, |cost| cost.micros);
    [distance(contract), privilege(contract), distrust, slowness, cost]
}

/// From 0, for a contract that uses no network, to 3 for one that reaches the internet.
fn distance(contract: &CapabilityContract) -> u64 {
    if contract.execution.network == NetworkAccess::Unrestricted {
        return 3;
    }

    let distances =
        contract.execution.destinations.iter().map(|destination| match destination.reach() {
            Reach::Loopback => 1,
            Reach::Private => 2,
            _ => 3,
        });
    distances.max().unwrap_or(0)
}

/// Running unconfined outweighs any number of risks, and one risk any number of rights.
fn privilege(contract: &CapabilityContract) -> u64 {
    let risks = RiskFlag::of(contract);
    let is_unconfined = risks.contains(&RiskFlag::Unconfined);
    let rights = contract.permissions.len()
        + contract.data_classes_read.len()
        + contract.data_classes_written.len();

    (u64::from(is_unconfined) << 48) | ((risks.len() as u64) << 32) | rights as u64
}

fn no_route() -> Error {
    Error::new(ErrorKind::Internal, "there is no route")
}
