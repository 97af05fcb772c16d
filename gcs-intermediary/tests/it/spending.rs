//! Calls that are counted together.

use std::sync::Arc;

use futures::future::join_all;
use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

fn count_of(outcomes: &[CallOutcome], wanted: &str) -> usize {
    outcomes.iter().filter(|outcome| ending(outcome) == wanted).count()
}

#[tokio::test]
async fn calls_under_one_count_share_their_commits_and_spend_it_exactly() {
    let store = Arc::new(SlowStore::default());
    let connector = Scripted::write();
    let lab = connector.approved_in(node(&store)).await;
    let terms = MandateTerms::new("A test").allow(Allowance::new(Pattern::all()).at_most(20));
    let mandate = lab.sign(terms).await;

    let outcomes = join_all((0..30).map(|number| lab.call(json!({ "number": number })))).await;
    assert_eq!(
        [count_of(&outcomes, "completed"), count_of(&outcomes, "approval_pending")],
        [20, 10]
    );
    assert_eq!(connector.runs(), 20);
    assert_eq!(lab.admin.mandates().get(&mandate.mandate_id).await.unwrap().spent.calls, [20]);

    // Each commit has written the count once, and so its page of the index.
    let pages = store.scan(Scan::new("index/budget/", 10)).await.unwrap();
    let page: serde_json::Value = serde_json::from_slice(&pages[0].value).unwrap();
    assert!(page["record"]["count"].as_u64().unwrap() <= 4, "{page}");
    lab.admin.audit().verify(None).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_call_that_its_budget_refuses_takes_nothing_from_those_it_was_counted_with() {
    let store = Arc::new(SlowStore::default());
    let lab = Scripted::write().approved_in(node(&store)).await;
    let mandate = lab
        .sign(MandateTerms::new("A test").allow(Allowance::new(Pattern::all()).at_most(99)))
        .await;

    let budget = |fields| serde_json::from_value::<Budget>(fields).unwrap();
    let budgets = [
        ("all", budget(json!({ "max_calls": 7 }))),
        ("bob", budget(json!({ "user": "bob", "max_calls": 2 }))),
    ];
    lab.admin
        .set_budgets(budgets.map(|(name, budget)| (name.parse().unwrap(), budget)).into())
        .unwrap();

    let bob = Caller::new("bob").with_model(ModelLocation::Local);
    let callers = [vec![bob; 5], vec![agent(); 5]].concat();
    let outcomes = join_all(callers.iter().map(|caller| lab.call_as(caller, ID, json!({})))).await;
    assert_eq!(
        [count_of(&outcomes[..5], "completed"), count_of(&outcomes[5..], "completed")],
        [2, 5]
    );
    assert_eq!(lab.admin.mandates().get(&mandate.mandate_id).await.unwrap().spent.calls, [7]);
}
