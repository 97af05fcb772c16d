use std::time::Duration;

use gcs_contract::{CallStatus, ErrorKind};
use gcs_host::{ConnectorConfig, Home, Host, Warning};
use serde_json::json;

use crate::fixtures::assert_says;
use crate::fixtures::site::*;

const FORBID_ALL: &str = r#"@id("closed") forbid (principal, action, resource);"#;

#[tokio::test]
async fn a_host_adds_reviews_calls_and_removes_and_a_second_one_follows() {
    let site = Site::new();
    let second = site.open().await;
    let first = site.with_docs().await;
    assert_eq!(read_plan(&first).await, CallStatus::Denied);

    approve(&first, "*@docs").await.unwrap();
    assert_eq!(read_plan(&first).await, CallStatus::Completed);
    assert_eq!(read_plan(&site.open().await).await, CallStatus::Completed);

    assert_eq!(second.reload().await, []);
    assert_eq!(read_plan(&second).await, CallStatus::Completed);

    second.connectors().remove(&docs()).await.unwrap();
    assert_eq!(read_plan(&first).await, CallStatus::Denied);
    assert_eq!(first.reload().await, []);
    assert!(first.config().connectors.is_empty());
    assert_eq!(first.connectors().remove(&docs()).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_following_host_takes_up_new_rules_and_is_told_of_a_mistake_once() {
    let site = Site::new();
    let host = site.with_docs().await;
    approve(&host, "*").await.unwrap();

    let (sender, mut warnings) = tokio::sync::mpsc::unbounded_channel();
    let follower = host.clone();
    let following = tokio::spawn(async move {
        follower.follow(None, |warning| sender.send(warning).unwrap()).await;
    });

    site.write("home/gcs.toml", "connectors = 1");
    let warning = tokio::time::timeout(Duration::from_secs(30), warnings.recv()).await.unwrap();
    assert!(matches!(warning, Some(Warning::ConfigRefused { .. })), "{warning:?}");
    assert_eq!(read_plan(&host).await, CallStatus::Completed);

    std::fs::create_dir(site.path("home/policy")).unwrap();
    site.write("home/policy/closed.cedar", FORBID_ALL);
    let denied = async {
        while read_plan(&host).await != CallStatus::Denied {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), denied).await.unwrap();

    assert_eq!(host.reload().await, []);
    assert!(warnings.is_empty());
    following.abort();
}

#[tokio::test]
async fn a_change_that_needs_a_restart_is_warned_of_once() {
    let site = Site::new();
    let host = site.with_docs().await;

    site.write("home/gcs.toml", "[limits]\nmax_nesting = 64\n");
    let warnings = host.reload().await;
    assert!(
        matches!(&warnings[..], [Warning::RestartNeeded { table, .. }] if table == "limits"),
        "{warnings:?}"
    );
    assert_eq!(host.reload().await, []);
}

#[tokio::test]
async fn a_running_host_keeps_its_store_from_being_replaced() {
    let site = Site::new();
    let restore = async || Host::builder(site.path("home")).restore_store(None).await;
    assert_eq!(restore().await.unwrap_err().kind(), ErrorKind::NotFound);

    // The calling handle alone holds the lock.
    let tools = site.open().await.tools().clone();
    assert_eq!(restore().await.unwrap_err().kind(), ErrorKind::Conflict);

    drop(tools);
    assert_eq!(restore().await.unwrap().displaced, None);
}

#[tokio::test]
async fn a_host_that_fails_to_exclude_others_is_still_seen_by_them() {
    let site = Site::new();
    let (staying, leaving) = (site.open().await, site.open().await);
    assert!(staying.home().exclude_others().is_err());

    drop(leaving);
    assert!(Home::open(site.path("home")).unwrap().exclude_others().is_err());
}

#[tokio::test]
async fn adding_waits_for_whoever_holds_the_connectors_lock() {
    let site = Site::new();
    let connectors = site.open().await.connectors();
    let lock = std::fs::File::create(site.path("home/connectors.lock")).unwrap();
    lock.lock().unwrap();

    let config = ConnectorConfig::new("files", &json!({ "path": "../docs" })).unwrap();
    let mut adding = tokio::spawn(async move { connectors.add(&docs(), config).await });
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut adding).await.is_err());

    // The name is checked only once the lock is had.
    site.write("home/gcs.toml", "connectors.docs = { kind = 'files', path = '../docs' }");
    drop(lock);
    assert_eq!(adding.await.unwrap().unwrap_err().kind(), ErrorKind::Conflict);
}

#[tokio::test]
async fn what_is_wrong_in_a_home_comes_back_as_warnings() {
    let site = Site::new();
    std::fs::create_dir(site.path("home")).unwrap();
    let text =
        "connectors.docs = { kind = 'files', path = '../docs' }\nconnectors.old.kind = 'ftp'";
    site.write("home/gcs.toml", text);

    let warnings = json!(site.open().await.warnings());
    assert_eq!([&warnings[0]["warning"], &warnings[0]["connector"]], ["connector_unusable", "old"]);
    assert_eq!(warnings[1], json!({ "warning": "undiscovered", "connector": "docs" }));
}

#[tokio::test]
async fn a_policy_or_configuration_in_a_legacy_encoding_fails_closed() {
    let site = Site::new();
    approve(&site.with_docs().await, "*").await.unwrap();

    std::fs::create_dir(site.path("home/policy")).unwrap();
    site.write("home/policy/rules.cedar", b"// caf\xe9\n");
    let host = site.open().await;
    assert_says(&host.warnings()[0], "not UTF-8");
    assert_eq!(read_plan(&host).await, CallStatus::Denied);

    site.write("home/gcs.toml", b"# caf\xe9\n");
    assert_says(Host::open(site.path("home")).await.unwrap_err(), "gcs.toml: it is not UTF-8");
}

#[tokio::test]
async fn a_connector_that_takes_no_credential_is_left_as_it_was() {
    let site = Site::new();
    let host = site.with_docs().await;
    approve(&host, "*").await.unwrap();
    assert!(!host.credentials().is_accepted_by(&docs()).unwrap());

    let new = gcs_intermediary::NewCredential::new(docs(), Default::default());
    let refused = host.credentials().set_secret(&new, "secret".into()).await;
    assert_says(refused.unwrap_err(), "takes no credential");
    assert_eq!(read_plan(&host).await, CallStatus::Completed);
}

/// A server, or a binding to another language, runs these on other threads.
#[tokio::test]
async fn the_futures_of_a_host_can_be_sent() {
    fn assert_send(_: impl Future + Send) {}

    let site = Site::new();
    let host = site.open().await;
    let new = gcs_intermediary::NewCredential::new(docs(), Default::default());

    assert_send(Host::open(site.path("home")));
    assert_send(Host::builder(site.path("home")).restore_store(None));
    assert_send(host.connectors().remove(&docs()));
    assert_send(host.credentials().set_secret(&new, "secret".into()));
    assert_send(approve(&host, "*"));
}
