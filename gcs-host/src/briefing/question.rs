//! All that a person is told about one waiting call, the most telling first.

use std::collections::BTreeMap;
use std::fmt;

use gcs_contract::{Approvers, ArgumentRole, FlowAllowance, RiskFlag, Rule, Step};
use gcs_intermediary::{ApprovalRequest, AskedItem, Audience, blocking, reveal_text};
use gcs_policy::Action;
use serde_json::Value;

use super::preview::{Preview, current_file, planned_diff};

const MAX_DESCRIPTION_CHARS: usize = 200;

/// A question that a person can judge at a glance. Its `Display` is the whole of it as plain text.
///
/// Every text in it has its hidden characters spelt out. Show the parts in the order of the fields,
/// and then the request's [choices](ApprovalRequest::choices).
///
/// ```
/// use gcs_host::Briefing;
/// use gcs_intermediary::ApprovalRequest;
///
/// fn print(request: &ApprovalRequest) {
///     println!("{}", Briefing::of(request));
///     for choice in request.choices("dana") {
///         println!("- {}", choice.label);
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Briefing {
    /// Who wants to do what to which thing.
    pub headline: String,
    /// What is unusual: a new recipient, a larger amount, private data and where it is from.
    pub unusual: Vec<String>,
    /// Who must allow it and who has, unless it needs just any one person, or only its caller.
    pub approvers: Option<String>,
    /// If a mandate is asked for, what it would allow.
    pub items: Vec<AskedItem>,
    /// The edit or the message, as such things are usually read.
    pub preview: Option<Preview>,
    /// The capability, with its connector.
    pub route: String,
    /// The exact request, step by step.
    pub steps: Vec<String>,
    /// What the provider says that the capability does, in quotes.
    pub provider_says: Option<String>,
    /// What the model says of the call, each in quotes. Nothing has verified it.
    pub model_says: Vec<String>,
    /// The call's risks.
    pub risks: Vec<String>,
    /// Why a person is asked, each with its rule's id.
    pub reasons: Vec<String>,
}

impl Briefing {
    /// The question about `request`.
    pub fn of(request: &ApprovalRequest) -> Self {
        Self::with_file(request, None)
    }

    /// The same, but a file that would be replaced is compared with what it holds now.
    ///
    /// That shows the file's text, so use this only for a person who may read this machine's files.
    pub async fn with_local_files(request: &ApprovalRequest) -> Self {
        let owned = request.clone();
        let current = blocking(move || Ok(current_file(&owned))).await;
        Self::with_file(request, current.ok().flatten().as_deref())
    }

    fn with_file(request: &ApprovalRequest, current: Option<&str>) -> Self {
        let dry_run = &request.dry_run;
        let is_call = request.mandate.is_none();

        let mut items = request.mandate.as_ref().map(|asked| asked.items()).unwrap_or_default();
        for item in &mut items {
            item.text = one_line(&item.text);
        }

        // The plan's diff is the preview.
        let has_diff = planned_diff(request).is_some();
        let steps = dry_run.plan.steps.iter().map(|step| match step {
            Step::Change(change) => change.summary(),
            Step::Payload { summary, payload } if has_diff && payload.get("diff").is_some() => {
                let mut payload = payload.clone();
                payload["diff"] = "(as above)".into();
                Step::Payload { summary: summary.clone(), payload }.to_string()
            }
            other => other.to_string(),
        });
        let steps = steps.chain(dry_run.plan.envelope.iter().map(ToString::to_string));
        // Flows are among what is unusual. That reads run, or that a mandate has answered, is no reason to ask.
        let is_reason = |rule: &&Rule| {
            is_call
                && !["flow", "default.read"].contains(&&*rule.id)
                && !rule.id.starts_with("grant.")
        };
        let rules = dry_run.rules.iter().filter(is_reason);
        let description = request.description.trim();

        Self {
            headline: one_line(&request.headline()),
            unusual: unusual(request).iter().map(|remark| one_line(remark)).collect(),
            approvers: approvers(&request.audience).map(|text| one_line(&text)),
            items,
            preview: Preview::of(request, current),
            route: request.route().to_string(),
            steps: steps.filter(|_| is_call).map(|step| reveal_text(&step)).collect(),
            provider_says: (is_call && !description.is_empty())
                .then(|| quoted(&shortened(description))),
            model_says: request
                .reason
                .iter()
                .chain(&request.expected_side_effects)
                .map(|words| quoted(words))
                .collect(),
            risks: dry_run.risk_flags.iter().map(RiskFlag::to_string).collect(),
            reasons: rules
                .map(|rule| one_line(&format!("{} ({})", rule.explanation, rule.id)))
                .collect(),
        }
    }
}

