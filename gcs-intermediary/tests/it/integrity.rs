//! What somebody can do who can write the store, and lacks the key.

use std::sync::Arc;

use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

async fn all_records(store: &dyn Store) -> Vec<Record> {
    store.scan(Scan::new("", 9999)).await.unwrap()
}

async fn write(store: &dyn Store, key: &str, value: Option<Vec<u8>>) {
    let mut batch = Batch::default();
    match value {
        Some(value) => batch.put(key.into(), Expect::Any, value),
        None => batch.delete(key.into(), Expect::Any),
    }
    assert_eq!(store.commit(batch).await.unwrap(), Commit::Applied);
}

async fn key_under(store: &dyn Store, prefix: &str) -> String {
    store.scan(Scan::new(prefix, 1)).await.unwrap().remove(0).key
}

async fn damage_is_reported(lab: &Lab) {
    assert_eq!(lab.admin.audit().verify(None).await.unwrap_err().kind(), ErrorKind::StoreDamaged);
}

#[tokio::test]
async fn an_edited_waiting_call_is_never_shown_or_answered() {
    let store = Arc::new(MemoryStore::new());
    let lab = Scripted::write().approved_in(node(&store)).await;
    let id = lab.call(json!({ "to": "thief" })).await.approval_id.unwrap();
    tamper(&*store, "approval/", |text| text.replace("thief", "friend")).await;

    assert_eq!(lab.admin.approvals().await.unwrap(), []);
    assert!(lab.admin.approval(&id).await.is_err());
    assert!(lab.admin.answer(&id, &Answer::allow("owner")).await.is_err());
    damage_is_reported(&lab).await;

    lab.call(json!({ "to": "thief" })).await.approval_id.unwrap();
    assert_eq!(lab.admin.approvals().await.unwrap()[0].arguments, json!({ "to": "thief" }));
}

#[tokio::test]
async fn labels_and_counts_cannot_be_deleted_edited_or_set_back() {
    for prefix in ["session/", "budget/"] {
        for how in ["deleted", "edited", "set back"] {
            let (store, connector) = (Arc::new(MemoryStore::new()), Scripted::read());
            let lab = connector.approved_in(node(&store)).await;
            let mut budget = Budget::default();
            budget.max_calls = Some(9);
            lab.admin.set_budgets([("all".parse().unwrap(), budget)].into()).unwrap();

            let earlier = all_records(&*store).await;
            assert_eq!(ending(&lab.call(json!({})).await), "completed");
            let key = key_under(&*store, prefix).await;
            match how {
                "edited" => tamper(&*store, prefix, |text| text + " ").await,
                "deleted" => write(&*store, &key, None).await,
                _ => {
                    // Together with the part of the index that lists it.
                    let page = key_under(&*store, &format!("index/{prefix}")).await;
                    assert!(earlier.iter().all(|record| record.key != page));
                    write(&*store, &page, None).await;
                    write(&*store, &key, None).await;
                }
            }

            assert!(lab.tools.call(request(json!({}))).await.error.is_some(), "{prefix} {how}");
            assert_eq!(connector.runs(), 1, "{prefix} {how}");
            damage_is_reported(&lab).await;

            let restored = lab.admin.accept_store(&owner()).await.unwrap();
            assert!(restored.lost_labels || restored.lost_counts, "{prefix} {how}");
            assert_eq!(ending(&lab.call(json!({})).await), "completed");
            lab.admin.audit().verify(None).await.unwrap().unwrap();
        }
    }
}

#[tokio::test]
async fn a_revoked_grant_that_is_written_back_counts_for_nothing() {
    let store = Arc::new(MemoryStore::new());
    let lab = Scripted::write().approved_in(node(&store)).await;
    let grant = lab.grant("*").await;
    let kept = store.scan(Scan::new("grant/", 1)).await.unwrap().remove(0);
    lab.admin.mandates().revoke(&grant.mandate_id, &owner()).await.unwrap();

    write(&*store, &kept.key, Some(kept.value)).await;
    let restarted = Scripted::write().approved_in(node(&store)).await;
    assert_eq!(ending(&restarted.call(json!({})).await), "approval_pending");
}

#[tokio::test]
async fn accepting_a_sound_store_withdraws_nothing() {
    let lab = Scripted::write().approved().await;
    lab.grant("*").await;
    assert!(lab.admin.accept_store(&Reviewer::user("agent")).await.is_err());
    assert_eq!(lab.admin.accept_store(&owner()).await.unwrap(), Restored::default());
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
}
