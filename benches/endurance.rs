//! Makes a million governed calls to an API on loopback, and fails if memory or open files grow. It needs Linux.
//!
//! `cargo test` runs it with 2,000.

use std::error::Error;

use gcs_capability::{
    CallRequest, CallStatus, Caller, Home, OpenApiConnector, OpenApiSettings, Pattern, Reviewer,
    ToolIntermediary, ToolProposal, danger,
};

const API: &str =
    "{ openapi: 3.1.0, paths: { /a: { get: { operationId: get }, post: { operationId: send } } } }";
const AT_ONCE: usize = 20;
const ROUNDS: usize = 10;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let calls = if std::env::args().any(|it| it == "--bench") { 1_000_000 } else { 2000 };
    let (folder, listener) =
        (tempfile::tempdir()?, tokio::net::TcpListener::bind("127.0.0.1:0").await?);
    std::fs::write(folder.path().join("api.yaml"), API)?;
    let mut settings = OpenApiSettings::new(folder.path().join("api.yaml").display().to_string());
    settings.base_url = Some(format!("http://{}", listener.local_addr()?));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback("fine")).into_future());
    let (tools, admin) =
        Home::open(folder.path().join("home"))?.builder()?.policy(danger::AllowAll).build()?;
    admin.add_connector(OpenApiConnector::new("api", settings)?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    let mut samples = Vec::new();
    for round in 1..=ROUNDS {
        let mut callers = tokio::task::JoinSet::new();
        for caller in 0..AT_ONCE {
            let (tools, name) = (tools.clone(), if caller < 2 { "api.send" } else { "api.get" });
            callers.spawn(async move {
                for _ in 0..calls / ROUNDS / AT_ONCE {
                    let outcome = tools
                        .call(CallRequest::new(
                            Caller::new("agent"),
                            ToolProposal::new(name, serde_json::json!({})),
                        ))
                        .await;
                    assert_eq!(outcome.status, CallStatus::Completed, "{:?}", outcome.error);
                }
            });
        }
        callers.join_all().await;
        let status = std::fs::read_to_string("/proc/self/status")?;
        let kib: usize = status
            .split("RssAnon:")
            .nth(1)
            .and_then(|it| it.split_whitespace().next())
            .ok_or("no RssAnon")?
            .parse()?;
        let files = std::fs::read_dir("/proc/self/fd")?.count();
        println!("{} calls: {kib} KiB, {files} open files", round * calls / ROUNDS);
        samples.push((kib, files));
    }
    let (early, late) = (samples[1], samples[ROUNDS - 1]);
    assert!(
        late.0 < early.0 + 8192 && late.1 <= early.1 + 4 * AT_ONCE,
        "{early:?} grew to {late:?}"
    );
    Ok(())
}
