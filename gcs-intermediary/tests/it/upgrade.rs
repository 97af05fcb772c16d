//! A class that is proposed anew for the same declaration.

use gcs_contract::*;
use gcs_intermediary::Builder;
use serde_json::json;

use crate::fixtures::*;

fn declared(class: OperationClass, declaration: &str) -> Scripted {
    Scripted::new(class).with(|scripted| scripted.contract.declared_as(declaration).unwrap())
}

#[tokio::test]
async fn a_write_that_is_now_known_to_read_runs_on_as_it_was_approved() {
    let lab = declared(OperationClass::Write, "same").approved().await;
    let report = lab.admin.add_connector(declared(OperationClass::Read, "same")).await.unwrap();
    assert!(report.suspended.is_empty());

    let entry = lab.entries().await.remove(0);
    assert!(entry.needs_review && entry.drift.grade() == Some(Grade::Minor));
    assert_eq!(ending(&lab.call(json!({})).await), "approval_pending");
    assert_eq!(ending(&lab.call_allowed(json!({})).await), "completed");

    lab.approve_all().await;
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
}

#[tokio::test]
async fn a_lock_that_has_it_as_a_write_is_adopted_as_it_was_approved() {
    let first = declared(OperationClass::Write, "same").approved().await;
    let lock = first.admin.locks().make().await.unwrap();

    let lab = Lab::new(Builder::new());
    lab.admin.add_connector(declared(OperationClass::Read, "same")).await.unwrap();
    let plan = lab.admin.locks().plan_adoption(&lock).await.unwrap();
    assert!(plan.left_out.is_empty(), "{:?}", plan.left_out);

    lab.admin.locks().adopt(&plan.adoptions[0], &owner()).await.unwrap();
    assert!(lab.entries().await[0].needs_review);
    assert_eq!(ending(&lab.call(json!({})).await), "approval_pending");
    assert_eq!(ending(&lab.call_allowed(json!({})).await), "completed");
}

#[tokio::test]
async fn any_other_change_of_class_suspends() {
    use OperationClass::{Read, Write};

    let slower = declared(Read, "same").with(|scripted| scripted.contract.execution.timeout_ms = 9);
    for (approved, offered) in [
        (declared(Write, "same"), declared(Read, "other")),
        (declared(Write, "same"), slower),
        (declared(Read, "same"), declared(Write, "same")),
        (Scripted::write(), Scripted::read()),
    ] {
        let lab = approved.approved().await;
        assert_eq!(lab.admin.add_connector(offered).await.unwrap().suspended, [ID]);
    }
}

#[tokio::test]
async fn a_correction_and_a_rejection_outlast_the_better_class() {
    let lab = Lab::new(Builder::new());
    lab.admin.add_connector(declared(OperationClass::Write, "same")).await.unwrap();

    let mut correction = Correction::default();
    correction.id = Some("lab.renamed".parse().unwrap());
    lab.admin.catalog().correct(&lab.entries().await[0], correction, &owner()).await.unwrap();
    lab.approve_all().await;

    let report = lab.admin.add_connector(declared(OperationClass::Read, "same")).await.unwrap();
    assert_eq!(report.changed, ["lab.renamed"]);
    assert!(report.vanished.is_empty() && report.suspended.is_empty());

    let lab = declared(OperationClass::Write, "same").approved().await;
    lab.admin.reject(&lab.entries().await, &owner()).await.unwrap();
    lab.admin.add_connector(declared(OperationClass::Read, "same")).await.unwrap();
    assert_eq!(lab.entries().await[0].state, ReviewState::Rejected);
}

#[tokio::test]
async fn a_new_edition_excuses_a_graver_effect_only_for_the_same_declaration() {
    let revised = |declaration| {
        declared(OperationClass::Write, declaration).with(|scripted| {
            scripted.contract.operation.side_effect_class = SideEffectClass::Destructive;
            let hints = json!({ "edition": 2, "revised": ["/operation/side_effect_class"] });
            scripted.contract.binding = json!({ "hints": hints });
        })
    };

    for (declaration, is_suspended) in [("same", false), ("other", true)] {
        let first = declared(OperationClass::Write, "same")
            .with(|scripted| scripted.contract.binding = json!({}));
        let lab = first.approved().await;
        let report = lab.admin.add_connector(revised(declaration)).await.unwrap();
        assert_eq!(!report.suspended.is_empty(), is_suspended);
        assert!(lab.entries().await[0].needs_review);
    }
}
