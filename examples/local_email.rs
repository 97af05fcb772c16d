//! Mail that never leaves the device: a local model reads a message, and what it extracts is proposed
//! as a private memory. Being allowed to read is not being allowed to send, memorize or train.
//!
//! Run it with `cargo run --example local_email`.

use std::error::Error;

use gcs_capability::{
    Admitted, Builder, CallRequest, CallStatus, Caller, CedarPolicy, LocalSettings, MailConnector,
    MemoryGate, ModelLocation, Pattern, Reviewer, ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};

const MESSAGE: &str =
    "From: bookings@example.com\nSubject: Your train\n\nDeparture: 9 May, 08:15\n";
const RULE: &str = r#"permit (principal, action == Action::"memorize", resource == Capability::"email.message.read");"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let store = tempfile::tempdir()?;
    std::fs::write(store.path().join("train.eml"), MESSAGE)?;
    let (tools, admin) =
        Builder::new().policy(CedarPolicy::new([("memory.cedar", RULE)])?).build()?;
    admin.add_connector(MailConnector::new("mail", LocalSettings::new(store.path()))?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    let call = |model, name: &str, arguments: Value| {
        tools.call(CallRequest::new(
            Caller::new("owner").with_model(model),
            ToolProposal::new(name, arguments),
        ))
    };
    let gate = MemoryGate::new([tools.public_key()]);

    let search =
        call(ModelLocation::Local, "email.message.search", json!({ "query": "train" })).await;
    assert!(gate.admit(&search).is_err());
    println!("The search's result is temporary context, since no rule lets it be memorized.");
    let id = json!({ "id": search.result.ok_or("no result")?.structured_fields["items"][0]["id"] });

    let remote = call(ModelLocation::Remote, "email.message.read", id.clone()).await;
    assert!(remote.status != CallStatus::Completed && remote.result.is_none());
    println!("A remote model gets nothing without a person: {}.", remote.status);

    let read = call(ModelLocation::Local, "email.message.read", id).await;
    let text = read
        .result
        .as_ref()
        .and_then(|it| it.structured_fields["text"].as_str())
        .ok_or("no text")?;
    // A host would ask its local model.
    let departure = text.strip_prefix("Departure: ").ok_or("no departure")?;
    let memory = Admitted::derive(&[&gate.admit(&read)?], json!({ "departure": departure }), None)?;
    println!("The proposed memory keeps the mail's restrictions:\n{:#}", json!(memory.asset()));
    Ok(())
}
