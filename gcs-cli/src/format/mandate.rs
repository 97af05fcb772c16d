//! What a mandate allows, and what is spent of it.

use gcs_capability::admin::MandateStatus;
use gcs_capability::policy::{Action, ArgumentRole, Stakes};
use gcs_capability::{CapabilityContract, Mandate};

use super::text::{joined, time};

/// For whom and how long a mandate holds.
pub(crate) fn holder_and_end(mandate: &Mandate) -> String {
    let holder = &mandate.terms.holder;
    match mandate.terms.expires_at_ms {
        Some(end) => format!("for {holder}, until {}", time(end)),
        None => format!("for {holder}"),
    }
}

/// What it admits. A fence must not read like an open door.
pub(crate) fn limits(mandate: &Mandate) -> Vec<String> {
    let mut lines = mandate.terms.lines();
    if mandate.signed_by.is_none() && mandate.parent.is_none() {
        lines.insert(0, "nothing by itself: whoever carries this fence is denied all but".into());
    }
    lines
}

/// Where its authority comes from.
pub(crate) fn authority(mandate: &Mandate) -> String {
    let own = match (&mandate.signed_by, &mandate.planner) {
        (Some(person), Some(key)) => {
            format!("{person}, as the ceiling of planner {}", key.node_id())
        }
        (Some(person), None) => person.clone(),
        (None, _) => "nobody".into(),
    };

    match &mandate.parent {
        Some(parent) => format!("{own}, within {parent}"),
        None => own,
    }
}

/// Such as `3 of 10 calls`. It is empty if the mandate counts nothing.
pub(crate) fn spent(status: &MandateStatus) -> String {
    let terms = &status.mandate.terms;
    let mut parts = Vec::new();

    let counted = terms.allowances.iter().enumerate().filter_map(|(index, allowance)| {
        Some(format!("{} of {}", status.spent.calls_of(index), allowance.calls?))
    });
    let calls = joined(counted);
    if !calls.is_empty() {
        parts.push(format!("{calls} calls"));
    }

    if let Some(most) = &terms.max_cost {
        let in_units = |micros: u64| micros as f64 / 1e6;
        parts.push(format!(
            "{} of {} {}",
            in_units(status.spent.micros),
            in_units(most.micros),
            most.unit
        ));
    }
    parts.join("; ")
}

/// What an answer that lasts would keep of a call of `contract`, for a reviewer. It is empty for a
/// read.
pub(crate) fn stakes(contract: &CapabilityContract) -> String {
    let stakes = Stakes::of(contract);
    if stakes.action == Action::Reads {
        return String::new();
    }

    let mut parts = vec![format!("it {}", stakes.action.as_str())];
    for (role, words) in [
        (ArgumentRole::Target, "kept"),
        (ArgumentRole::Amount, "never more"),
        (ArgumentRole::Path, "kept to its folder"),
        (ArgumentRole::Detail, "kept only by the narrowest choice"),
        (ArgumentRole::Free, "free"),
    ] {
        let names = stakes.names(role);
        if !names.is_empty() {
            parts.push(format!("{words}: {}", joined(names)));
        }
    }
    parts.join("; ")
}
