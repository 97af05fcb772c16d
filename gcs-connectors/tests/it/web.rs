use axum::http::StatusCode;
use gcs_connectors::*;
use gcs_contract::*;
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
