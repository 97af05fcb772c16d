//! Reading what a model asks for as a mandate's terms.

use std::collections::BTreeSet;

use gcs_contract::{
    ApprovalRule, ConnectorId, Error, ErrorKind, Flow, MandateTerms, Plan, Problems, Result,
    RiskFlag, SchemaValidator,
};
use gcs_policy::{Action, PolicyRequest};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::written::example_of;
use super::{allowance, flows};
use crate::approval::{ActiveSession, AskedMandate, holder_of};
use crate::base::contained;
use crate::call::gates::arguments::checked_shape;
use crate::call::gates::question::remark;
use crate::call::state::Call;
use crate::catalog::Route;
use crate::model::{DEFAULT_MINUTES, Tool};

/// What a model asks for, with what a person should know about it.
pub(super) struct Wish {
    pub(super) arguments: Value,
    pub(super) asked: AskedMandate,
    pub(super) risks: BTreeSet<RiskFlag>,
    pub(super) flows: Vec<Flow>,
    pub(super) unusual: Vec<String>,
}

#[derive(Deserialize)]
struct Arguments {
    purpose: String,
    allow: Vec<Item>,
    #[serde(default)]
    reads: Vec<String>,
    minutes: Option<u64>,
}

#[derive(Deserialize)]
struct Item {
    tool: String,
    calls: Option<u64>,
    #[serde(default)]
    arguments: Map<String, Value>,
}

pub(super) async fn read(call: &Call, tool: &Tool, session: &ActiveSession) -> Result<Wish> {
    let given = checked(call, tool)?;
    let arguments: Arguments = serde_json::from_value(given.clone()).map_err(refusal)?;

    let mut terms = MandateTerms::new(remark(&arguments.purpose));
    terms.holder = holder_of(&call.caller);
    terms.holder.session = Some(call.caller.session_and_run());

    let mut called = Vec::new();
    let mut risks = BTreeSet::new();
    let mut unusual = Vec::new();
    let mut still_asks = Vec::new();
    for item in arguments.allow {
        let route = route_of(call, &item.tool).await?;
        let (allowance, action) = allowance::for_route(&route, item.arguments)
            .map_err(|error| refusal(error.context(&item.tool)))?;

        if action > Action::Changes {
            unusual.push(format!(
                "Item {}, {}, {}.",
                called.len() + 1,
                route.contract.capability_id,
                action.as_str()
            ));
        }
        if always_asks(call, &route, &example_of(&allowance.arguments)).await {
            let id = &route.contract.capability_id;
            still_asks.push(format!(
                "A rule wants a person for such a call of {id}, so it still asks under the mandate."
            ));
        }
        risks.extend(RiskFlag::of(&route.contract).into_iter().chain(action.risk()));
        terms.allowances.push(allowance.at_most(item.calls.unwrap_or(1)));
        called.push(route);
    }

    let mut read = Vec::new();
    for name in &arguments.reads {
        let route = route_of(call, name).await?;
        if !route.contract.is_read() {
            return Err(refusal(format!("{name} is no read, so it belongs in allow")));
        }
        read.push(route);
    }

    let flows = flows::add(call, session, &called, &read, &mut terms).await?;
    terms.check().map_err(refusal)?;

    let earlier = terms.flows.iter().flatten().flat_map(|flow| &flow.read_before);
    let earlier: Vec<_> =
        earlier.map(ConnectorId::as_str).collect::<BTreeSet<_>>().into_iter().collect();
    if !earlier.is_empty() {
        let names = earlier.join(", ");
        unusual.push(format!("Private data that was read before, from {names}, could go along, though the task does not need it."));
    }
    if session.labels().flagged {
        unusual.insert(0, "This session has read text that may be steering the model.".into());
    }
    unusual.extend(still_asks.iter().cloned());

    let minutes = arguments.minutes.unwrap_or(DEFAULT_MINUTES);
    let asked = AskedMandate { terms, minutes, still_asks };
    Ok(Wish { arguments: given, asked, risks, flows, unusual })
}

/// Whether no mandate would answer for a call like `example`. That only informs, so a policy that
/// cannot tell from an example counts as a no.
async fn always_asks(call: &Call, route: &Route, example: &Value) -> bool {
    let contract = &route.contract;
    let plan = Plan::exact([]);
    let mut request = PolicyRequest::new(&call.caller, contract, example, &plan);
    request.review_state = contract.review().state;
    request.trust_class = route.live.record().trust_class;

    let decided =
        contained("the policy", async { call.tenant.policy.decide(&request).await }).await;
    let rule = if contract.is_read() { contract.approval.read } else { contract.approval.mutation };
    rule == ApprovalRule::Required
        || decided.is_ok_and(|decision| decision.insists || !decision.approvers.is_empty())
}

fn checked(call: &Call, tool: &Tool) -> Result<Value> {
    let schema = &tool.contract().input_schema;
    let validator = SchemaValidator::compile(schema)?;
    let arguments = checked_shape(&call.arguments, schema, call.limits())?;

    let problems = Problems::from(validator.problems(&arguments));
    if !problems.is_empty() {
        return Err(refusal(problems));
    }
    Ok(arguments)
}

async fn route_of(call: &Call, name: &str) -> Result<Route> {
    let routes = call.tenant.router.resolve(name).await?;
    let offered =
        routes.usable.iter().find(|route| call.tenant.policy.offers(&call.caller, &route.contract));

    offered.cloned().ok_or_else(|| {
        Error::new(
            ErrorKind::PolicyDenied,
            format!("policy lets this caller make no call of {name}"),
        )
    })
}

fn refusal(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArguments, format!("nobody was asked for the mandate: {why}"))
}
