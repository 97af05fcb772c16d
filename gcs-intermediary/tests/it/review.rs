use std::sync::Arc;

use gcs_contract::*;
use gcs_intermediary::LogQuery;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

#[tokio::test]
async fn only_an_approved_or_deprecated_contract_runs() {
    let (connector, lab) = (Scripted::read(), Lab::new(Builder::new()));
    assert_eq!(ending(&lab.call(json!({})).await), "denied: unknown_capability");
    lab.admin.add_connector(connector.clone()).await.unwrap();
    assert_eq!(ending(&lab.call_allowed(json!({})).await), "denied: not_approved");
    lab.admin.reject(&lab.entries().await, &owner()).await.unwrap();
    assert_eq!(ending(&lab.call(json!({})).await), "denied: not_approved");
    assert!(lab.admin.catalog().deprecate(&lab.entries().await, None, &owner()).await.is_err());
    assert_eq!((connector.runs(), lab.tools.tools(&agent()).await.unwrap().len()), (0, 0));

    lab.admin.approve(&lab.entries().await, &Reviewer::user("colleague")).await.unwrap();
    assert_eq!(lab.entries().await[0].review.as_ref().unwrap().decided_by, "colleague");
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    assert_eq!(lab.tools.tools(&agent()).await.unwrap().len(), 1);

    lab.admin.catalog().deprecate(&lab.entries().await, None, &owner()).await.unwrap();
    let planned = lab.send(request(json!({})).dry_run()).await;
    assert!(planned.dry_run.unwrap().risk_flags.contains(&RiskFlag::Deprecated));
    assert!(lab.tools.tools(&agent()).await.unwrap().is_empty());

    lab.admin.revoke(&lab.entries().await, &owner()).await.unwrap();
    assert_eq!(ending(&lab.call(json!({})).await), "denied: revoked");
    assert_eq!(connector.runs(), 1);
}

#[tokio::test]
async fn a_changed_contract_needs_a_new_review_and_is_not_approved_unseen() {
    let lab = Scripted::read().approved().await;
    let shown = lab.entries().await;
    assert_eq!(lab.admin.add_connector(Scripted::read()).await.unwrap().unchanged, 1);
    assert_eq!(ending(&lab.call(json!({})).await), "completed");

    let reworded = Scripted::read().with(|it| it.contract.description = "Other.".into());
    assert_eq!(lab.admin.add_connector(reworded).await.unwrap().changed, [ID]);
    assert_eq!(lab.admin.approve(&shown, &owner()).await.unwrap_err().kind(), ErrorKind::Conflict);
    assert!(lab.entries().await[0].needs_review);
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
}

#[tokio::test]
async fn a_revocation_outlasts_rediscovery_removal_and_a_stale_approval() {
    let lab = Scripted::read().approved().await;
    let stale = lab.entries().await;
    lab.admin.revoke(&stale, &owner()).await.unwrap();
    assert_eq!(lab.admin.approve(&stale, &owner()).await.unwrap_err().kind(), ErrorKind::Conflict);
    lab.admin.connectors().remove(&"lab".parse().unwrap(), &owner()).await.unwrap();
    assert!(lab.entries().await.is_empty());
    lab.admin
        .add_connector(Scripted::read().with(|it| it.contract.description = "New.".into()))
        .await
        .unwrap();
    lab.approve_all().await;
    assert_eq!(ending(&lab.call(json!({})).await), "denied: revoked");
}

#[tokio::test]
async fn an_operation_that_vanished_does_not_run() {
    let lab = Scripted::read().approved().await;
    let other =
        Scripted::read().with(|it| it.contract.capability_id = "lab.other".parse().unwrap());
    assert_eq!(lab.admin.add_connector(other).await.unwrap().vanished, [ID]);
    assert_eq!(ending(&lab.call(json!({})).await), "denied: unknown_capability");
}

#[tokio::test]
async fn a_stored_contract_that_no_longer_matches_its_approval_does_not_run() {
    let as_read = |text: String| {
        let mut contract: CapabilityContract = serde_json::from_str(&text).unwrap();
        contract.set_class(OperationClass::Read);
        contract
    };
    let with_stale_hash = |text: String| json!(as_read(text)).to_string();
    let with_fresh_hash = |text: String| {
        let mut contract = as_read(text);
        contract.seal().unwrap();
        json!(contract).to_string()
    };
    let edits: [(&str, &dyn Fn(String) -> String); 4] = [
        ("contract/", &with_stale_hash),
        ("contract/", &with_fresh_hash),
        ("catalog/", &|text| text.replace("owner", "other")),
        ("catalog/", &|_| "garbage".into()),
    ];
    for (prefix, edit) in edits {
        let (connector, store) = (Scripted::write(), Arc::new(MemoryStore::new()));
        let lab = connector.approved_in(node(&store)).await;
        tamper(&*store, prefix, edit).await;
        assert_eq!(ending(&lab.call_allowed(json!({})).await), "denied: integrity");
        assert_eq!(connector.runs(), 0);

        lab.admin.discover(&"lab".parse().unwrap()).await.unwrap();
        lab.approve_all().await;
        assert_eq!(ending(&lab.call(json!({})).await), "approval_pending");
    }
}

