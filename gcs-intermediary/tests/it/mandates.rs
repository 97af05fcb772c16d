//! Fences, derived mandates and planners.

use std::sync::Arc;

use futures::future::join_all;
use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

const OUTSIDE: &str = "denied: outside_mandate";

fn allowing(allowance: Allowance) -> MandateTerms {
    MandateTerms::new("A test").allow(allowance)
}

fn anything() -> Allowance {
    Allowance::new(Pattern::all())
}

fn payments(most: u32) -> Allowance {
    Allowance::new("bank.pay".parse().unwrap()).with("amount", Bound::between(0, most))
}

async fn pay(lab: &Lab, caller: &Caller, amount: u32) -> String {
    ending(&lab.call_as(caller, "bank.pay", json!({ "amount": amount })).await)
}

#[tokio::test]
async fn a_fence_denies_what_lies_outside_whatever_else_allows_it_and_consents_to_nothing() {
    let lab = office().await;
    let fence = lab.tools.derive_mandate(&agent(), allowing(payments(5))).await.unwrap();
    let fenced = agent().under(fence.mandate_id.clone());
    assert_eq!(pay(&lab, &fenced, 5).await, "approval_pending");

    lab.grant("*").await;
    assert_eq!(pay(&lab, &fenced, 5).await, "completed");
    assert_eq!(ending(&lab.call_as(&fenced, "notes.read", json!({})).await), OUTSIDE);
    let refused = lab.call_as(&fenced, "bank.pay", json!({ "amount": 6 })).await;
    assert!(message(&refused).ends_with("amount must be from 0 to 5"), "{refused:?}");
    assert_eq!(
        refused.attestation.unwrap().call.mandate_ids,
        std::slice::from_ref(&fence.mandate_id)
    );

    let offered = lab.tools.tools(&fenced).await.unwrap();
    assert_eq!(offered.iter().map(Tool::name).collect::<Vec<_>>(), ["bank_pay"]);
    assert_eq!(pay(&lab, &Caller::new("other").under(fence.mandate_id), 1).await, OUTSIDE);
    assert_eq!(pay(&lab, &agent().under("unknown".parse().unwrap()), 1).await, OUTSIDE);
}

#[tokio::test]
async fn bounds_are_on_the_arguments_after_they_are_repaired() {
    let schema = json!({ "type": "object", "properties": { "ids": { "type": "array" } } });
    let lab = Scripted::write().with(|lab| lab.contract.input_schema = schema).approved().await;
    lab.sign(allowing(anything().with("ids", Bound::one_of([1, 2])))).await;

    assert_eq!(lab.ending_of(ID, json!({ "ids": "[2, 1.0]" })).await, "completed");
    assert_eq!(lab.ending_of(ID, json!({ "ids": "[2, 3]" })).await, "approval_pending");
}

#[tokio::test]
async fn a_resumed_call_stays_inside_the_fence_of_whoever_asked() {
    let lab = office().await;
    let fence = lab.tools.derive_mandate(&agent(), allowing(payments(5))).await.unwrap();
    let pending = lab
        .call_as(&agent().under(fence.mandate_id.clone()), "bank.pay", json!({ "amount": 1 }))
        .await;
    let id = pending.approval_id.unwrap();
    lab.admin.answer(&id, &Answer::allow("owner")).await.unwrap();

    lab.admin.mandates().revoke(&fence.mandate_id, &owner()).await.unwrap();
    assert_eq!(ending(&lab.send(CallRequest::resume(agent(), id)).await), OUTSIDE);
}

