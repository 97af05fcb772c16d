//! A host's own model loop, with no MCP: tools go out in Anthropic's or OpenAI's form, and every
//! outcome comes back as a tool result.
//!
//! No model is called. Where a host would send `request` to one, this prints it and takes the
//! replies from a script, which makes the mistakes that models make.

use gcs_capability::{
    Builder, CallRequest, Caller, ModelLocation, NativeConnector, Pattern, Result, Reviewer, Tool,
    ToolIntermediary, ToolProposal, ToolResult,
};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Range {
    /// The number at which to stop.
    #[serde(rename = "number<")]
    below: u32,
}

async fn squares(range: Range) -> Result<Vec<u64>> {
    Ok((0..range.below.min(10_000).into()).map(|number| number * number).collect())
}

async fn reset(_: ()) -> Result<()> {
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let (tools, admin) = Builder::new().build()?;
    let math = NativeConnector::new("math")?.read("math.squares", "Lists square numbers.", squares);
    admin.add_connector(math.write("math.reset", "Clears the calculator.", reset)).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;

    let caller = Caller::new("agent").with_model(ModelLocation::Local).in_session("conversation-1");
    let offered = tools.tools(&caller).await?;
    let request = json!({ "tools": offered.iter().map(Tool::to_anthropic).collect::<Vec<_>>() });
    println!("{request:#}");

    let replies = [
        ("math_squares", json!({ "number_lt": "4" })),
        ("math_squares", json!({ "number_lt": 5000 })),
        ("math_squares", json!({ "limit": 4 })),
        ("math_reset", json!({})),
    ];
    for (turn, (name, input)) in replies.into_iter().enumerate() {
        let id = format!("call_{turn}");
        let proposal = ToolProposal::new(name, input).with_id(&id);
        let outcome = tools.call(CallRequest::new(caller.clone(), proposal)).await;
        println!("{}", ToolResult::new(&outcome, 300).to_anthropic(&id));
    }
    Ok(())
}
