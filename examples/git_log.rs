//! `git log` as a capability: sandboxed, able to read one repository, and with nothing else.
//!
//! Run it in a repository, on Linux, with `cargo run --example git_log`.

use gcs_capability::{
    Builder, CallRequest, Caller, Pattern, ProcessConnector, ProcessSettings, Reviewer,
    ToolIntermediary, ToolProposal,
};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repository = std::env::current_dir()?;
    let mut settings = ProcessSettings::new(concat!(env!("CARGO_MANIFEST_DIR"), "/git_log.toml"));
    settings.sandbox.read.push(repository.clone());
    settings.directory = Some(repository);

    let (tools, admin) = Builder::new().inherit_environment().build()?;
    admin.add_connector(ProcessConnector::new("git", settings)?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;

    for arguments in [json!({ "count": 3 }), json!({ "paths": ["--output=stolen"] })] {
        println!("git.log {arguments}");
        let outcome = tools
            .call(CallRequest::new(Caller::new("agent"), ToolProposal::new("git.log", arguments)))
            .await;
        outcome.result.iter().for_each(|result| print!("{}", result.plain_text));
        outcome.error.iter().for_each(|error| println!("{}: {error}", outcome.status));
        if let Some(confinement) = &outcome.attestation.ok_or("it was not attested")?.confinement {
            println!("(held by {})\n", confinement.mechanism);
        }
    }
    Ok(())
}
