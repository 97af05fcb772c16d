//! Telling a better class, which an upgrade proposes, from a provider's change.

use gcs_contract::{CapabilityContract, Digest, Drift, Finding, Grade, OperationClass};

/// The fields of a contract that follow from its class.
const SET_BY_CLASS: [&str; 4] =
    ["/operation", "/approval", "/data_classes_read", "/data_classes_written"];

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
