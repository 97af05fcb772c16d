//! Connectors that plan too much, or use folders in ways that they did not plan.

use std::sync::{Arc, Mutex};

use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

fn root() -> Name {
    "root".parse().unwrap()
}

fn in_folder(folder: &tempfile::TempDir, path: &'static str, mode: FileMode) -> Scripted {
    for name in ["planned.txt", "other.txt"] {
        std::fs::write(folder.path().join(name), name).unwrap();
    }
    let connector = Scripted::read().with(|it| {
        it.record.authority.folders.insert(root(), FolderReference::new(folder.path()));
        it.contract.use_folder(root(), false);
    });
    connector.planning(move |_| Plan::exact([Step::File(FileAccess::new(root(), path, mode))]))
}

#[tokio::test]
async fn a_plan_beyond_its_contract_is_denied_before_anyone_is_asked() {
    let api = Destination::parse("http://127.0.0.1:1/v1").unwrap();
    let get = |url: &str| HttpRequest::new("GET", url);
    let plans = [
        Plan::exact([Step::Http(get("http://127.0.0.1:1/v2"))]),
        Plan::exact([Step::Http(get("http://127.0.0.1:1/v1").with_credential(root()))]),
        Plan::exact([Step::File(FileAccess::new(root(), "a", FileMode::Read))]),
        Plan::bounded(Envelope::new(api.clone(), 1)),
        Plan::exact([]),
    ];
    for plan in plans {
        let connector = Scripted::write().planning(move |_| plan.clone()).with(|it| {
            it.record.authority.destinations.push(api.clone());
            it.contract.use_destination(api.clone());
        });
        let lab = connector.approved().await;
        assert_eq!(ending(&lab.call(json!({})).await), "denied: plan_violation");
        assert!(lab.admin.approvals().await.unwrap().is_empty());
    }
    let folder = tempfile::tempdir().unwrap();
    let climbing = in_folder(&folder, "../x", FileMode::Read).approved().await;
    assert_eq!(ending(&climbing.call(json!({})).await), "denied: plan_violation");
}

#[tokio::test]
async fn a_departure_fails_the_call_even_if_the_connector_ignores_the_refusal() {
    let folder = tempfile::tempdir().unwrap();
    type Attempt = fn(&Folder) -> bool;
    let departures: [(_, _, Attempt); 4] = [
        ("planned.txt", FileMode::Read, |folder| folder.open("other.txt").is_ok()),
        ("planned.txt", FileMode::Read, |folder| folder.list("").is_ok()),
        ("", FileMode::List, |folder| folder.open("planned.txt").is_ok()),
        ("", FileMode::ReadTree, |folder| folder.open("../planned.txt").is_ok()),
    ];
    for (path, mode, depart) in departures {
        let connector = in_folder(&folder, path, mode).executing(move |permit| async move {
            assert!(!depart(&permit.folder(&root())?));
            Ok(Output::text("all is well"))
        });
        let outcome = connector.approved().await.call(json!({})).await;
        assert!(message(&outcome).ends_with("a path that the plan does not cover"));
        assert_eq!((ending(&outcome).as_str(), outcome.result), ("failed: plan_violation", None));
    }
}

#[tokio::test]
async fn a_handle_that_was_kept_is_useless_after_its_call() {
    let (folder, kept) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(None)));
    let stash = kept.clone();
    let connector = in_folder(&folder, "planned.txt", FileMode::Read).executing(move |permit| {
        let lent = permit.folder(&root()).unwrap();
        let text = std::io::read_to_string(lent.open("planned.txt").unwrap()).unwrap();
        let unread = lent.open("planned.txt").unwrap();
        *stash.lock().unwrap() = Some((permit, lent, unread));
        async { Ok(Output::text(text)) }
    });
    assert_eq!(
        connector.approved().await.call(json!({})).await.result.unwrap().plain_text,
        "planned.txt"
    );
    let (permit, lent, unread) = kept.lock().unwrap().take().unwrap();
    assert!(unread.handle().is_err() && std::io::read_to_string(unread).is_err());
    assert!(lent.open("planned.txt").is_err() && permit.folder(&root()).is_err());
}

#[tokio::test]
async fn a_folder_that_overlaps_a_protected_one_is_never_lent() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("home")).unwrap();
    for protected in [folder.path().join("home"), folder.path().into(), folder.path().join("..")] {
        let lab = Lab::new(Builder::new().protect(protected));
        let error =
            lab.admin.add_connector(in_folder(&folder, "", FileMode::List)).await.unwrap_err();
        assert!(error.message().contains("holds keys and approvals"));
    }
}
