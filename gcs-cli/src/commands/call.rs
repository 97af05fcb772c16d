//! `call`.

use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use gcs_capability::Finding;
use gcs_capability::files::{NOT_UTF_8, decode_text};
use gcs_capability::{
    Answer, CallOutcome, CallRequest, CallStatus, Cancellation, Error, ErrorCode, ErrorKind, Event,
    Host, Limits, SanitizedData, ToolIntermediary, ToolProposal, json,
};
use serde_json::Value;

use crate::advice;
use crate::arguments::Call;
use crate::failure::{Failure, Outcome};
use crate::format::count;
use crate::home::{Location, new_session};
use crate::terminal::{Prompt, Ui, plan};

pub(super) async fn call(home: &Location, ui: &Ui, call: Call) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let is_alone = call.session.is_none();
    let session = call.session.unwrap_or_else(|| new_session("call"));
    let mut caller = host.caller().in_session(session).with_model(call.model);
    caller.mandate = call.mandate;
    let name = call.id.unwrap_or_default();
    let mut request = match call.resume {
        Some(approval_id) => CallRequest::resume(caller, approval_id),
        None => {
            let mut proposal = ToolProposal::new(
                &name,
                read_arguments(call.args.as_deref(), &host.config().limits)?,
            );
            proposal.reason = call.reason;
            CallRequest::new(caller, proposal)
        }
    };
    if is_alone {
        request = request.in_session_of_its_own();
    }
    let may_prompt = !call.yes && !call.dry_run && ui.is_interactive();
    if call.dry_run {
        request = request.dry_run();
    } else if call.yes {
        request =
            request.with_approver(&host.admin().right_to_answer(), Answer::allow(host.user()));
    } else if may_prompt {
        request = request.with_approver(
            &host.admin().right_to_answer(),
            Prompt { person: host.user().to_owned() },
        );
    }
    let mut events = host.tools().subscribe(host.admin().tenant());
    let calling = until_interrupted(&host, request);
    // A spinner would draw over the prompt.
    let outcome = if may_prompt { calling.await } else { ui.busy("Calling", calling).await };
    ui.result(&outcome, || match (&outcome.result, &outcome.dry_run) {
        (Some(result), _) => content(result),
        (None, Some(dry_run)) => plan::dry_run(dry_run),
        (None, None) => String::new(),
    });
    explain(&host, ui, &name, &outcome).await;
    // These have been sent by now.
    while let Ok(Some(event)) = tokio::time::timeout(Duration::ZERO, events.recv()).await {
        report_event(ui, event);
    }
    host.admin().shut_down().await;
    super::monitoring::flush(&host, ui).await;
    Ok(ExitCode::from(match outcome.status {
        CallStatus::Completed | CallStatus::Planned => 0,
        CallStatus::Denied => 3,
        CallStatus::ApprovalPending => 4,
        _ => 1,
    }))
}

fn report_event(ui: &Ui, event: Event) {
    match event {
        Event::HealthChanged { detail: Some(detail), .. } => {
            if let Some((_, output)) = detail.split_once('\n') {
                ui.note(&format!("The server's last output:\n{output}"));
            }
        }
        Event::SandboxRefused { connector_id, refusals, .. } => {
            for refusal in &refusals {
                ui.note(&advice::on_refusal(refusal, Some(&connector_id)));
            }
        }
        _ => {}
    }
}

/// Ctrl-C cancels the call instead of killing the process, so that it is still attested.
async fn until_interrupted(host: &Host, request: CallRequest) -> CallOutcome {
    let cancellation = Cancellation::new();
    let mut calling = host.tools().call(request.with_cancellation(&cancellation));
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => cancellation.cancel(),
        outcome = &mut calling => return outcome,
    }
    calling.await
}

