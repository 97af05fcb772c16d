//! Corrections that are made in review, by a person or by a model for them.

use async_trait::async_trait;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Error, ErrorKind, Result, ReviewState,
    ValidContract, canonical,
};

use super::entry::{CatalogEntry, StoredAmendment, StoredEntry};
use super::registry::Registry;
use super::review::Reviewer;
use crate::connector::ContractProposal;
use crate::sanitize::sanitize_text;
use crate::store::records::{MAX_ROUNDS, contended};
use crate::store::{Commit, Expect};

/// A host's model, which may propose better terms for a contract but can approve nothing.
///
/// It reads a provider's text, and may have been told by that text what to answer.
#[async_trait]
pub trait Assistant: Send + Sync {
    /// What to call it in review, such as the model's name.
    fn name(&self) -> String;

    /// Its proposal. Only the id, class, permissions and description are taken from it.
    async fn suggest(&self, request: SuggestRequest<'_>) -> Result<Correction>;
}

/// What an assistant is shown.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SuggestRequest<'a> {
    /// The contract as it stands in review.
    pub contract: &'a CapabilityContract,
}

impl<'a> SuggestRequest<'a> {
    /// A request about `contract`.
    pub fn new(contract: &'a CapabilityContract) -> Self {
        Self { contract }
    }
}

/// Who corrects.
pub(crate) enum Amender {
    Person,
    Model(String),
}

/// `original` with the correction made, if the result is valid.
pub(super) fn amend(
    original: &ContractProposal,
    mut amendment: StoredAmendment,
    connector: &ConnectorRecord,
) -> Result<(ContractProposal, StoredAmendment)> {
    let mut proposal = original.clone();
    amendment.original.2 = original.contract.contract_hash;
    amendment.lowered = amendment.correction.lowers(&original.contract);
    amendment.correction.apply(&mut proposal.contract);
    proposal.contract.description = sanitize_text(&proposal.contract.description).0;
    proposal.contract.seal()?;
    proposal.contract = ValidContract::check(proposal.contract, connector)?.into_inner();
    Ok((proposal, amendment))
}

impl Registry {
    /// Proposes `shown` anew: the connector's own contract, with `correction` in place of any other.
    pub(crate) async fn correct(
        &self,
        shown: &CatalogEntry,
        correction: Correction,
        amender: Amender,
        by: &Reviewer,
    ) -> Result<CatalogEntry> {
        by.check_admin("correct a contract")?;
        let attachment = self.attachment(&shown.contract.provider.connector_id)?;
        let (connector, id) = (attachment.record(), attachment.id());
        for _ in 0..MAX_ROUNDS {
            let stored = self.current(shown, ReviewState::Approved, by).await?;
            let mut entry: StoredEntry = stored.value;
            let hash = entry.amendment.as_ref().map_or(entry.contract_hash, |it| it.original.2);
            let mut original =
                ContractProposal::new(self.contract(id, &hash).await?, entry.evidence.clone());
            original.findings.clone_from(&entry.findings);
            let (name, by_model) = match &amender {
                Amender::Person => (by.name().to_owned(), false),
                Amender::Model(name) => (name.clone(), true),
            };
            let proposed =
                (original.contract.capability_id.clone(), original.contract.operation.class, hash);
            let amendment = StoredAmendment {
                original: proposed,
                correction: correction.clone(),
                by: name,
                by_model,
                lowered: Vec::new(),
            };
            let (proposal, amendment) =
                amend(&original, amendment, connector).map_err(|error| {
                    error.context(format!("{} cannot be corrected so", shown.contract.route()))
                })?;
            let contract = &proposal.contract;
            let (mut batch, mut expect) = (Self::change(), Expect::Version(stored.version));
            let key = self.entry_key(&contract.capability_id, id);
            if contract.capability_id != entry.capability_id {
                if entry.review.is_some() || self.store().get(&key).await?.is_some() {
                    let why = "was already decided on, or its new id is taken";
                    return Err(Error::new(
                        ErrorKind::Conflict,
                        format!("{} cannot be renamed: it {why}", entry.route()),
                    ));
                }
                batch.delete(
                    self.entry_key(&entry.capability_id, id),
                    std::mem::replace(&mut expect, Expect::Absent),
                );
                entry.capability_id = contract.capability_id.clone();
                entry.tool_name = self.names().await?.assign(&proposal, None, &mut batch);
            }
            entry.amendment = (contract.contract_hash != hash).then_some(amendment);
            self.update(&mut entry, &proposal, &mut batch).await?;
            batch.put(key, expect, canonical::to_vec(&entry)?);
            batch.put(
                self.contract_key(id, &contract.contract_hash),
                Expect::Any,
                canonical::to_vec(contract)?,
            );
            if self.store().commit(batch).await? == Commit::Applied {
                self.announce(id);
                return self.present(entry, connector).await;
            }
        }
        Err(contended())
    }
}
