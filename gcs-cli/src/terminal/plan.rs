//! A plan as a person reads it before saying yes.

use gcs_capability::{ApprovalRequest, DryRun};

use super::text::{Fields, one_line};
use crate::format::{headline, joined, time};

pub(crate) fn dry_run(dry_run: &DryRun) -> String {
    let mut fields = Fields::default();
    add_plan(&mut fields, dry_run);
    let may = |allowed| if allowed { "may" } else { "may not" };
    if dry_run.dry_run_ok {
        fields.add(
            "result",
            format!(
                "{} be memorized, and {} be trained on",
                may(dry_run.may_memorize),
                may(dry_run.may_train)
            ),
        );
    }
    let verdict = match (dry_run.dry_run_ok, dry_run.human_approval_required) {
        (false, _) => "would be denied",
        (true, true) => "would wait for a person's approval",
        (true, false) => "would run",
    };
    format!("{} {verdict}\n{}", dry_run.route(), fields.finish())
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
    if !request.dry_run.flows.is_empty() {
        fields.add("note", crate::format::grant::lasting_flows(&request.dry_run));
        if let Some(advice) = crate::format::session::reset_advice_for(request) {
            fields.add("note", advice);
        }
    }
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
    joined(
        dry_run
            .plan
            .steps
            .iter()
            .filter_map(|step| step.to_string().lines().next().map(str::to_owned)),
    )
}

fn add_plan(fields: &mut Fields, dry_run: &DryRun) {
    dry_run.plan.steps.iter().for_each(|step| fields.add("plan", step));
    dry_run.plan.envelope.iter().for_each(|envelope| fields.add("plan", envelope));
    for note in &dry_run.routing {
        fields.add(
            if note.chosen { "route" } else { "not" },
            format!("{}: {}", note.route, note.reason),
        );
    }
    fields.add("credentials", joined(&dry_run.simulated_effects.secrets_required));
    fields.add("risks", joined(&dry_run.risk_flags));
    for rule in &dry_run.rules {
        fields.add("because", format!("{} ({})", rule.explanation, rule.id));
    }
}
