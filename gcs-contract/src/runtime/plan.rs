//! The execution plan that the GCS runtime's planner signs, and the mandates that it stands for.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::plan_fields::{Fields, PrivacyMode};
use super::signature::{RuntimeSignature, members_of};
use crate::base::canonical;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::id::Name;
use crate::base::operation::Cost;
use crate::base::pattern::Pattern;
use crate::base::signing::{PublicKey, Signer, SigningDomain};
use crate::mandate::allowance::Allowance;
use crate::mandate::host_pattern::HostPattern;
use crate::mandate::plan_terms::PlanTerms;
use crate::mandate::terms::MandateTerms;

const SIGNATURE_FIELD: &str = "plan_signature";
const MAX_NAME_BYTES: usize = 128;
const MAX_EXPERTS: usize = 256;
/// A year.
const MAX_WALL_MS: u64 = 365 * 24 * 3_600_000;

/// A plan that is well formed, and has no constraint that could not be enforced.
///
/// ```
/// use gcs_contract::{Ed25519Signer, ExecutionPlan, Signer};
///
/// let planner = Ed25519Signer::generate()?;
/// let fields = serde_json::json!({
///     "request_id": "7d0c5a52-5c1e-4b53-9d0e-0b6f1f4f8a11",
///     "constraints": { "max_wall_ms": 60000 },
///     "privacy_mode": "plaintext",
///     "tool_policy": { "capability_whitelist": ["tool:lamp.*"] },
/// });
/// let plan = ExecutionPlan::from_json(&ExecutionPlan::sign(&fields, &planner)?)?;
/// assert!(plan.is_signed_by(&planner.public_key()));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Debug)]
pub struct ExecutionPlan {
    fields: Fields,
    /// The canonical JSON of all but the signature.
    payload: Vec<u8>,
    signature: RuntimeSignature,
}

impl ExecutionPlan {
    /// Reads a signed plan, without verifying it.
    ///
    /// Fails if it is malformed, or has a field or a privacy mode that is not known.
    pub fn from_json(plan: &Value) -> Result<Self> {
        let signature = plan[SIGNATURE_FIELD].as_str().unwrap_or_default().parse();
        let signature = signature.map_err(|error: Error| error.context(SIGNATURE_FIELD))?;
        let unsigned = Value::from(unsigned(plan)?);

        let fields = Fields::deserialize(&unsigned).map_err(|error| {
            let is_unknown = error.to_string().starts_with("unknown ");
            let kind = if is_unknown { ErrorKind::Unsupported } else { ErrorKind::InvalidInput };
            Error::new(kind, format!("the plan cannot be enforced: {error}"))
        })?;
        let plan = Self { fields, payload: canonical::to_vec(&unsigned)?, signature };
        plan.check().map(|()| plan)
    }

    /// The text that a planner signs: `gcs/runtime/plan/v1`, a line feed, and the canonical JSON
    /// (RFC 8785) of `plan` without `plan_signature`. Fails unless `plan` is an object.
    pub fn text_to_sign(plan: &Value) -> Result<String> {
        let message = SigningDomain::ExecutionPlan.message(&canonical::to_vec(&unsigned(plan)?)?);
        Ok(String::from_utf8_lossy(&message).into_owned())
    }

    /// `plan` with a `plan_signature`. Fails unless it is an object, or if the signer does.
    pub fn sign(plan: &Value, planner: &dyn Signer) -> Result<Value> {
        let mut fields = unsigned(plan)?;
        let signature = RuntimeSignature::of(SigningDomain::ExecutionPlan, &fields, planner)?;
        fields.insert(SIGNATURE_FIELD.into(), signature.to_string().into());
        Ok(fields.into())
    }