#[tokio::test]
async fn a_child_shares_its_parents_consent_and_counts_and_ends_with_it() {
    let lab = office().await;
    let mut terms = allowing(payments(5).at_most(3));
    terms.holder.session = Some("lead".into());
    let parent = lab.sign(terms).await.mandate_id;
    let lead = agent().in_session("lead").under(parent.clone());

    let mut terms = allowing(anything());
    terms.holder.session = Some("helper".into());
    let child = lab.tools.derive_mandate(&lead, terms.clone()).await.unwrap().mandate_id;
    let helper = agent().in_session("helper").under(child.clone());
    assert!(lab.tools.derive_mandate(&agent().under(parent.clone()), terms).await.is_err());

    assert_eq!(pay(&lab, &helper, 6).await, OUTSIDE);
    let ran = lab.call_as(&helper, "bank.pay", json!({ "amount": 5 })).await.attestation.unwrap();
    assert_eq!(ran.call.mandate_ids, [child, parent.clone()]);
    assert_eq!(pay(&lab, &lead, 5).await, "completed");
    assert_eq!(lab.admin.mandates().get(&parent).await.unwrap().spent.calls, [2]);

    lab.admin.mandates().revoke(&parent, &owner()).await.unwrap();
    assert_eq!(pay(&lab, &helper, 1).await, OUTSIDE);
    assert_eq!(lab.admin.mandates().list().await.unwrap(), []);

    let mut query = LogQuery::last(100);
    query.mandate = Some(parent);
    query.outcome = Some(CallStatus::Completed);
    assert_eq!(lab.admin.audit().find(&query).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_sub_agent_starts_with_its_parents_labels_and_hands_back_its_own() {
    let lab = office().await;
    let lead = agent().in_session("lead");
    lab.call_as(&lead, "notes.read", json!({})).await.result.unwrap();

    let mut terms = allowing(anything());
    terms.holder.session = Some("helper".into());
    let child = lab.tools.derive_mandate(&lead, terms).await.unwrap().mandate_id;
    let helper = agent().in_session("helper").under(child.clone());
    lab.call_as(&helper, "mail.read", json!({})).await.result.unwrap();

    for caller in [&lead, &helper] {
        let flows = lab.call_as(caller, "search.find", json!({})).await.dry_run.unwrap().flows;
        assert_eq!(
            flows.iter().map(|flow| flow.source.as_str()).collect::<Vec<_>>(),
            ["mail", "notes"]
        );
    }
    let fresh = agent().in_session("fresh").under(child);
    assert_eq!(ending(&lab.call_as(&fresh, "search.find", json!({})).await), OUTSIDE);
}

#[tokio::test]
async fn a_planner_signs_within_its_ceiling_and_cannot_hand_in_a_plan_twice() {
    let lab = office().await;
    let planner = Ed25519Signer::generate().unwrap();
    let terms = allowing(anything().at_most(1)).for_user("agent").until(u64::MAX >> 12);
    let plan = |terms: &MandateTerms| {
        PlannedMandate::sign(TenantId::default(), terms.clone(), &planner).unwrap()
    };
    let accept = async |terms: &MandateTerms| lab.tools.accept_planned_mandate(&plan(terms)).await;
    assert_eq!(accept(&terms).await.unwrap_err().kind(), ErrorKind::PolicyDenied);

    let ceiling = allowing(payments(5)).for_user("agent");
    lab.admin.mandates().trust_planner(planner.public_key(), ceiling, &owner()).await.unwrap();
    assert_eq!(pay(&lab, &agent(), 1).await, "approval_pending");
    assert!(accept(&terms.clone().for_user("other")).await.is_err());
    assert!(accept(&allowing(anything()).for_user("agent")).await.is_err());

    let id = accept(&terms).await.unwrap().mandate_id;
    let planned = agent().under(id.clone());
    assert_eq!(pay(&lab, &planned, 6).await, OUTSIDE);
    assert_eq!(pay(&lab, &planned, 5).await, "completed");
    assert_eq!(accept(&terms).await.unwrap().mandate_id, id);
    assert_eq!(pay(&lab, &planned, 5).await, OUTSIDE);

    lab.admin.mandates().revoke(&id, &owner()).await.unwrap();
    lab.admin.tidy().await.unwrap();
    assert_eq!(accept(&terms).await.unwrap_err().kind(), ErrorKind::Revoked);
}

#[tokio::test]
async fn consent_covers_no_contract_that_came_later_and_needs_an_administrator() {
    let lab = Scripted::write().approved().await;
    assert!(
        lab.admin.mandates().sign(allowing(anything()), &Reviewer::user("agent")).await.is_err()
    );
    lab.grant("*").await;

    lab.admin.add_connector(Scripted::write().named("later").offering("later.act")).await.unwrap();
    lab.approve_all().await;
    assert_eq!(lab.ending_of("later.act", json!({})).await, "approval_pending");
}

#[tokio::test(flavor = "multi_thread")]
async fn of_64_calls_at_once_on_two_nodes_a_count_of_ten_runs_ten() {
    for connector in [Scripted::read(), Scripted::write()] {
        let store = Arc::new(SlowStore::default());
        let labs =
            [connector.approved_in(node(&store)).await, connector.approved_in(node(&store)).await];
        let parent = labs[0].sign(allowing(anything().at_most(10))).await.mandate_id;
        let child = labs[1]
            .tools
            .derive_mandate(&agent().under(parent.clone()), allowing(anything()))
            .await;
        let carried = [parent, child.unwrap().mandate_id];

        let call = |at: usize| {
            let (lab, caller) = (labs[at % 2].clone(), agent().under(carried[at / 2 % 2].clone()));
            tokio::spawn(async move { lab.call_as(&caller, ID, json!({})).await })
        };
        let mut outcomes: Vec<_> =
            join_all((0..64).map(call)).await.into_iter().flatten().collect();
        outcomes.retain(|outcome| outcome.status != CallStatus::Completed);

        assert_eq!((connector.runs(), outcomes.len()), (10, 54));
        for outcome in outcomes {
            assert_eq!(ending(&outcome), OUTSIDE, "{:?}", outcome.error);
        }
    }
}
