//! Taking one stored entry on to the contract that its connector offers now.

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Digest, Grade, Result, Review, ReviewState, ValidContract,
};

use super::stored::Catalog;
use super::stored_entry::{DriftState, StoredAmendment, StoredEntry};
use super::upgrade::drift_between;
use crate::connector::ContractProposal;
use crate::sanitize::sanitize_text;
use crate::store::{Batch, Expect, keys};

/// `original` with the amendment's correction made, if the result is valid.
pub(super) fn amend(
    original: &ContractProposal,
    mut amendment: StoredAmendment,
    connector: &ConnectorRecord,
) -> Result<(ContractProposal, StoredAmendment)> {
    amendment.original.contract_hash = original.contract.contract_hash;
    amendment.lowered = amendment.correction.lowers(&original.contract);

    let mut proposal = original.clone();
    amendment.correction.apply(&mut proposal.contract);
    // A model may have written the description.
    proposal.contract.description = sanitize_text(&proposal.contract.description).0;
    proposal.contract.seal()?;

    proposal.contract = ValidContract::check(proposal.contract, connector)?.into_inner();
    Ok((proposal, amendment))
}

/// Makes `proposal` the entry's latest contract, and grades it against the one that was decided on.
pub(super) async fn advance_entry(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    proposal: &ContractProposal,
    batch: &mut Batch,
) -> Result<()> {
    let contract = &proposal.contract;
    let is_new = entry.contract_hash != contract.contract_hash;
    if let Some(dropped) = entry.advance(contract.contract_hash, catalog.node.now_ms()) {
        batch.delete(keys::contract(&catalog.tenant, &entry.connector_id, &dropped), Expect::Any);
    }
    entry.available = true;
    entry.source.clone_from(&contract.source);
    entry.evidence.clone_from(&proposal.evidence);
    entry.findings.clone_from(&proposal.findings);

    let Some(review) = catalog.review_of(entry) else { return Ok(()) };
    if review.state == ReviewState::Rejected && is_new {
        return keep_rejection(catalog, entry, &review.item.contract_hash, contract).await;
    }
    if review.state.runs() && (is_new || has_lost_pinned_key(&review, contract)) {
        return grade(catalog, entry, &review, proposal).await;
    }
    Ok(())
}

/// Whether the approval pinned a provider's key which does not sign `contract`.
pub(super) fn has_lost_pinned_key(review: &Review, contract: &CapabilityContract) -> bool {
    let signed_by = contract.provider_signature.as_ref().map(|signed| signed.public_key);
    review.item.provider_key.is_some_and(|pinned| Some(pinned) != signed_by)
}

/// Decides whether the approved contract goes on running beside `latest`.
async fn grade(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    review: &Review,
    latest: &ContractProposal,
) -> Result<()> {
    let approved = readable_contract(catalog, entry, &review.item.contract_hash).await?;
    let drift =
        approved.map(|approved| drift_between(&approved, &latest.contract, &latest.findings));
    match &drift {
        Some(drift) => entry.note_new_arguments(drift),
        None => entry.new_arguments.clear(),
    }

    // Only a person lifts these.
    if matches!(entry.drift_state, DriftState::Suspended | DriftState::InDoubt) {
        return Ok(());
    }
    let Some(drift) = drift.filter(|_| !has_lost_pinned_key(review, &latest.contract)) else {
        entry.drift_state = DriftState::Suspended;
        return Ok(());
    };

    entry.drift_state = match drift.grade() {
        None if review.item.contract_hash == latest.contract.contract_hash => DriftState::Same,
        None => DriftState::Held,
        Some(Grade::Minor) => DriftState::Drifted,
        Some(_) => DriftState::Suspended,
    };
    Ok(())
}

/// An upgrade must not bring back what a person rejected, for a wildcard to approve.
async fn keep_rejection(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    rejected: &Digest,
    latest: &CapabilityContract,
) -> Result<()> {
    let rejected = readable_contract(catalog, entry, rejected).await?;
    let is_only_retranslated = rejected.is_some_and(|rejected| {
        rejected.manifest_hash == latest.manifest_hash
            && drift_between(&rejected, latest, &[]).grade() <= Some(Grade::Minor)
    });

    entry.drift_state = if is_only_retranslated { DriftState::Held } else { DriftState::Same };
    Ok(())
}

/// One of the entry's versions, or `None` if that record is damaged. Fails only if the whole store
/// does.
async fn readable_contract(
    catalog: &Catalog,
    entry: &StoredEntry,
    hash: &Digest,
) -> Result<Option<CapabilityContract>> {
    match catalog.contract(&entry.connector_id, hash).await {
        Ok(contract) => Ok(Some(contract)),
        Err(error) if error.kind().is_about_the_store() => Err(error),
        Err(_) => Ok(None),
    }
}
