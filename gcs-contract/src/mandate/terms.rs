//! The limits of a mandate: who holds it, until when, and what it admits.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::allowance::Allowance;
use super::flow_allowance::FlowAllowance;
use super::host_pattern::HostPattern;
use crate::base::destination::Destination;
use crate::base::error::{Error, Result};
use crate::base::id::ConnectorId;
use crate::base::operation::Cost;

const MAX_ALLOWANCES: usize = 256;
const MAX_PURPOSE_CHARS: usize = 2000;

/// The limits of a [`Mandate`](crate::Mandate). Whatever is left unset is not bounded.
///
/// ```
/// use gcs_contract::{Allowance, Bound, MandateTerms};
///
/// let comments = Allowance::new("github.issues.create_comment".parse()?)
///     .with("repo", Bound::equals("notes"))
///     .with_free("body")
///     .at_most(10);
/// let terms = MandateTerms::new("Answer today's issues").for_user("ada").allow(comments);
/// assert!(terms.check().is_ok());
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MandateTerms {
    /// Whose calls it is about.
    pub holder: Holder,
    /// What it is for, in the words of whoever asked for it. Nothing is decided by them.
    pub purpose: String,
    /// When it ends, in milliseconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at_ms: Option<u64>,
    /// The calls that it admits. A call needs one of them.
    pub allowances: Vec<Allowance>,
    /// Where its calls may go: URLs, with all below them; `tcp://HOST:PORT` or `tls://HOST:PORT`;
    /// `host:NAME` or `host:*.NAME` for any of those on a host; and `connector:NAME` for a connector that can reach any address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destinations: Option<Vec<String>>,
    /// The folders and files on this machine that its calls may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// The flows of private data that its calls may open. If this is unset, a fence bounds none,
    /// and consent covers none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flows: Option<Vec<FlowAllowance>>,
    /// What its calls may cost together, by their contracts' costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<Cost>,
    /// The least reputation, from 0 to 1, of a connector that it may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_reputation: Option<Number>,
}

