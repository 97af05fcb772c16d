//! Taking a connector out of the catalog.

use std::collections::BTreeSet;

use gcs_contract::{ConnectorId, LogEvent, Result, ReviewState};

use super::names::ToolNames;
use super::reviewer::Reviewer;
use super::stored::Catalog;
use super::stored_entry::StoredEntry;
use crate::store::{Batch, Expect, Round, keys, records, update};

/// Forgets a connector with its contracts and approvals, and says whether there was one.
///
/// Its revocations stay, so that removing it and adding it again does not undo them.
pub(crate) async fn remove(catalog: &Catalog, id: &ConnectorId, by: &Reviewer) -> Result<bool> {
    let was_stored = update(|| async {
        let Some(connector) = catalog.store().get(&keys::connector(&catalog.tenant, id)).await?
        else {
            return Ok(Round::Done(false));
        };

        let mut batch = Catalog::change();
        batch.delete(connector.key, Expect::Version(connector.version));
        remove_entries(catalog, id, &mut batch).await?;
        ToolNames::load(catalog).await?.release(id, &mut batch);
        for note in records::scan_all(catalog.store(), keys::notes(&catalog.tenant, id)).await? {
            batch.delete(note.key, Expect::Any);
        }

        let event = LogEvent::removal(id.clone(), by.name().to_owned());
        Ok(Round::after(catalog.journal.record(event, batch).await?, true))
    })
    .await?;

    if was_stored {
        catalog.announce(id);
    }
    Ok(was_stored)
}

async fn remove_entries(catalog: &Catalog, id: &ConnectorId, batch: &mut Batch) -> Result<()> {
    let mut kept_contracts = BTreeSet::new();
    for record in catalog.entries_of(id).await? {
        match records::decode::<StoredEntry>(&record) {
            Ok(mut entry) if catalog.state_of(&entry.value) == ReviewState::Revoked => {
                entry.value.available = false;
                kept_contracts.insert(keys::contract(
                    &catalog.tenant,
                    id,
                    &entry.value.contract_hash,
                ));
                catalog.put_entry(batch, &entry)?;
            }
            _ => batch.delete(record.key, Expect::Version(record.version)),
        }
    }

    for contract in records::scan_all(catalog.store(), keys::contracts(&catalog.tenant, id)).await?
    {
        if !kept_contracts.contains(&contract.key) {
            batch.delete(contract.key, Expect::Any);
        }
    }
    Ok(())
}
