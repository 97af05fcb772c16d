//! The arguments gate: they are brought into the one form that is validated, planned and approved.

mod repair;

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Digest, Error, ErrorKind, Problems, Result, canonical, json};
use serde_json::{Map, Value};

use super::route::Routed;
use crate::approval::ApprovedContract;
use crate::base::Limits;
use crate::call::evidence::Evidence;
use crate::call::state::Call;
use crate::sanitize::REDACTION_MARKER;
use repair::{repair, settle_integers};

/// Arguments that take longer to check are checked off the async runtime.
const INLINE_TIME: Duration = Duration::from_micros(300);

/// Proof that the arguments fit the contract.
pub(in crate::call) struct Validated {
    routed: Routed,
    arguments: Arc<Value>,
    hash: Digest,
    dropped_nulls: Vec<String>,
}

pub(in crate::call) async fn validate(
    call: &Call,
    evidence: &mut Evidence,
    routed: Routed,
) -> Result<Validated> {
    let limits = call.limits();
    let contract = routed.contract();

    check_depth(&call.arguments, limits)?;
    let mut arguments = unwrapped(&call.arguments, limits);
    if let Value::Object(members) = &mut arguments {
        if let Some(member) = &routed.choice().route.member {
            member.adapt(members);
        }
        contract.argument_names.restore(members);
    }
    let mut bytes = bounded_bytes(&arguments, limits)?;

    // Arguments that fit are never reinterpreted.
    let mut dropped_nulls = Vec::new();
    if contract.input_validator().accepts_within(&arguments, INLINE_TIME) != Some(true) {
        let contract = Arc::clone(&routed.choice().route.contract);
        (arguments, dropped_nulls) = Box::pin(fit_apart(call, contract, arguments)).await?;
        bytes = bounded_bytes(&arguments, limits)?;
    }
    settle_integers(&mut arguments, Some(&contract.input_schema))?;

    if !contract.is_read() && memchr::memmem::find(&bytes, REDACTION_MARKER.as_bytes()).is_some() {
        let message =
            format!("the arguments contain {REDACTION_MARKER}, which would overwrite a real value");
        return Err(Error::new(ErrorKind::InvalidArguments, message));
    }

    let hash = Digest::blake3(&bytes);
    evidence.claims.call.arguments_hash = Some(evidence.salt.apply(&hash));
    Ok(Validated { routed, arguments: Arc::new(arguments), hash, dropped_nulls })
}

/// Checks `arguments` off the async runtime, and repairs them if they do not fit. Also returns the
/// names of the nulls that it left out.
async fn fit_apart(
    call: &Call,
    contract: Arc<ApprovedContract>,
    mut arguments: Value,
) -> Result<(Value, Vec<String>)> {
    let limit = call.time_limit(&contract);
    let deadline = Instant::now() + limit.duration();
    let too_costly = move || {
        let error =
            limit.exceeded().context("the arguments cannot be checked against their schema");
        Error::new(ErrorKind::LimitExceeded, error.message())
    };

    let limits = call.limits().clone();
    let checking = call.turn.compute(move || {
        let validator = contract.input_validator();
        let time_left = || deadline.saturating_duration_since(Instant::now());
        if validator.accepts_within(&arguments, time_left()).ok_or_else(too_costly)? {
            return Ok((arguments, Vec::new()));
        }

        let dropped_nulls = repair(&mut arguments, &contract.input_schema, &limits);
        bounded_bytes(&arguments, &limits)?;
        let problems = Problems::from(
            validator.problems_within(&arguments, time_left()).ok_or_else(too_costly)?,
        );
        if problems.is_empty() {
            return Ok((arguments, dropped_nulls));
        }

        let message = format!("the arguments do not fit {}: {problems}", contract.capability_id);
        Err(Error::new(ErrorKind::InvalidArguments, contract.argument_names.explain(message)))
    });

    let timed = async {
        tokio::time::timeout(limit.duration(), checking).await.unwrap_or_else(|_| Err(too_costly()))
    };
    call.unless_cancelled(timed).await
}

/// The arguments of a tool of the intermediary's own, within the limits and repaired like any others.
pub(in crate::call) fn checked_shape(
    given: &Value,
    schema: &Value,
    limits: &Limits,
) -> Result<Value> {
    check_depth(given, limits)?;
    let mut arguments = unwrapped(given, limits);
    bounded_bytes(&arguments, limits)?;

    repair(&mut arguments, schema, limits);
    settle_integers(&mut arguments, Some(schema))?;
    Ok(arguments)
}

/// Copying recurses, so the depth is checked before anything else.
fn check_depth(arguments: &Value, limits: &Limits) -> Result<()> {
    if json::is_deeper_than(arguments, limits.max_nesting) {
        return Err(Error::limit(
            "the arguments are nested too deeply",
            "max_nesting",
            limits.max_nesting,
        ));
    }
    Ok(())
}

/// The arguments as a value. Clients write "none" as null or as empty text, and OpenAI's API hands
/// all arguments over as text.
fn unwrapped(given: &Value, limits: &Limits) -> Value {
    match given {
        Value::Null => Value::Object(Map::new()),
        Value::String(text) if text.is_empty() => Value::Object(Map::new()),
        Value::String(text) if text.len() <= limits.max_argument_bytes => {
            limits.parse_json(text.as_bytes()).unwrap_or_else(|_| given.clone())
        }
        _ => given.clone(),
    }
}

/// The canonical bytes of `arguments`. Fails if they are too many.
fn bounded_bytes(arguments: &Value, limits: &Limits) -> Result<Vec<u8>> {
    let bytes = canonical::to_vec(arguments)?;
    if bytes.len() > limits.max_argument_bytes {
        return Err(Error::limit(
            "the arguments are too large",
            "max_argument_bytes",
            limits.max_argument_bytes,
        ));
    }
    Ok(bytes)
}

impl Validated {
    /// The arguments as this route takes them.
    pub(in crate::call) fn arguments(&self) -> &Arc<Value> {
        &self.arguments
    }

    pub(in crate::call) fn arguments_hash(&self) -> Digest {
        self.hash
    }

    /// The names of the arguments that were given as null and cannot be, and so are left out.
    pub(in crate::call) fn dropped_nulls(&self) -> &[String] {
        &self.dropped_nulls
    }
}

impl Deref for Validated {
    type Target = Routed;

    fn deref(&self) -> &Routed {
        &self.routed
    }
}
