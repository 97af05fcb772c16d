//! A host's own model loop, with no MCP: tools go out in Anthropic's or OpenAI's form, and every
//! outcome comes back as a tool result.
//!
//! No model is called. Where a host would send `request` to one, this prints it and takes the
//! replies from a script, which makes the mistakes that models make.

use gcs_capability::{
    Builder, CallRequest, Caller, ModelLocation, NativeConnector, Pattern, Result, Reviewer, Tool,
    ToolProposal, Toolbox,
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
    let toolbox = Toolbox::new(tools);
    let offer = toolbox.offer(&caller).await?;
    let offered: Vec<_> = offer.tools.iter().map(Tool::to_anthropic).collect();
    let request = json!({ "system": offer.instructions, "tools": offered });
    println!("{request:#}");

    let replies = [
        ("math_squares", json!({ "number_lt": "4" })),
        ("math_squares", json!({ "number_lt": 5000, "gcs_filter": "add" })),
        (
            "run_script",
            json!({ "code": "return (await tools.math_squares({ number_lt: 9 })).at(-1)" }),
        ),
        ("math_squares", json!({ "limit": 4 })),
        ("math_reset", json!({})),
    ];
    for (turn, (name, input)) in replies.into_iter().enumerate() {
        let id = format!("call_{turn}");
        let proposal = ToolProposal::new(name, input).with_id(&id);
        let reply = toolbox.call(CallRequest::new(caller.clone(), proposal)).await;
        println!("{}", reply.result.to_anthropic(&id));
    }
    Ok(())
}
