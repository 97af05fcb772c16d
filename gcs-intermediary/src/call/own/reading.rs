//! Taking a part of a held result, or what a filter selects.

use std::sync::Arc;

use gcs_contract::{Error, ErrorKind, Result};

use super::{release, sanitized};
use crate::call::evidence::Evidence;
use crate::call::gates::attest;
use crate::call::gates::labels::label_caller;
use crate::call::held::{HeldResult, Selector};
use crate::call::outcome::CallOutcome;
use crate::call::state::Call;
use crate::reading::apply_filter;

pub(super) async fn answer(
    call: &Call,
    evidence: &mut Evidence,
    HeldResult(held): &HeldResult,
    selector: &Selector,
) -> Result<CallOutcome> {
    let key = call.tenant.node.keys.signer.public_key();
    if let Some(source) = held.attestation.as_ref().filter(|source| source.verify(&key).is_ok()) {
        let first = &source.call.caller;
        let own = &call.caller;
        if (&first.tenant, &first.user, first.model_location)
            != (&own.tenant, &own.user, own.model_location)
        {
            return Err(Error::new(
                ErrorKind::PolicyDenied,
                "the result was given to another caller",
            ));
        }
        evidence.claims.call.taken_from =
            source.call.taken_from.clone().or(Some(source.call.request_id.clone()));
    }

    // A filter's error may quote the result, so this comes first.
    label_caller(call, &held.labels, held.is_flagged).await?;

    let (source, selected, limits) = (Arc::clone(held), selector.clone(), call.limits().clone());
    let cancellation = call.cancellation().clone();
    let taking = call.turn.compute(move || match selected {
        Selector::Filter(filter) => {
            apply_filter(&filter, source.data(), &limits, || !cancellation.is_cancelled())
        }
        Selector::Part { from, max_bytes } => {
            let part = source.text.part(from, max_bytes);
            let unknown =
                || Error::new(ErrorKind::InvalidArguments, "no part of the result begins there");
            Ok(part.ok_or_else(unknown)?.text)
        }
    });

    let mut data =
        attest::own_data(call, evidence, call.unless_cancelled(taking).await?, &held.labels);
    if matches!(selector, Selector::Filter(_)) {
        data = sanitized(call, data).await?;
    }
    release(call, evidence, data, &held.labels, held.is_flagged).await
}