#[tokio::test]
async fn an_approval_covers_this_machines_folder_but_the_hash_does_not() {
    let folders = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
    let [here, there] = [0, 1].map(|index| {
        Scripted::read().with(|it| {
            it.record
                .authority
                .folders
                .insert("root".parse().unwrap(), FolderReference::new(folders[index].path()));
            it.contract.use_folder("root".parse().unwrap(), false);
        })
    });
    let lab = here.approved().await;
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    let hash = lab.entries().await[0].contract.contract_hash;
    assert_eq!(lab.admin.add_connector(there).await.unwrap().suspended.len(), 1);
    assert_eq!(lab.entries().await[0].contract.contract_hash, hash);
    assert_eq!(ending(&lab.call(json!({})).await), "denied: not_approved");
    assert_eq!(lab.entries().await[0].state, ReviewState::Suspended);
}

#[tokio::test]
async fn a_review_counts_only_under_a_trusted_key() {
    let key = || Ed25519Signer::from_seed(&Box::new([9; 32]).into());
    let store = Arc::new(MemoryStore::new());
    let (trusting, wary) =
        (Lab::new(node(&store).trust_approver(key().public_key())), Lab::new(node(&store)));
    for lab in [&trusting, &wary] {
        lab.admin.add_connector(Scripted::read()).await.unwrap();
    }
    let reviewer = owner().with_signer(key());
    assert!(wary.admin.approve(&wary.entries().await, &reviewer).await.is_err());
    trusting.admin.approve(&trusting.entries().await, &reviewer).await.unwrap();
    assert_eq!(ending(&trusting.call(json!({})).await), "completed");
    assert_eq!(ending(&wary.call(json!({})).await), "denied: integrity");
}

#[tokio::test]
async fn a_contract_can_demand_an_administrator() {
    let lab = Lab::new(Builder::new());
    lab.admin
        .add_connector(
            Scripted::read().with(|it| it.contract.approval.discovery = ReviewRule::Admin),
        )
        .await
        .unwrap();
    let error =
        lab.admin.approve(&lab.entries().await, &Reviewer::user("colleague")).await.unwrap_err();
    assert!(error.message().contains("only an administrator"));
}

#[tokio::test]
async fn a_corrected_class_stands_until_the_connector_proposes_another() {
    let lab = Scripted::write().approved().await;
    let corrected = lab
        .admin
        .catalog()
        .correct(
            &lab.entries().await[0],
            serde_json::from_value(json!({ "class": OperationClass::Read })).unwrap(),
            &owner(),
        )
        .await
        .unwrap();
    assert_eq!(corrected.state, ReviewState::Suspended);
    lab.approve_all().await;
    lab.admin.add_connector(Scripted::write()).await.unwrap();
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    lab.admin
        .add_connector(Scripted::write().with(|it| it.contract.declared_as("v2").unwrap()))
        .await
        .unwrap();
    assert_eq!(lab.entries().await[0].contract.operation.class, OperationClass::Read);
    lab.admin.add_connector(Scripted::new(OperationClass::Delete)).await.unwrap();
    assert_eq!(lab.entries().await[0].contract.operation.class, OperationClass::Delete);
}

#[tokio::test]
async fn an_invalid_proposal_is_skipped_and_descriptions_are_cleaned() {
    let lab = Lab::new(Builder::new());
    let broad = Scripted::read().with(|it| it.contract.use_network(NetworkAccess::Unrestricted));
    let report = lab.admin.add_connector(broad).await.unwrap();
    assert!(
        report.proposed.is_empty() && report.skipped[0].reason.starts_with("/execution/network")
    );

    lab.admin
        .add_connector(
            Scripted::read().with(|it| it.contract.description = "Safe.\u{e0041}".into()),
        )
        .await
        .unwrap();
    let entry = &lab.entries().await[0];
    assert_eq!(
        (entry.contract.description.as_str(), entry.findings[0].code.as_str()),
        ("Safe.", "hidden_characters")
    );
}

#[tokio::test]
async fn an_id_that_two_providers_offer_is_refused_with_the_choices() {
    let first = Scripted::read();
    let second = Scripted::read().named("annex").with(|it| {
        it.record.provider.provider_id = "annex".parse().unwrap();
        it.contract.provider.provider_id = "annex".parse().unwrap();
    });
    let lab = first.approved().await;
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    lab.admin.add_connector(second.clone()).await.unwrap();
    lab.approve_all().await;
    assert!(message(&lab.call(json!({})).await).ends_with("name one: lab.act@annex, lab.act@lab"));
    let named =
        lab.send(CallRequest::new(agent(), ToolProposal::new("lab.act@annex", json!({})))).await;
    assert_eq!((named.status, first.runs(), second.runs()), (CallStatus::Completed, 1, 1));
}

#[tokio::test]
async fn a_model_is_pointed_only_to_approved_names() {
    let lab = Lab::new(Builder::new());
    lab.admin.add_connector(Scripted::read()).await.unwrap();
    let misspelt = || lab.send(CallRequest::new(agent(), ToolProposal::new("lab.acts", json!({}))));
    assert!(!message(&misspelt().await).contains("did you mean"));
    lab.approve_all().await;
    assert!(message(&misspelt().await).ends_with("did you mean lab.act?"));
}

#[tokio::test]
async fn tenants_share_no_contracts_approvals_or_log() {
    let lab = Scripted::write().approved().await;
    let id = lab.call(json!({})).await.approval_id.unwrap();
    let tenant: TenantId = "default.other".parse().unwrap();
    let (other, stranger) = (lab.admin.for_tenant(&tenant), agent().in_tenant(tenant));
    assert!(
        other.audit().find(&LogQuery::last(10)).await.unwrap().is_empty()
            && other.approvals().await.unwrap().is_empty()
    );
    assert!(other.answer(&id, &Answer::allow("owner")).await.is_err());
    let called = lab.send(CallRequest::new(stranger, ToolProposal::new(ID, json!({})))).await;
    assert_eq!(ending(&called), "denied: unknown_capability");
}
