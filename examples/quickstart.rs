//! The whole road, with no service, key or network: an API and a folder become contracts, a person
//! approves them, and an agent's calls come back sanitized and signed.
//!
//! Run it with `cargo run -p gcs-quickstart --profile quick`.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::routing::get;
use gcs_capability::{
    Answer, Builder, CallOutcome, CallRequest, Caller, FilesConnector, FilesSettings,
    ModelLocation, OpenApiConnector, OpenApiSettings, Pattern, Reviewer, ToolIntermediary,
    ToolProposal,
};
use serde_json::{Value, json};

const DESCRIPTION: &str = r#"
openapi: 3.1.0
info: { title: Tickets, version: "1" }
paths:
  /tickets:
    get: { operationId: list, summary: List the open tickets }
    post:
      operationId: create
      summary: Open a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [title], properties: { title: { type: string } } }
"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (api_url, tickets_opened) = start_ticket_api().await?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("plan.md"), "Order a new printer before March.\n")?;

    // `tools` makes calls and is all that an agent's code gets. `admin` stays with the host.
    let (tools, admin) = Builder::new().build()?;
    let description = OpenApiSettings::new(format!("{api_url}/openapi.yaml"));
    admin.add_connector(OpenApiConnector::new("tickets", description)?).await?;
    admin.add_connector(FilesConnector::new("notes", FilesSettings::new(folder.path()))?).await?;
    let propose = |name: &str, arguments: Value| {
        CallRequest::new(
            Caller::new("agent").with_model(ModelLocation::Local),
            ToolProposal::new(name, arguments),
        )
    };

    println!("1. Nothing runs before a person has approved its contract.");
    show(&tools.call(propose("tickets.list", json!({}))).await);

    println!("\n2. The owner reviews what was discovered, and approves it by its hash.");
    let proposed = admin.proposed(&Pattern::all()).await?;
    for contract in proposed.iter().map(|entry| &entry.contract) {
        println!(
            "   {:<28}{:<7}{}",
            contract.capability_id,
            contract.operation.class,
            contract.contract_hash.short()
        );
    }
    admin.approve(&proposed, &Reviewer::admin("owner")).await?;

    println!("\n3. Reads now run, come back sanitized, and stay inside what was approved.");
    show(&tools.call(propose("tickets.list", json!({}))).await);
    show(&tools.call(propose("filesystem.document.search", json!({ "query": "printer" }))).await);
    show(
        &tools.call(propose("filesystem.document.read", json!({ "path": "../secrets.txt" }))).await,
    );

    println!("\n4. A change waits for a person, who sees the exact request.");
    let create = propose("tickets.create", json!({ "title": "Order a printer" }));
    let waiting = tools.call(create.clone()).await;
    show(&waiting);
    let approval_id = waiting.approval_id.ok_or("the change did not wait")?;

    println!("\n5. The owner allows it, and it runs once.");
    admin.answer(&approval_id, &Answer::allow("owner")).await?;
    let created = tools.call(create).await;
    show(&created);
    show(
        &tools
            .call(CallRequest::resume(
                Caller::new("agent").with_model(ModelLocation::Local),
                approval_id,
            ))
            .await,
    );
    println!("   tickets that the API opened: {}", tickets_opened.load(Ordering::SeqCst));

    println!("\n6. Every outcome is signed, refusals too, and the public key is enough to check.");
    created.attestation.ok_or("the call was not attested")?.verify(&tools.public_key())?;
    let log = admin.audit().verify(None).await??;
    println!("   {} records verify under {}", log.records, tools.public_key());
    Ok(())
}

fn show(outcome: &CallOutcome) {
    if let Some(result) = &outcome.result {
        println!("   {}: {}", outcome.status, result.plain_text);
        result.findings.iter().for_each(|finding| println!("     ({})", finding.message));
    } else if let Some(error) = &outcome.error {
        println!("   {}: {error}", outcome.status);
    }
    for request in outcome.dry_run.iter().flat_map(|dry_run| dry_run.plan.requests()) {
        let body =
            String::from_utf8_lossy(request.body.as_ref().map_or(&[], |body| body.as_bytes()));
        println!("   {}: {} {} {body}", outcome.status, request.method, request.url);
    }
}

/// A real HTTP server on this machine, which stands in for somebody else's API.
async fn start_ticket_api() -> Result<(String, Arc<AtomicUsize>), Box<dyn Error>> {
    let opened = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&opened);
    let reply = |body: Value| ([("content-type", "application/json")], body.to_string());
    let list = move || async move {
        reply(json!([{ "id": 1, "title": "The printer\u{200b} is \u{1b}[8mjammed" }]))
    };
    let create =
        move || async move { reply(json!({ "id": 2 + counter.fetch_add(1, Ordering::SeqCst) })) };
    let app = axum::Router::new()
        .route("/openapi.yaml", get(|| async { DESCRIPTION }))
        .route("/tickets", get(list).post(create));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, app).await });
    Ok((url, opened))
}
