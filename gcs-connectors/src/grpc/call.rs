//! One call: its request, and collecting its answer.

use std::time::Duration;

use gcs_contract::{CapabilityContract, HttpRequest, Result};
use gcs_intermediary::{Output, Permit};
use serde_json::{Value, json};

use super::codec::Codec;
use super::wire::{self, Messages, Status};
use crate::shared::api;

pub(super) fn build(
    codec: &Codec,
    contract: &CapabilityContract,
    arguments: &Value,
) -> Result<HttpRequest> {
    let (message, understood) = codec.encode(arguments)?;
    let timeout = format!("{}m", contract.execution.timeout_ms.min(99_999_999));
    let mut request = wire::request(api::base_of(contract)?, &contract.source.name, &message)
        .with_header("grpc-timeout", timeout);
    request.reading = Some(format!("{understood:#}"));
    Ok(api::with_credentials(request, contract))
}

pub(super) async fn run(codec: &Codec, permit: &Permit) -> Result<Output> {
    let Some(bound) = &codec.binding.stream else {
        let mut messages = Messages::of(permit.http().send(api::planned_request(permit)?).await?)?;
        let first = messages.next().await?;
        if first.is_some() && messages.next().await?.is_some() {
            return Err(wire::broken("the server sent several answers"));
        }
        return match (messages.status()?, first) {
            (Status { code: "OK", .. }, Some(message)) => Ok(Output::json(codec.decode(&message)?)),
            (Status { code: "OK", .. }, None) => Err(wire::broken("the server sent no answer")),
            (status, _) => Ok(failure(status.into_json())),
        };
    };
    let (mut collected, mut bytes) = (Vec::new(), 0);
    // A server may send not even its headers until it has something to say.
    let collecting = async {
        let mut messages = Messages::of(permit.http().send(api::planned_request(permit)?).await?)?;
        while let Some(message) = messages.next().await? {
            bytes += message.len();
            // JSON is larger than the messages, and must stay within the limit too.
            if collected.len() == bound.max_messages
                || (bytes > permit.limits().max_response_bytes / 4 && !collected.is_empty())
            {
                return Ok(None);
            }
            collected.push(codec.decode(&message)?);
        }
        messages.status().map(Some)
    };
    let status = tokio::time::timeout(Duration::from_millis(bound.max_ms), collecting)
        .await
        .unwrap_or(Ok(None))?;
    Ok(match status {
        None | Some(Status { code: "OK", .. }) => {
            Output::json(json!({ "messages": collected, "truncated": status.is_none() }))
        }
        Some(status) => {
            let mut answer = status.into_json();
            answer["messages"] = collected.into();
            failure(answer)
        }
    })
}

fn failure(answer: Value) -> Output {
    let is_fault =
        ["DATA_LOSS", "DEADLINE_EXCEEDED", "INTERNAL"].iter().any(|code| answer["code"] == *code);
    let mut output = Output::json(answer).into_error();
    output.is_fault = is_fault;
    output
}