/// Whose calls a mandate is about. Whatever is left unset may be anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Holder {
    /// The user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The session: `SESSION`, or `SESSION/RUN` for one run of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl MandateTerms {
    /// Terms for everybody and for ever, which admit nothing yet.
    pub fn new(purpose: impl Into<String>) -> Self {
        Self { purpose: purpose.into(), ..Self::default() }
    }

    /// Sets the user who holds it.
    #[must_use]
    pub fn for_user(mut self, user: impl Into<String>) -> Self {
        self.holder.user = Some(user.into());
        self
    }

    /// Sets when it ends, in milliseconds since the Unix epoch.
    #[must_use]
    pub fn until(mut self, expires_at_ms: u64) -> Self {
        self.expires_at_ms = Some(expires_at_ms);
        self
    }

    /// Adds a kind of call.
    #[must_use]
    pub fn allow(mut self, allowance: Allowance) -> Self {
        self.allowances.push(allowance);
        self
    }

    /// Adds a flow of private data.
    #[must_use]
    pub fn allow_flow(mut self, flow: FlowAllowance) -> Self {
        self.flows.get_or_insert_default().push(flow);
        self
    }

    /// Whether it has ended by `now_ms`.
    pub fn has_expired(&self, now_ms: u64) -> bool {
        self.expires_at_ms.is_some_and(|end| end <= now_ms)
    }

    /// Whether its calls, or their cost, must be counted.
    pub fn is_counted(&self) -> bool {
        self.max_cost.is_some() || self.allowances.iter().any(|allowance| allowance.calls.is_some())
    }

    /// Whether it is for one task: it ends, and all the calls that it admits are counted.
    ///
    /// Only such a mandate still answers for a session that has read flagged text.
    pub fn is_for_one_task(&self) -> bool {
        let mut for_calls =
            self.allowances.iter().filter(|allowance| !allowance.flows_only).peekable();

        self.expires_at_ms.is_some()
            && for_calls.peek().is_some()
            && for_calls.all(|allowance| allowance.calls.is_some())
    }

    /// Fails, and names the term, if one is malformed or could admit nothing.
    pub fn check(&self) -> Result<()> {
        if self.purpose.chars().count() > MAX_PURPOSE_CHARS {
            return Err(Error::invalid(format!(
                "a purpose has at most {MAX_PURPOSE_CHARS} characters"
            )));
        }
        if !(1..=MAX_ALLOWANCES).contains(&self.allowances.len()) {
            return Err(Error::invalid(format!("a mandate has 1 to {MAX_ALLOWANCES} allowances")));
        }
        for allowance in &self.allowances {
            let context = format!("the allowance for {}", allowance.capability);
            allowance.check().map_err(|error| error.context(context))?;
        }

        for destination in self.destinations.iter().flatten() {
            check_destination(destination).map_err(|error| error.context("destinations"))?;
        }
        if self.paths.iter().flatten().any(String::is_empty) {
            return Err(Error::invalid("paths: one of them is empty"));
        }
        for flow in self.flows.iter().flatten() {
            flow.check()?;
        }

        let reputation = self.min_reputation.as_ref().and_then(Number::as_f64);
        if reputation.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
            return Err(Error::invalid("min_reputation is a number from 0 to 1"));
        }
        Ok(())
    }

    /// What it admits, a line for each allowance, flow and other limit.
    ///
    /// The lines are not sanitized, and may hold characters that a person cannot see.
    pub fn lines(&self) -> Vec<String> {
        let (for_flows, for_calls): (Vec<_>, Vec<_>) =
            self.allowances.iter().partition(|allowance| allowance.flows_only);
        let mut lines: Vec<_> = for_calls.iter().map(ToString::to_string).collect();

        // Flows that any call may carry need no word on which calls those are.
        let carriers: Vec<_> = for_flows.iter().map(|allowance| allowance.as_carrier()).collect();
        let within = match (&carriers[..], for_calls.is_empty()) {
            ([all], _) if all == "any call" => String::new(),
            ([], _) => ", in those calls".into(),
            (_, true) => format!(", in {}", carriers.join(" and ")),
            (_, false) => format!(", in those calls and {}", carriers.join(" and ")),
        };
        match self.flows.as_deref() {
            Some([]) => lines.push("no flow of private data".into()),
            flows => {
                lines.extend(flows.into_iter().flatten().map(|flow| format!("{flow}{within}")))
            }
        }

        for (places, what) in [(&self.destinations, "destinations"), (&self.paths, "paths")] {
            match places.as_deref() {
                Some([]) => lines.push(format!("no {what}")),
                Some(places) => lines.push(format!("only the {what} {}", places.join(", "))),
                None => {}
            }
        }
        if let Some(Cost { micros, unit }) = &self.max_cost {
            lines.push(format!("costing at most {} {unit}", *micros as f64 / 1e6));
        }
        if let Some(least) = &self.min_reputation {
            lines.push(format!("only connectors with a reputation of at least {least}"));
        }
        lines
    }
}

fn check_destination(text: &str) -> Result<()> {
    if let Some(name) = text.strip_prefix("connector:") {
        return name.parse::<ConnectorId>().map(drop);
    }
    if let Some(host) = text.strip_prefix(HostPattern::PREFIX) {
        return host.parse::<HostPattern>().map(drop);
    }
    if let Some(path) = text.strip_prefix("unix:") {
        return Destination::unix_socket(path).map(drop);
    }
    if text.starts_with("tcp://") || text.starts_with("tls://") {
        return Ok(());
    }
    Destination::parse(text).map(drop)
}

/// Such as `ada, in session chat-7`.
impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.user.as_deref().unwrap_or("everyone"))?;

        for (name, what) in [
            (&self.agent, "as agent"),
            (&self.workspace, "in workspace"),
            (&self.session, "in session"),
        ] {
            match name.as_deref() {
                Some("") => f.write_str(", in calls without a session")?,
                Some(name) => write!(f, ", {what} {name}")?,
                None => {}
            }
        }
        Ok(())
    }
}
