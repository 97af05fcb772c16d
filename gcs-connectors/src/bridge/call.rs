//! Carrying out an operation: its request, the further ones, and the result that is shaped from the answers.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use gcs_contract::{Delivery, Error, ErrorKind, Media, Result};
use gcs_intermediary::{Output, Permit};
use serde_json::{Value, json};

use super::manifest::Operation;
use super::request::{self, FollowUp, MAX_FOLLOW_UPS};
use super::template::Templates;
use crate::shared::content::Content;
use crate::shared::manifest::with_defaults;
use crate::shared::{api, settings};

const AT_ONCE: usize = 8;
const NEEDS_SIGN_ON: &str = "organizations for which this token lacks single sign-on are left out";

pub(super) async fn execute(permit: Permit, templates: Arc<Templates>) -> Result<Output> {
    let contract = permit.contract();
    let operation: Operation = settings::binding_of(contract)?;
    let response = permit.http().send(api::planned_request(&permit)?).await?;
    if let Some(done) = response.see_other() {
        return Ok(done);
    }

    let is_shaped = operation.result.is_some()
        || !operation.then.is_empty()
        || !operation.errors.is_empty()
        || !operation.notes.is_empty();
    if !is_shaped && operation.request.rpc.is_none() {
        return api::response::read(response).await;
    }

    // GitHub says only here that it has left out what needs a single sign-on.
    let is_partial =
        response.header("x-github-sso").is_some_and(|value| value.starts_with("partial-results"));
    let mut notes = Vec::from_iter(is_partial.then(|| NEEDS_SIGN_ON.to_owned()));

    let mut first = api::response::read_whole(response).await?;
    if operation.request.rpc.is_some() && !first.is_error {
        first = rpc_result(first)?;
    }
    if first.is_error || !is_shaped {
        return Ok(first);
    }

    let arguments = with_defaults(contract, permit.arguments());
    let context = json!({ "arguments": arguments, "response": content_of(first) });
    if let Some(why) = texts_of(&operation.errors, &templates, &context)?.pop() {
        return Ok(Output::text(why).into_error());
    }

    let mut follow_ups =
        request::follow_ups(&operation.then, contract, &templates, &context).map_err(unexpected)?;
    if follow_ups.len() > MAX_FOLLOW_UPS {
        follow_ups.truncate(MAX_FOLLOW_UPS);
        notes.push(format!("only the first {MAX_FOLLOW_UPS} items were fetched"));
    }

    let asked = follow_ups.len();
    let mut answers = fetch_all(&permit, follow_ups, operation.returns_file).await?;
    if let Some(failed) = answers.iter().position(|answer| answer.is_error) {
        return Ok(answers.swap_remove(failed));
    }
    if answers.len() < asked {
        notes.push(format!("{} of the items no longer exist", asked - answers.len()));
    }

    let shaping = move |permit: Permit| {
        let mut output = shape(&operation, &templates, context, answers, &permit)?;
        output.left_out.extend(notes);
        Ok(output)
    };
    permit.compute(shaping).await
}

/// JSON-RPC 1.0 gives both members, and the one that does not apply is null.
fn rpc_result(answer: Output) -> Result<Output> {
    let mut answer = answer.structured.unwrap_or_default();
    if !answer["error"].is_null() {
        return Ok(Output::json(answer["error"].take()).into_error());
    }
    answer.get_mut("result").map(Value::take).map(Output::json).ok_or_else(unexpected_form)
}

/// The answers in order, without those that are optional and were not found.
async fn fetch_all(
    permit: &Permit,
    follow_ups: Vec<FollowUp>,
    as_file: bool,
) -> Result<Vec<Output>> {
    let fetch = |follow_up: FollowUp| async move {
        let response = permit.http().send(&follow_up.request).await?;
        if follow_up.is_optional && matches!(response.status(), 404 | 410) {
            return Ok(None);
        }
        if !as_file || !response.is_success() {
            return api::response::read_whole(response).await.map(Some);
        }

        let media_type = response.header("content-type").unwrap_or_default().to_owned();
        Ok(Some(Output::media(Media::new(media_type, response.bytes().await?))))
    };

    let answers = futures::stream::iter(follow_ups).map(fetch).buffered(AT_ONCE);
    let answers: Vec<_> = answers.try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

/// It blocks.
fn shape(
    operation: &Operation,
    templates: &Templates,
    mut context: Value,
    answers: Vec<Output>,
    permit: &Permit,
) -> Result<Output> {
    let file = answers.first().and_then(|answer| answer.media.first());
    let mut output = match file.filter(|_| operation.returns_file) {
        Some(file) => {
            Content { bytes: &file.data, media_type: &file.content_type, ..Content::default() }
                .read(permit)?
        }
        None => {
            context["responses"] = answers.into_iter().map(content_of).collect();
            let template = operation.result.clone().unwrap_or_else(|| "=response".into());
            let filled = templates.fill(&template, &context).map_err(unexpected)?;
            checked(filled, &context["response"])?
        }
    };

    output.left_out.extend(texts_of(&operation.notes, templates, &context)?);
    Ok(output)
}

/// An error, or a proxy's page, that comes with the status 200 has none of the fields that a result takes.
fn checked(filled: Value, response: &Value) -> Result<Output> {
    if !is_blank(&filled) {
        return Ok(match filled {
            Value::String(text) => Output::text(text),
            value => Output::json(value),
        });
    }

    // Only a list may be empty, and some providers then leave it out of their answer.
    let is_list = filled.is_array()
        || filled.as_object().is_some_and(|members| members.values().any(Value::is_array));
    match response {
        Value::String(page) if !page.is_empty() => {
            Ok(Output::text(format!("{}: {page:.500}", unexpected_form().message())).into_error())
        }
        refusal if !refusal["error"].is_null() => Ok(Output::json(refusal.clone()).into_error()),
        Value::Object(_) | Value::Array(_) if is_list => Ok(Output::json(filled)),
        _ => Err(unexpected_form().with_message("the provider's answer has nothing in it")),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_blank),
        _ => false,
    }
}

fn texts_of(expressions: &[Value], templates: &Templates, context: &Value) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for expression in expressions {
        if let Value::String(text) = templates.fill(expression, context).map_err(unexpected)? {
            texts.push(text);
        }
    }
    Ok(texts)
}

fn content_of(output: Output) -> Value {
    output.structured.or(output.text.map(Into::into)).unwrap_or_default()
}

/// The cause may quote the provider.
fn unexpected(_: Error) -> Error {
    unexpected_form()
}

fn unexpected_form() -> Error {
    let message = "the provider's answer does not have the form that the bridge expects";
    Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown)
}
