//! Corrections that are made in review, by a person or by a model for them.

use async_trait::async_trait;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Error, ErrorKind, Result, ReviewState,
    RouteId, canonical,
};

use super::advancing::{advance_entry, amend};
use super::entry::CatalogEntry;
use super::listing::present;
use super::names::ToolNames;
use super::review::unchanged_entry;
use super::reviewer::Reviewer;
use super::stored::Catalog;
use super::stored_entry::{StoredAmendment, StoredEntry, Uncorrected};
use crate::connector::ContractProposal;
use crate::store::records::Versioned;
use crate::store::{Batch, Expect, Round, keys, update};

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

/// Proposes `shown` anew: the connector's own contract, with `correction` in place of any other.
///
/// `model` is the assistant's name, if the correction is its work and not the reviewer's own.
pub(crate) async fn correct(
    catalog: &Catalog,
    shown: &CatalogEntry,
    correction: &Correction,
    model: Option<&str>,
    by: &Reviewer,
) -> Result<CatalogEntry> {
    by.check_admin("correct a contract")?;
    let live = catalog.live.get(&shown.contract.provider.connector_id)?;

    let entry = update(|| async {
        let stored = unchanged_entry(catalog, shown, ReviewState::Approved, by).await?;
        let original = uncorrected(catalog, &stored.value).await?;
        let amendment = StoredAmendment {
            original: Uncorrected {
                capability_id: original.contract.capability_id.clone(),
                class: original.contract.operation.class,
                contract_hash: original.contract.contract_hash,
            },
            correction: correction.clone(),
            by: model.unwrap_or(by.name()).to_owned(),
            by_model: model.is_some(),
            lowered: Vec::new(),
        };
        store_corrected(catalog, live.record(), stored, &original, amendment).await
    })
    .await?;

    catalog.announce(live.id());
    present(catalog, entry, live.record()).await
}

/// What the connector itself last proposed for an entry.
async fn uncorrected(catalog: &Catalog, entry: &StoredEntry) -> Result<ContractProposal> {
    let hash = match &entry.amendment {
        Some(amendment) => amendment.original.contract_hash,
        None => entry.contract_hash,
    };

    let contract = catalog.contract(&entry.connector_id, &hash).await?;
    let mut proposal = ContractProposal::new(contract, entry.evidence.clone());
    proposal.findings.clone_from(&entry.findings);
    Ok(proposal)
}

async fn store_corrected(
    catalog: &Catalog,
    connector: &ConnectorRecord,
    stored: Versioned<StoredEntry>,
    original: &ContractProposal,
    amendment: StoredAmendment,
) -> Result<Round<StoredEntry>> {
    let Versioned { version, value: mut entry } = stored;
    let (proposal, amendment) = amend(original, amendment, connector)
        .map_err(|error| error.context(format!("{} cannot be corrected so", entry.route())))?;
    let route = proposal.contract.route();

    let mut batch = Catalog::change();
    let mut expect = Expect::Version(version);
    if route != entry.route() {
        check_renamable(catalog, &entry, &route).await?;
        batch.delete(keys::entry(&catalog.tenant, &entry.route()), expect);
        expect = Expect::Absent;
        rename(catalog, &mut entry, &proposal, &mut batch).await?;
    }

    // A correction that changes nothing undoes the last one.
    let is_changed = proposal.contract.contract_hash != original.contract.contract_hash;
    entry.amendment = is_changed.then_some(amendment);
    advance_entry(catalog, &mut entry, &proposal, &mut batch).await?;

    batch.put(keys::entry(&catalog.tenant, &route), expect, canonical::to_vec(&entry)?);
    catalog.put_contract(&mut batch, &proposal.contract)?;
    Ok(Round::after(catalog.store().commit(batch).await?, entry))
}

/// A review names its capability, so it would not follow the entry to another id.
async fn check_renamable(catalog: &Catalog, entry: &StoredEntry, to: &RouteId) -> Result<()> {
    if entry.review.is_some()
        || catalog.store().get(&keys::entry(&catalog.tenant, to)).await?.is_some()
    {
        let why = "it was already decided on, or its new id is taken";
        return Err(Error::new(
            ErrorKind::Conflict,
            format!("{} cannot be renamed: {why}", entry.route()),
        ));
    }
    Ok(())
}

async fn rename(
    catalog: &Catalog,
    entry: &mut StoredEntry,
    proposal: &ContractProposal,
    batch: &mut Batch,
) -> Result<()> {
    entry.capability_id = proposal.contract.capability_id.clone();
    entry.tool_name =
        ToolNames::load_for(catalog, &[proposal], Vec::new()).await?.assign(proposal, None, batch);
    Ok(())
}
