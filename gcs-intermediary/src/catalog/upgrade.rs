//! Telling what an upgrade proposes from a provider's change.

use gcs_contract::{CapabilityContract, Digest, Drift, Finding, Grade, OperationClass};

/// The fields of a contract that follow from its class.
const SET_BY_CLASS: [&str; 4] =
    ["/operation", "/approval", "/data_classes_read", "/data_classes_written"];

/// None of these says where a call goes, what it may use, or whether it is a read.
const REVISABLE: [&str; 3] = ["/binding", "/input_schema", "/operation/side_effect_class"];

/// Like [`Drift::between`], but it is minor if the same declaration is now known to be a read.
///
/// Calls then go on under the approved class, which is the more careful one. A class that rises
/// stays material: that may be an administrator's correction, which must take effect at once.
pub(crate) fn drift_between(
    approved: &CapabilityContract,
    offered: &CapabilityContract,
    findings: &[Finding],
) -> Drift {
    let mut drift = Drift::between(approved, offered, findings);
    excuse_revisions(&mut drift, approved, offered);
    if !is_now_a_read(approved, offered, findings) {
        return drift;
    }

    for change in &mut drift.changes {
        if SET_BY_CLASS.iter().any(|field| change.path.starts_with(field)) {
            change.grade = Grade::Minor;
            change.why = "the provider declares the same, and it is now classed as a read".into();
        }
    }
    drift
}

/// A connector that has come to translate better says so in its binding's hints: its `edition`, and the
/// fields that it has `revised`. The approved contract then runs on as it is, and the new one waits.
fn excuse_revisions(
    drift: &mut Drift,
    approved: &CapabilityContract,
    offered: &CapabilityContract,
) {
    let hints = &offered.binding["hints"];
    if hints["edition"].as_u64() <= approved.binding["hints"]["edition"].as_u64() {
        return;
    }

    let revised =
        hints["revised"].as_array().into_iter().flatten().filter_map(|field| field.as_str());
    for field in revised.filter(|field| REVISABLE.contains(field)) {
        // A graver effect is the provider's doing if its declaration has changed too.
        if field.starts_with("/operation") && approved.manifest_hash != offered.manifest_hash {
            continue;
        }

        for change in drift.changes.iter_mut().filter(|change| change.path.starts_with(field)) {
            change.grade = Grade::Minor;
            change.why = "this release translates it better".into();
        }
    }
}

/// Whether `offered` is the same declaration as `earlier`, and differs materially only in being a
/// read.
pub(super) fn is_now_a_read(
    earlier: &CapabilityContract,
    offered: &CapabilityContract,
    findings: &[Finding],
) -> bool {
    if earlier.is_read() || !offered.is_read() || !has_same_declaration(earlier, offered) {
        return false;
    }

    let mut as_read = earlier.clone();
    as_read.set_class(OperationClass::Read);
    Drift::between(&as_read, offered, findings).grade() <= Some(Grade::Minor)
}

fn has_same_declaration(earlier: &CapabilityContract, offered: &CapabilityContract) -> bool {
    // Unless the connector hashed a declaration, the hash is that of a name, and says nothing.
    let names = [earlier.capability_id.as_str(), &earlier.source.name];
    let is_declared =
        names.iter().all(|name| earlier.manifest_hash != Digest::sha256(name.as_bytes()));

    is_declared && earlier.manifest_hash == offered.manifest_hash
}
