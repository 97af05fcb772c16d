//! A plan as a person reads it before saying yes.

use gcs_capability::{ApprovalRequest, Body, DryRun, HttpRequest, Step};

use super::text::{Fields, count, headline, joined, one_line, time};

pub(crate) fn dry_run(dry_run: &DryRun) -> String {
    let mut fields = Fields::default();
    add_plan(&mut fields, dry_run);
    let verdict = match (dry_run.dry_run_ok, dry_run.human_approval_required) {
        (false, _) => "would be denied",
        (true, true) => "would wait for a person's approval",
        (true, false) => "would run",
    };
    format!("{}@{} {verdict}\n{}", dry_run.capability_id, dry_run.connector_id, fields.finish())
}

pub(crate) fn approval(request: &ApprovalRequest) -> String {
    let mut fields = Fields::default();
    fields.add("does", headline(&request.description));
    if let Some(reason) = &request.reason {
        fields.add("caller says", format!("\"{}\"", one_line(reason)));
    }
    fields.add(
        "and expects",
        joined(
            request.expected_side_effects.iter().map(|effect| format!("\"{}\"", one_line(effect))),
        ),
    );
    add_plan(&mut fields, &request.dry_run);
    fields
        .add("approval", format!("{}, until {}", request.approval_id, time(request.expires_at_ms)));
    format!(
        "{} asks to call {}\n{}",
        one_line(&request.caller.user),
        request.route(),
        fields.finish()
    )
}

/// One line for a table.
pub(crate) fn summary(dry_run: &DryRun) -> String {
    joined(dry_run.plan.steps.iter().map(heading))
}

fn add_plan(fields: &mut Fields, dry_run: &DryRun) {
    for step in &dry_run.plan.steps {
        let details = match step {
            Step::Http(request) => request_details(request),
            Step::Payload { payload, .. } => format!("{payload:#}"),
            _ => String::new(),
        };
        fields.add("plan", format!("{}\n{details}", heading(step)));
    }
    if let Some(envelope) = &dry_run.plan.envelope {
        let requests = count(envelope.max_requests as usize, "request");
        fields.add(
            "plan",
            format!(
                "up to {requests} ({}) to {}",
                joined(&envelope.methods),
                joined(&envelope.destinations)
            ),
        );
    }
    fields.add("credentials", joined(&dry_run.simulated_effects.secrets_required));
    fields.add("risks", joined(&dry_run.risk_flags));
    for rule in &dry_run.rules {
        fields.add("because", format!("{} ({})", rule.explanation, rule.id));
    }
}

fn heading(step: &Step) -> String {
    match step {
        Step::Http(request) => format!("{} {}", request.method, request.url),
        Step::File(access) => format!(
            "{} {:?} in the folder {}",
            access.mode,
            format!("./{}", access.path),
            access.folder
        ),
        Step::Payload { summary, .. } => one_line(summary),
        other => format!("{other:?}"),
    }
}

fn request_details(request: &HttpRequest) -> String {
    let headers: String =
        request.headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
    let is_json = request
        .headers
        .iter()
        .any(|(name, value)| name == "content-type" && value.contains("json"));
    let body = match &request.body {
        None => return headers,
        Some(Body::Text(text)) => {
            // Indented only if that loses nothing, as it would with a repeated key.
            let parsed = serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| is_json);
            let same = parsed.filter(|value| {
                gcs_capability::canonical::to_string(value).is_ok_and(|again| again == *text)
            });
            same.map_or_else(|| text.clone(), |value| format!("{value:#}"))
        }
        Some(body) => {
            let bytes = body.as_bytes();
            format!("({}, {})", count(bytes.len(), "byte"), gcs_capability::Digest::sha256(bytes))
        }
    };
    format!("{headers}\n{body}")
}
