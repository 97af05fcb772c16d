//! A person is asked once about a task, and the agent is held to their answer. It then hands part of
//! the task to a sub-agent, who gets less still.
//!
//! Run it with `cargo run --example mandate`.

use gcs_capability::{
    Allowance, Answer, Bound, Briefing, Builder, CallRequest, CallStatus, Caller, MandateTerms,
    ModelLocation, NativeConnector, Pattern, Result, Reviewer, Tool, ToolIntermediary,
    ToolProposal,
};
use serde_json::json;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Payment {
    payee: String,
    amount: u32,
    memo: String,
}

async fn pay(payment: Payment) -> Result<String> {
    Ok(format!("Paid {} to {} for {}.", payment.amount, payment.payee, payment.memo))
}

#[tokio::main]
async fn main() -> Result<()> {
    let (tools, admin) = Builder::new().build()?;
    admin
        .add_connector(NativeConnector::new("bank")?.write("bank.pay", "Pays somebody.", pay))
        .await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("dana")).await?;
    let agent = Caller::new("dana").with_model(ModelLocation::Local).in_session("bills");

    // A host offers this tool beside the others. Here a script stands in for the model that calls it.
    let bounds = json!({ "payee": ["gas", "water"], "amount": { "max": 80 } });
    let task = json!({
        "purpose": "Pay this month's bills",
        "allow": [{ "tool": "bank_pay", "calls": 3, "arguments": bounds }],
    });
    let proposal = ToolProposal::new(Tool::request_mandate()?.name(), task);
    let _waiting = tools.call(CallRequest::new(agent.clone(), proposal)).await;

    // The host shows the question, and the person agrees to two calls of the three.
    let request = &admin.approvals().await?[0];
    println!("{}\n", Briefing::of(request));
    let mut answer = Answer::allow("dana");
    answer.narrowing.calls = Some(2);
    let mandate_id = admin.answer(&request.approval_id, &answer).await?.mandate_ids.remove(0);

    // The sub-agent carries its mandate as a fence, and draws on the same two calls.
    let water = Allowance::new("bank.pay".parse()?)
        .with("payee", Bound::equals("water"))
        .with("amount", Bound::between(0, 40))
        .with_free("memo");
    let terms = MandateTerms::new("Pay the water bill").allow(water);
    let derived = tools.derive_mandate(&agent.clone().under(mandate_id), terms).await?;
    let sub_agent = agent.clone().as_agent("water").under(derived.mandate_id);

    for (caller, payee, amount, expected) in [
        (&agent, "gas", 75, CallStatus::Completed),
        (&agent, "stranger", 75, CallStatus::ApprovalPending),
        (&agent, "gas", 75_000, CallStatus::ApprovalPending),
        (&sub_agent, "gas", 30, CallStatus::Denied),
        (&sub_agent, "water", 30, CallStatus::Completed),
        (&agent, "water", 30, CallStatus::ApprovalPending),
    ] {
        let arguments = json!({ "payee": payee, "amount": amount, "memo": "December" });
        let proposal = ToolProposal::new("bank_pay", arguments);
        let outcome = tools.call(CallRequest::new(caller.clone(), proposal)).await;

        let who = if caller.agent.is_some() { "The sub-agent" } else { "The agent" };
        println!("{who} pays {amount} to {payee}: {}", outcome.status);
        assert_eq!(outcome.status, expected);
    }
    Ok(())
}
