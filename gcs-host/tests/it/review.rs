use gcs_contract::{CallStatus, ErrorKind, OperationClass};
use gcs_host::{ApproveOptions, ConnectorConfig, Host, Selection, Shown, Verdict};
use serde_json::json;

use crate::fixtures::assert_says;
use crate::fixtures::site::*;

const ROUTE: &str = "filesystem.document.read@docs";
const CREATE: &str = "shop.create_item";

/// A host with one write proposed, of an API that is never called.
async fn with_shop(site: &Site) -> Host {
    let paths = json!({ "/items": { "post": { "operationId": "createItem" } } });
    site.write("shop.json", json!({ "openapi": "3.0.3", "paths": paths }).to_string());

    let host = site.open().await;
    let config =
        ConnectorConfig::new("openapi", &json!({ "source": site.path("shop.json") })).unwrap();
    host.connectors().add(&"shop".parse().unwrap(), config).await.unwrap();
    host
}

fn as_read() -> ApproveOptions {
    let mut options = ApproveOptions::default();
    options.class = Some(OperationClass::Read);
    options
}

async fn select(host: &Host, pattern: &str) -> Selection {
    host.reviews().select(&pattern.parse().unwrap()).await.unwrap()
}

async fn shown(host: &Host) -> Shown {
    Shown::contract(&host.reviews().forms().entry(ROUTE).await.unwrap()).unwrap()
}

/// Points `docs` at another folder, which changes what an approval would cover.
async fn move_docs(site: &Site, host: &Host) {
    std::fs::rename(site.path("docs"), site.path("moved")).unwrap();
    site.write("home/gcs.toml", "connectors.docs = { kind = 'files', path = '../moved' }");
    assert_eq!(host.reload().await, []);
    host.connectors().refresh(&docs()).await.unwrap();
}

#[tokio::test]
async fn a_wildcard_reverses_no_decision() {
    let site = Site::new();
    let host = site.with_docs().await;
    host.reviews().revoke(&select(&host, READ).await).await.unwrap();
    assert_eq!(approve(&host, "*").await.unwrap().unchanged, 1);
    assert_eq!(read_plan(&host).await, CallStatus::Denied);
}

#[tokio::test]
async fn only_an_exact_pattern_lowers_a_class() {
    let site = Site::new();
    let host = with_shop(&site).await;

    let refused = host.reviews().approve(&select(&host, "*").await, &as_read()).await;
    assert_says(refused.unwrap_err(), "name each contract exactly");

    let decided = host.reviews().approve(&select(&host, CREATE).await, &as_read()).await.unwrap();
    assert_eq!(decided.reclassified[0].from, OperationClass::Write);
}

#[tokio::test]
async fn what_changed_after_it_was_shown_is_approved_neither_by_pattern_nor_by_form() {
    let site = Site::new();
    let host = site.with_docs().await;
    host.reviews().mark_shown(&select(&host, "*").await).await.unwrap();
    let (forms, before) = (host.reviews().forms(), shown(&host).await);
    move_docs(&site, &host).await;

    for refused in [
        approve(&host, "*").await.map(drop),
        forms.decide(ROUTE, Some(before), Verdict::Approve).await,
        forms.decide(ROUTE, None, Verdict::Approve).await,
        forms.decide_together(&[before], Verdict::Approve).await.map(drop),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Conflict);
    }

    forms.decide_together(&[shown(&host).await], Verdict::Approve).await.unwrap();
    assert_eq!(read_plan(&host).await, CallStatus::Completed);
}

#[tokio::test]
async fn a_changed_contract_is_not_approved_from_a_list() {
    let site = Site::new();
    let host = site.with_docs().await;
    approve(&host, "*").await.unwrap();
    move_docs(&site, &host).await;

    let (forms, now) = (host.reviews().forms(), shown(&host).await);
    assert!(forms.decide_together(&[now], Verdict::Approve).await.is_err());
    forms.decide(ROUTE, now.to_string().parse().ok(), Verdict::Approve).await.unwrap();
    assert_eq!(read_plan(&host).await, CallStatus::Completed);
}

#[tokio::test]
async fn an_old_view_undoes_no_decision_that_was_made_elsewhere() {
    let site = Site::new();
    let host = site.with_docs().await;
    let reviews = host.reviews();
    reviews.mark_shown(&select(&host, "*").await).await.unwrap();

    reviews.forms().decide(ROUTE, None, Verdict::Revoke).await.unwrap();
    assert_eq!(approve(&host, READ).await.unwrap_err().kind(), ErrorKind::Conflict);
    reviews.mark_shown(&select(&host, READ).await).await.unwrap();
    approve(&host, READ).await.unwrap();

    // A person's own decision is no surprise to them.
    reviews.mark_shown(&select(&host, READ).await).await.unwrap();
    reviews.revoke(&select(&host, READ).await).await.unwrap();
    approve(&host, READ).await.unwrap();
}

#[tokio::test]
async fn a_version_that_nobody_approved_is_not_rolled_back_to() {
    let site = Site::new();
    let host = with_shop(&site).await;
    let proposed = select(&host, CREATE).await;
    let unapproved = proposed.entries[0].contract.contract_hash;
    host.reviews().approve(&proposed, &as_read()).await.unwrap();

    let entry = select(&host, CREATE).await.entries.remove(0);
    assert!(entry.versions.iter().any(|version| version.contract_hash == unapproved));
    let by_hash = host.reviews().roll_back(&entry, Some(&unapproved.to_string())).await;
    assert_eq!(by_hash.unwrap_err().kind(), ErrorKind::NotFound);

    let shown = Shown::contract(&entry).ok();
    let forms = host.reviews().forms();
    let by_form = forms.decide("shop.create_item@shop", shown, Verdict::RollBack(unapproved)).await;
    assert_eq!(by_form.unwrap_err().kind(), ErrorKind::NotFound);
}