    /// Whether `key` signed exactly this plan.
    #[must_use]
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        key.verifies(SigningDomain::ExecutionPlan, &self.payload, &self.signature.0)
    }

    /// What it allows anybody, if it begins at `now_ms` and its `max_spend` is in `unit`.
    ///
    /// Fails if an entry of its tool policy is malformed.
    pub fn terms(&self, now_ms: u64, unit: Name) -> Result<MandateTerms> {
        let Fields { request_id, constraints, tool_policy, .. } = &self.fields;
        let domains = tool_policy.allowlisted_domains.iter();

        let mut terms = MandateTerms::new(format!("The plan for request {request_id}"))
            .until(now_ms.saturating_add(constraints.max_wall_ms));
        terms.allowances = allowances_of(&tool_policy.capability_whitelist)?;
        terms.destinations = Some(domains.map(|domain| destination_of(domain)).collect());
        terms.paths = Some(tool_policy.allowlisted_paths.clone());
        terms.max_cost =
            constraints.max_spend.map(|most| Cost::new((most * 1e6).round() as u64, unit));
        terms.min_reputation.clone_from(&self.fields.attestation_requirements.min_reputation);

        if self.fields.privacy_mode != PrivacyMode::Plaintext {
            terms.flows = Some(Vec::new());
        }
        terms.check().map(|()| terms)
    }

    /// What it demands beyond its [`terms`](Self::terms).
    pub fn further_terms(&self) -> PlanTerms {
        let sandbox = self.fields.sandbox_profile.as_ref();

        PlanTerms {
            request_id: self.fields.request_id.clone(),
            plan_hash: Digest::sha256(&self.payload),
            asks_always: self.fields.tool_policy.human_approval,
            stays_private: self.fields.privacy_mode == PrivacyMode::PrivateBoundary,
            confines_programs: sandbox.and_then(|sandbox| sandbox.default_deny) != Some(false),
            sandbox_platform: sandbox.and_then(|sandbox| sandbox.platform.clone()),
        }
    }

    /// By its `elm_id`, what each expert may call, as far as the plan's own terms allow that too.
    ///
    /// Fails if two have one id, or a capability is malformed.
    pub fn experts(&self) -> Result<BTreeMap<String, MandateTerms>> {
        let mut experts = BTreeMap::new();

        for expert in &self.fields.selected_elms {
            let id = &expert.elm_id;
            let mut terms =
                MandateTerms::new(format!("{id}'s part in request {}", self.fields.request_id));
            terms.allowances = allowances_of(&expert.capabilities)?;

            if experts.insert(id.clone(), terms).is_some() {
                return Err(Error::invalid(format!("the plan selects {id} twice")));
            }
        }
        Ok(experts)
    }

    fn check(&self) -> Result<()> {
        let Fields { request_id, selected_elms, constraints, tool_policy, .. } = &self.fields;
        let is_name = |text: &str| {
            (1..=MAX_NAME_BYTES).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let is_absolute = |path: &String| Path::new(path).is_absolute();

        let mistake = if !is_name(request_id)
            || !selected_elms.iter().all(|expert| is_name(&expert.elm_id))
        {
            format!(
                "a request_id or elm_id is 1 to {MAX_NAME_BYTES} ASCII characters, without spaces"
            )
        } else if selected_elms.len() > MAX_EXPERTS {
            format!("a plan selects at most {MAX_EXPERTS} experts")
        } else if !(1..=MAX_WALL_MS).contains(&constraints.max_wall_ms) {
            format!("max_wall_ms is from 1 to {MAX_WALL_MS}")
        } else if constraints.max_spend.is_some_and(|most| !(0.0..=1e9).contains(&most)) {
            "max_spend is from 0 to 1,000,000,000".into()
        } else if !tool_policy.allowlisted_paths.iter().all(is_absolute) {
            "allowlisted_paths are absolute".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(mistake))
    }
}

fn unsigned(plan: &Value) -> Result<Map<String, Value>> {
    let mut fields = members_of(plan).map_err(|error| error.context("the plan"))?;
    fields.remove(SIGNATURE_FIELD);
    Ok(fields)
}

/// Of `tool:NAME` and `tool:NAME.readonly`. Another prefix, such as `memory:`, is not about tools.
fn allowances_of(capabilities: &[String]) -> Result<Vec<Allowance>> {
    let mut allowances = Vec::new();

    for capability in capabilities {
        let ("tool", name) = capability.split_once(':').unwrap_or(("tool", capability)) else {
            continue;
        };
        allowances.push(match name.strip_suffix(".readonly") {
            Some(name) => Allowance::reads(name.parse()?),
            None => Allowance::new(name.parse()?),
        });
    }

    // A mandate needs an allowance, and this one admits no call.
    if allowances.is_empty() {
        allowances.push(Allowance::for_flows(Pattern::all()));
    }
    Ok(allowances)
}

fn destination_of(domain: &str) -> String {
    if domain.contains("://") {
        domain.to_owned()
    } else {
        format!("{}{domain}", HostPattern::PREFIX)
    }
}