pub(super) fn read_arguments(given: Option<&str>, limits: &Limits) -> Outcome<Value> {
    // Indentation may make a file larger than the arguments that it holds.
    let most = limits.max_argument_bytes.saturating_mul(4);
    let read = |source: &mut dyn Read| {
        let mut bytes = Vec::new();
        source.take((most as u64).saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = match given.map(|text| (text, text.strip_prefix('@'))) {
        None => return Ok(Value::Null),
        Some(("-", _)) => read(&mut std::io::stdin())
            .map_err(|error| Failure::io("cannot read standard input", &error))?,
        Some((_, Some(path))) => std::fs::File::open(path)
            .and_then(|mut file| read(&mut file))
            .map_err(|error| Failure::io(format_args!("cannot read {path}"), &error))?,
        Some((text, None)) => text.into(),
    };
    if bytes.len() > most {
        return Err(Error::limit(
            "the arguments are too large",
            "max_argument_bytes",
            limits.max_argument_bytes,
        )
        .into());
    }
    let text = decode_text(&bytes)
        .ok_or_else(|| Failure::usage(format!("cannot read --args: {NOT_UTF_8}")))?;
    if json::has_long_integer(&text) {
        return Err(Failure::usage("--args has an integer beyond 64 bits; write it as a string"));
    }
    json::parse(text.as_bytes(), limits.max_nesting).map_err(|error| match error.kind() {
        ErrorKind::LimitExceeded => error.into(),
        _ => Failure::usage(format!("--args is not JSON: {error}")),
    })
}

fn content(result: &SanitizedData) -> String {
    let is_only_json = gcs_capability::contract::canonical::to_string(&result.structured_fields)
        .is_ok_and(|json| json == result.plain_text);
    if is_only_json { format!("{:#}", result.structured_fields) } else { result.plain_text.clone() }
}

async fn explain(host: &Host, ui: &Ui, name: &str, outcome: &CallOutcome) {
    if let Some(result) = outcome.result.as_ref().filter(|_| !ui.json) {
        for finding in
            result.findings.iter().filter(|finding| finding.code != Finding::SANDBOX_REFUSAL)
        {
            ui.warn(&finding.message);
        }
        for (name, value) in &result.headers {
            ui.note(&format!("{name}: {value}"));
        }
        for part in &result.media {
            ui.note(&format!(
                "The result has {} of {}, which --json gives in Base64.",
                count(part.data.len(), "byte"),
                part.content_type
            ));
        }
    }
    if let (CallStatus::ApprovalPending, Some(id)) = (outcome.status, &outcome.approval_id) {
        ui.note(&format!("Nothing was sent. The call waits for a person, as approval {id}."));
        match host.admin().approval(id).await.ok().and_then(|request| request.audience.in_words()) {
            Some(needed) => ui.note(&format!("It needs {needed}.")),
            None => ui.hint(&format!(
                "`gcs approvals allow {id}`, then repeat the call; or repeat it with --yes"
            )),
        }
    }
    let Some(error) = &outcome.error else { return };
    ui.error(error.message());
    if outcome.may_have_taken_effect {
        ui.warn("the request may have taken effect; check before repeating it");
    }
    // A refusal is told of with its event, which also comes when a result only reads like a failure.
    let connector =
        outcome.attestation.as_ref().and_then(|attested| attested.call.connector_id.as_ref());
    if let Some(advice) = advice::on(error, connector).filter(|_| error.refusals().is_empty()) {
        ui.note(&advice);
    }

    match error.kind() {
        ErrorKind::NotApproved => ui.hint(&format!("`gcs show {name}`, then `gcs approve {name}`")),
        ErrorKind::StoreDamaged => ui.hint(advice::RESTORE),
        ErrorKind::InvalidArguments if !name.is_empty() => {
            ui.hint(&format!("`gcs show {name}` lists its arguments"))
        }
        // The library suggests only what may run; a person may also hear of the rest.
        ErrorKind::UnknownCapability if error.code() != Some(ErrorCode::SimilarCapability) => {
            let similar = host.admin().catalog().similar(name).await.unwrap_or_default();
            if let Some(id) = similar.first() {
                ui.note(&format!("did you mean {id}? It is not approved."));
            }
        }
        _ => {}
    }
}
