use axum::http::StatusCode;
use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::{CallRequest, ToolIntermediary};
use gcs_testing::Server;
use serde_json::json;

use crate::fixtures::*;

#[tokio::test]
async fn a_page_comes_as_markdown_and_every_redirect_is_checked() {
    let stranger = Server::start(|_| "secret").await;
    let elsewhere = stranger.url();
    let site = Server::start(move |request| {
        let target = match request.path() {
            "/docs/old" => "older",
            "/docs/older" => "new/page",
            "/docs/loop" => "loop",
            "/docs/via" => "out",
            "/docs/out" => &elsewhere,
            "/docs/up" => "/admin",
            _ => "",
        };
        let status = if target.is_empty() { StatusCode::OK } else { StatusCode::FOUND };
        let headers = [
            ("location", target.to_owned()),
            ("set-cookie", "a=1".into()),
            ("content-type", "text/html; charset=latin1".into()),
        ];
        (
            status,
            headers,
            &b"<h2>Caf\xe9</h2><a href=next>more</a><p style='display:none'>x</p>"[..],
        )
    })
    .await;
    let docs = format!("{}/docs", site.url());
    let lab = Lab::with(WebConnector::new("web", WebSettings::new([&docs])).unwrap()).await;
    let page =
        lab.result("browser.page.retrieve", json!({ "url": format!("{docs}/old#top") })).await;
    assert_eq!(page.plain_text, format!("## Café\n\n[more]({docs}/new/next)"));
    for (url, words) in [
        ("loop", "more than 5"),
        ("out", "redirects to"),
        ("via", "redirects to"),
        ("up", "redirects to"),
        ("../admin", "not under"),
    ] {
        assert_says(
            lab.error("browser.page.retrieve", json!({ "url": format!("{docs}/{url}") })).await,
            words,
        );
    }
    assert_eq!(
        lab.error("browser.page.retrieve", json!({ "url": stranger.url() })).await.kind(),
        ErrorKind::OutOfBounds
    );
    assert!(
        stranger.received().is_empty()
            && site
                .received()
                .iter()
                .all(|it| it.header("cookie").is_empty() && it.path() != "/admin")
    );
}

#[tokio::test]
async fn a_fence_keeps_a_page_and_its_redirects_to_the_hosts_that_it_names() {
    let other = Server::start(|_| "other").await;
    let elsewhere = other.url();
    let site = Server::start(move |request| {
        let status = if request.path() == "/out" { StatusCode::FOUND } else { StatusCode::OK };
        (status, [("location", elsewhere.clone())], "own")
    })
    .await;
    let lab =
        Lab::with(WebConnector::new("web", WebSettings::new([site.url(), other.url()])).unwrap())
            .await;

    let mut terms = MandateTerms::new("").allow(Allowance::new(Pattern::all()));
    terms.destinations = Some(vec![format!("host:127.0.0.1:{}", site.port)]);

    for (url, expected) in [
        (site.url(), None),
        (site.url() + "/out", Some(ErrorKind::OutOfBounds)),
        (other.url(), Some(ErrorKind::OutsideMandate)),
    ] {
        let proposal = ToolProposal::new("browser.page.retrieve", json!({ "url": url }));
        // What was read from this machine is private, so a second call in one session would ask.
        let caller = Caller::new("ada").in_session(&url);
        let fence = lab.tools.derive_mandate(&caller, terms.clone()).await.unwrap();
        let outcome =
            lab.tools.call(CallRequest::new(caller.under(fence.mandate_id), proposal)).await;
        assert_eq!(outcome.error.as_ref().map(Error::kind), expected, "{url}: {:?}", outcome.error);
    }
    assert_eq!(other.count(), 0);
}
