//! A call that waits for a person.

use std::path::PathBuf;

use gcs_contract::{
    Allowance, ApprovalId, Caller, Digest, DryRun, Flow, FormatVersion, Holder, MandateId, Result,
    Review, RouteId,
};
use gcs_policy::Stakes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::asked::AskedMandate;
use super::audience::Audience;
use super::wording::{doing, things_in_call};
use crate::store::records::Versioned;

/// A request with the version that the store has it at.
pub(crate) type StoredRequest = Versioned<ApprovalRequest>;

/// Where a call that needs a person stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ApprovalState {
    /// Nobody has answered.
    Pending,
    /// It may run once.
    Allowed,
    /// It was refused.
    Denied,
    /// It was allowed, and has run.
    Used,
    /// Nobody has answered, but a mandate that was given since covers it.
    Covered,
    /// Its session has read more since, so another request shows what the call could now carry.
    Replaced,
}

/// Everything that a person needs in order to decide on one call. Its plan and flows never grow, so
/// an answer that names its id is an answer to exactly those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The record's format.
    pub format_version: FormatVersion,
    /// Its id.
    pub approval_id: ApprovalId,
    /// Where it stands.
    pub state: ApprovalState,
    /// Who answered. Several who allowed it together are named with commas between them.
    pub decided_by: Option<String>,
    /// Who may answer, and who has.
    #[serde(default, skip_serializing_if = "Audience::is_default")]
    pub audience: Audience,
    /// Who is calling.
    pub caller: Caller,
    /// The model's name for the call.
    pub tool_call_id: String,
    /// Why the model wants it. These are the model's words: sanitized, but not to be believed.
    pub reason: Option<String>,
    /// What the model says the call will change. These are its own words too.
    pub expected_side_effects: Vec<String>,
    /// The contract's description.
    pub description: String,
    /// The contract.
    pub contract_hash: Digest,
    /// The normalised arguments.
    pub arguments: Value,
    /// The same as text, if their members are in another order than the stored form has. A plan may keep that order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arguments_in_order: Option<String>,
    /// The plan, its risks, and the rules that ask.
    pub dry_run: DryRun,
    /// Whether policy asks about the call itself, and not only about its flows.
    pub(crate) is_call_asked: bool,
    /// The lineage of the contract's review, to which a mandate that the answer gives is tied.
    pub(crate) lineage: String,
    /// The [`binding`] of the call that was asked about.
    pub(crate) binding: Digest,
    /// What the call does, and the role of each argument in that.
    #[serde(default)]
    pub stakes: Stakes,
    /// What a person should notice, such as a new recipient, each as a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unusual: Vec<String>,
    /// The folders on this machine that the call may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<PathBuf>,
    /// If a model asks for a mandate and makes no call, the mandate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mandate: Option<AskedMandate>,
    /// Whether an answer covers only what is asked, however long it is meant to last.
    #[serde(default)]
    pub is_only_once: bool,
    /// What an answer that lasts covers. Without it, that is calls with the same arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) offer: Option<Offer>,
    /// Whether the call has a session of its own, which reads nothing while it waits.
    #[serde(default)]
    pub(crate) is_alone: bool,
    /// Whether a script makes the call. It then runs only when that script is called again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_script: bool,
    /// The request that took its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<ApprovalId>,
    /// The mandates that its answer made.
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "grant_ids")]
    pub mandate_ids: Vec<MandateId>,
    /// When it was made, in milliseconds since the Unix epoch.
    pub requested_at_ms: u64,
    /// When it lapses.
    pub expires_at_ms: u64,
}

/// The calls like one that waits, worked out while its contract is at hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) narrow: Allowance,
    pub(crate) wide: Allowance,
    /// The flows that the call opens, and those that it would open if it were made again.
    pub(crate) flows: Vec<Flow>,
}

impl ApprovalRequest {
    pub(crate) fn set_arguments(&mut self, arguments: Value) {
        self.arguments_in_order = has_own_order(&arguments).then(|| arguments.to_string());
        self.arguments = arguments;
    }

    /// The arguments from which the same plan is made again.
    pub(crate) fn arguments_as_given(&self) -> Value {
        let in_order =
            self.arguments_in_order.as_deref().and_then(|text| serde_json::from_str(text).ok());
        in_order.unwrap_or_else(|| self.arguments.clone())
    }

    /// Who wants to do what to which thing, in one sentence.
    ///
    /// It is not sanitized, and may hold characters that a person cannot see.
    pub fn headline(&self) -> String {
        let user = &self.caller.user;
        let who = match &self.caller.agent {
            Some(agent) => format!("{user}'s agent {agent}"),
            None => format!("{user}'s agent"),
        };

        if let Some(asked) = &self.mandate {
            let calls = asked.terms.allowances.iter().filter_map(|allowance| allowance.calls);
            let calls = match calls.sum::<u64>() {
                1 => "one call".to_owned(),
                several => format!("up to {several} calls"),
            };
            return format!(
                "{who} wants to make {calls} unasked, within {} minutes.",
                asked.minutes
            );
        }

        let route = self.route();
        let things = things_in_call(&self.stakes, &self.arguments);
        format!("{who} wants to {}{things}, through {}.", doing(&route), route.connector())
    }

    /// The capability that would be called, and through which connector.
    pub fn route(&self) -> RouteId {
        self.dry_run.route()
    }

    /// Whether `caller` is the same user in the same workspace, whatever the session.
    pub(crate) fn is_of(&self, caller: &Caller) -> bool {
        self.caller.user == caller.user && self.caller.workspace == caller.workspace
    }
}

/// The caller, in any of their sessions.
pub(crate) fn holder_of(caller: &Caller) -> Holder {
    let mut holder = Holder::default();
    holder.user = Some(caller.user.clone());
    holder.workspace.clone_from(&caller.workspace);
    holder.agent.clone_from(&caller.agent);
    holder
}

/// The hash of all that an answer is given for. An answer covers a call only if their bindings
/// match.
///
/// The session is left out, so that a call can be repeated after a restart, but the flows that it
/// opens are in. Roles are left out, because policy is asked again. The whole review is in, so that
/// no answer outlives a revocation.
pub(crate) fn binding(
    caller: &Caller,
    review: &Review,
    arguments: Digest,
    plan: Digest,
    flows: &[Flow],
) -> Result<Digest> {
    let Caller { user, tenant, workspace, privacy_scope, model_location, .. } = caller;
    let who = (user, tenant, workspace, privacy_scope, model_location);
    Digest::blake3_of(&(who, review, arguments, plan, flows))
}

/// Whether any object within the arguments is not in order of name. Their own order never matters.
fn has_own_order(arguments: &Value) -> bool {
    fn is_unsorted(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(is_unsorted),
            Value::Object(members) => {
                let is_sorted = members
                    .keys()
                    .is_sorted_by(|first, second| first.encode_utf16().le(second.encode_utf16()));
                !is_sorted || members.values().any(is_unsorted)
            }
            _ => false,
        }
    }
    arguments.as_object().is_some_and(|members| members.values().any(is_unsorted))
}