fn approvers(audience: &Audience) -> Option<String> {
    let needed = audience.in_words().filter(|_| audience.approvers != [Approvers::caller()])?;
    let names: Vec<_> = audience.allowed_by.iter().map(|person| person.user.as_str()).collect();

    Some(match &names[..] {
        [] => format!("It needs {needed}."),
        names => format!("It needs {needed}. Allowed so far by {}.", names.join(", ")),
    })
}

fn unusual(request: &ApprovalRequest) -> Vec<String> {
    let dry_run = &request.dry_run;
    let mut remarks = Vec::new();

    if dry_run.rules.iter().any(|rule| rule.id == "session.flagged") {
        let remark = "This session has read text that may be steering the model. Until the session is reset, only an answer to request_mandate lasts.";
        remarks.push(remark.into());
    }
    // A name such as `transfer` is enough to bound an answer, but too little for a warning.
    let has_money = dry_run.risk_flags.contains(&RiskFlag::Financial)
        || !request.stakes.names(ArgumentRole::Amount).is_empty();
    remarks.extend(match request.stakes.action {
        _ if dry_run.plan.only_looks => {
            Some("It cannot be done as it was asked. To allow it only tells the model why.".into())
        }
        Action::Deletes if dry_run.plan.change().is_some() => {
            Some("It deletes a file, which is kept for a while so that this can be undone.".into())
        }
        Action::Controls => Some("It changes who has access, or a setting.".into()),
        Action::Pays if has_money => Some("It may move or spend money.".into()),
        Action::Deletes => Some("It removes something, perhaps for good.".into()),
        Action::Runs => Some("It runs code or a command.".into()),
        _ => None,
    });
    remarks.extend(request.unusual.iter().cloned());

    // A mandate's flows are among its items.
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for flow in dry_run.flows.iter().filter(|_| request.mandate.is_none()) {
        sources.entry(&flow.destination).or_default().push(flow.source.clone());
    }
    for (destination, sources) in sources {
        let place = if destination.is_model() {
            ", which is not on this device"
        } else if !destination.is_open() && sources == [dry_run.connector_id.clone()] {
            ", its own provider, where others may read it"
        } else {
            ""
        };
        let flow = FlowAllowance::to(destination.clone()).only_from(sources);
        remarks.push(format!("It could take private {flow}{place}."));
    }
    remarks
}

/// The start of a description, on one line.
fn shortened(description: &str) -> String {
    let paragraphs =
        description.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let text = paragraphs.collect::<Vec<_>>().join(" – ");

    match text.char_indices().nth(MAX_DESCRIPTION_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Somebody else's words, on one line and in quotes, so that they cannot pass for ours.
fn quoted(words: &str) -> String {
    one_line(&Value::from(words).to_string())
}

fn one_line(text: &str) -> String {
    reveal_text(text).replace('\n', "\\n").replace('\r', "\\r")
}

/// Only our own words start a line. All else is indented.
impl fmt::Display for Briefing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)?;
        for remark in &self.unusual {
            write!(f, "\n! {remark}")?;
        }

        if let Some(approvers) = &self.approvers {
            write!(f, "\n{approvers}")?;
        }

        if !self.items.is_empty() {
            f.write_str("\n")?;
        }
        for AskedItem { number, text, .. } in &self.items {
            write!(f, "\n    {number}. {text}")?;
        }
        if let Some(preview) = &self.preview {
            write!(f, "\n\n{}:\n{}", preview.title, indented(&preview.text))?;
        }
        if !self.steps.is_empty() {
            write!(
                f,
                "\n\nThe exact request, to {}:\n{}",
                self.route,
                indented(&self.steps.join("\n"))
            )?;
        }

        f.write_str("\n")?;
        if let Some(words) = &self.provider_says {
            write!(f, "\nIts provider says: {words}")?;
        }
        for words in &self.model_says {
            write!(f, "\nThe model says, unverified: {words}")?;
        }
        if !self.risks.is_empty() {
            write!(f, "\nRisks: {}.", self.risks.join(", "))?;
        }
        if !self.reasons.is_empty() {
            write!(f, "\nPolicy: {}.", self.reasons.join("; "))?;
        }
        Ok(())
    }
}

fn indented(text: &str) -> String {
    let lines: Vec<_> =
        text.lines().map(|line| format!("    {}", line.replace('\r', "\\r"))).collect();
    lines.join("\n")
}
