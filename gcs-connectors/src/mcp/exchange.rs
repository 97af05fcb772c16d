//! Carrying out one plan, with the further rounds in which a server asks for input.

use std::sync::Arc;

use gcs_contract::{Delivery, Error, ErrorKind, Result, Step};
use gcs_intermediary::{Output, Permit};
use serde_json::{Map, json};

use super::content;
use super::listener::{Call, elicit};
use super::session::Session;

const MAX_ROUNDS: usize = 10;

pub(super) async fn execute(session: &Session, permit: Permit) -> Result<Output> {
    let call =
        Arc::new(Call { permit, began: std::time::Instant::now(), questions: Default::default() });
    let permit = &call.permit;
    let Some(Step::Payload { payload, .. }) = permit.plan().steps.first() else {
        return Err(Error::new(ErrorKind::Internal, "the plan has no request"));
    };
    // A mutation is never sent twice, so it must not be the one to find that the session is over.
    if !permit.contract().is_read()
        && session.may_expire()
        && let Err(error) = session.probe().await
    {
        permit.confirm_not_sent();
        return Err(error.with_delivery(Delivery::NotSent));
    }
    let (method, mut params) =
        (payload["method"].as_str().unwrap_or_default(), payload["params"].clone());
    describe_span(permit, method);
    for round in 0..MAX_ROUNDS {
        if let Some(span) = permit.span() {
            params["_meta"]["traceparent"] = span.context().to_string().into();
        }
        if let Some(level) = permit.log_level().filter(|_| !session.has_handshake()) {
            params["_meta"]["io.modelcontextprotocol/logLevel"] = level.into();
        }

        let mut result = match session.request(method, params, Arc::downgrade(&call)).await {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => {
                let mut output = Output::text(&*error.message).into_error();
                output.is_fault = error.code == rmcp::model::ErrorCode::INTERNAL_ERROR;
                output.structured = Some(
                    json!({ "code": error.code.0, "message": error.message, "data": error.data }),
                );
                return Ok(output);
            }
            Err(error) if round > 0 => return Err(error.with_delivery(Delivery::Unknown)),
            Err(error) => {
                if error.delivery() == Delivery::NotSent {
                    permit.confirm_not_sent();
                }
                return Err(error);
            }
        };
        if result["resultType"].is_null() || result["resultType"] == "complete" {
            // The question may be another call's, and its answer must not be lost.
            drop(call.questions.write().await);
            return Ok(content::output(result));
        }
        if result["resultType"] != "input_required" {
            let kind = result["resultType"].to_string();
            let message = format!("the server's result is of an unknown kind\n  {kind:.100}");
            return Err(Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown));
        }

        let mut answers = Map::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            if request["method"] != "elicitation/create" {
                let message = "the server needs sampling or roots, which are not offered to it";
                return Err(
                    Error::new(ErrorKind::Unsupported, message).with_delivery(Delivery::Unknown)
                );
            }
            answers.insert(key.clone(), elicit(Some(permit), key, &request["params"]).await);
        }
        params = payload["params"].clone();
        if !answers.is_empty() {
            params["inputResponses"] = answers.into();
        }
        if result["requestState"].is_string() {
            params["requestState"] = result["requestState"].take();
        }
    }
    let message = format!("the server asked for input more than {MAX_ROUNDS} times");
    Err(Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown))
}

/// Gives the call's span the name and attributes of OpenTelemetry's conventions for an MCP client.
fn describe_span(permit: &Permit, method: &str) {
    let Some(span) = permit.span() else { return };
    let name = &permit.contract().source.name;

    span.set("mcp.method.name", method);
    match method {
        "tools/call" => {
            span.set("gen_ai.operation.name", "execute_tool");
            span.set("gen_ai.tool.name", name);
        }
        "prompts/get" => span.set("gen_ai.prompt.name", name),
        // A resource's URI may be an argument.
        _ => return span.rename(method.into()),
    }
    span.rename(format!("{method} {name}"));
}
