//! What every connector must do.

use std::sync::Arc;

use gcs_contract::{
    Body, CallStatus, Caller, ErrorKind, ModelLocation, Pattern, Plan, Result, ToolProposal,
};
use serde_json::Value;

use super::require;
use crate::model::sample::PLAIN_TEXT;
use crate::{
    Answer, Builder, CallOutcome, CallRequest, Connector, Reviewer, ToolIntermediary,
    sample_arguments,
};

/// Checks `connector` in an intermediary that `builder` makes, and fails with the first promise
/// that it breaks.
///
/// Its record, contracts and plans must be valid, and the same each time. Each of `calls` must
/// complete, and is allowed if it asks. Its reads are also run with made-up arguments, and may
/// fail, but must neither panic nor leave their plan. No other mutation is run. Text in an argument
/// must stay one value in a query or a JSON body.
///
/// It cannot tell whether a class is true, nor whether a result is right. Later releases may check
/// more.
pub async fn check_connector(
    connector: impl Connector,
    builder: Builder,
    calls: impl IntoIterator<Item = ToolProposal>,
) -> Result<()> {
    let (connector, (tools, admin)) = (Arc::new(connector), builder.build()?);
    let request = |proposal| {
        let caller = Caller::new("tester").with_model(ModelLocation::Local);
        CallRequest::new(caller, proposal)
            .in_session_of_its_own()
            .with_approver(&admin.right_to_answer(), Answer::allow("tester"))
    };
    let checking = async {
        require(connector.record() == connector.record(), "its record is the same each time")?;
        let first = admin.add_connector(Arc::clone(&connector)).await?;
        first.skipped.iter().try_for_each(|it| {
            require(false, &format!("{} is usable ({})", it.source, it.reason))
        })?;
        let entries = admin.proposed(&Pattern::all()).await?;
        require(!entries.is_empty(), "it offers something")?;
        admin.approve(&entries, &Reviewer::admin("tester")).await?;
        let again = admin.add_connector(Arc::clone(&connector)).await?;
        require(
            again.unchanged == entries.len() && again.proposed.is_empty(),
            "discovering twice gives the same contracts",
        )?;
        let made_up = entries.iter().flat_map(|entry| {
            let contract = &entry.contract;
            [false, true].map(|all| {
                (
                    ToolProposal::new(
                        contract.route(),
                        sample_arguments(&contract.input_schema, all),
                    ),
                    contract.is_read(),
                    false,
                )
            })
        });
        for (proposal, runs, must_complete) in
            made_up.chain(calls.into_iter().map(|it| (it, true, true))).collect::<Vec<_>>()
        {
            let (name, mut plans) = (proposal.tool_name.clone(), Vec::new());
            for _ in 0..2 {
                let planned = tools.call(request(proposal.clone()).dry_run()).await;
                behaved(&name, &planned)?;
                plans.push(planned.dry_run.map(|it| it.plan));
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
            require(
                plans[0] == plans[1],
                &format!("{name} has the same plan for the same arguments"),
            )?;
            for text in ["a&b=c", "a\"b"].into_iter().filter(|_| !must_complete) {
                let mut awkward = proposal.clone();
                replace_made_up_text(&mut awkward.arguments, text);
                let planned = tools.call(request(awkward).dry_run()).await;
                behaved(&name, &planned)?;
                if let (Some(plain), Some(awkward)) = (&plans[0], planned.dry_run) {
                    require(
                        shape(plain) == shape(&awkward.plan),
                        &format!("{name} keeps the text {text} one value in its request"),
                    )?;
                }
            }
            if runs {
                let outcome = tools.call(request(proposal)).await;
                behaved(&name, &outcome)?;
                require(
                    !must_complete || outcome.status == CallStatus::Completed,
                    &format!(
                        "{name} completes ({})",
                        outcome.error.map_or(outcome.status.to_string(), |it| it.to_string())
                    ),
                )?;
            }
        }
        Ok(())
    };
    let verdict = checking.await;
    admin.shut_down().await;
    verdict
}

fn replace_made_up_text(value: &mut Value, text: &str) {
    match value {
        Value::String(plain) if plain == PLAIN_TEXT => *plain = text.into(),
        Value::Array(items) => items.iter_mut().for_each(|it| replace_made_up_text(it, text)),
        Value::Object(all) => all.values_mut().for_each(|it| replace_made_up_text(it, text)),
        _ => {}
    }
}

/// For each request, how many parameters its query has, and whether its body is JSON.
fn shape(plan: &Plan) -> Vec<(usize, bool)> {
    let is_json = |body: &Body| serde_json::from_slice::<Value>(body.as_bytes()).is_ok();
    let parameters = |url: &str| url.split_once('?').map_or(0, |(_, it)| it.split('&').count());
    plan.requests().map(|it| (parameters(&it.url), it.body.iter().any(is_json))).collect()
}

fn behaved(name: &str, outcome: &CallOutcome) -> Result<()> {
    let fault = outcome.error.iter().find(|it| {
        matches!(it.kind(), ErrorKind::Internal | ErrorKind::PlanViolation | ErrorKind::Integrity)
    });
    fault.map_or(Ok(()), |error| {
        require(
            false,
            &format!("{name} keeps to its contract and plan, and does not panic ({error})"),
        )
    })
}
