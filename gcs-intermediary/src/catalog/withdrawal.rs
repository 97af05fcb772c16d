//! Withdrawing a whole connector or provider.

use std::collections::BTreeSet;

use gcs_contract::{
    ConnectorId, ConnectorRecord, Error, ErrorKind, LogEvent, ProviderId, Result, ReviewState,
};

use super::entry::StoredEntry;
use super::registry::Registry;
use super::review::Reviewer;
use crate::store::records::{self, MAX_ROUNDS, contended};
use crate::store::{Commit, Expect};

/// Everything that one connector or provider offers, now or later.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Supplier {
    /// A connector, also if it is removed and added again.
    Connector(ConnectorId),
    /// A provider, through any connector.
    Provider(ProviderId),
}

impl Supplier {
    pub(crate) fn supplies(&self, provider: &gcs_contract::ProviderRef) -> bool {
        match self {
            Self::Connector(id) => *id == provider.connector_id,
            Self::Provider(id) => *id == provider.provider_id,
        }
    }
}

impl Registry {
    fn ban_key(&self, supplier: &Supplier) -> String {
        match supplier {
            Supplier::Connector(id) => format!("ban/{}/connector/{id}", self.tenant),
            Supplier::Provider(id) => format!("ban/{}/provider/{id}", self.tenant),
        }
    }

    /// From now on, what `supplier` newly offers arrives revoked; or, if not `banned`, proposed.
    pub(crate) async fn set_ban(
        &self,
        supplier: &Supplier,
        banned: bool,
        by: &Reviewer,
    ) -> Result<()> {
        let mut batch = Self::change();
        if banned {
            batch.put(self.ban_key(supplier), Expect::Any, by.name().into());
        } else {
            by.check_admin("lift a revocation")?;
            batch.delete(self.ban_key(supplier), Expect::Any);
        }
        self.store().commit(batch).await.map(drop)
    }

    /// Who revoked all that the connector offers, if somebody did.
    pub(crate) async fn ban_on(&self, connector: &ConnectorRecord) -> Result<Option<Reviewer>> {
        for supplier in [
            Supplier::Connector(connector.connector_id.clone()),
            Supplier::Provider(connector.provider.provider_id.clone()),
        ] {
            if let Some(ban) = self.store().get(&self.ban_key(&supplier)).await? {
                return Ok(Some(Reviewer::admin(String::from_utf8_lossy(&ban.value))));
            }
        }
        Ok(None)
    }

    /// Forgets a connector with its contracts and approvals. Its revocations stay.
    pub(crate) async fn remove(&self, id: &ConnectorId, by: &Reviewer) -> Result<()> {
        let was_attached = self.detach(id).await;
        for _ in 0..MAX_ROUNDS {
            let Some(connector) = self.store().get(&self.connector_key(id)).await? else {
                let unknown =
                    Error::new(ErrorKind::NotFound, format!("there is no connector {id}"));
                return if was_attached { Ok(()) } else { Err(unknown) };
            };
            let mut batch = Self::change();
            batch.delete(connector.key, Expect::Version(connector.version));
            let mut kept = BTreeSet::new();
            for record in self.entries_of(id).await? {
                match records::decode::<StoredEntry>(&record) {
                    Ok(mut entry) if self.state_of(&entry.value) == ReviewState::Revoked => {
                        entry.value.available = false;
                        kept.insert(self.contract_key(id, &entry.value.contract_hash));
                        self.put_entry(&mut batch, &entry)?;
                    }
                    _ => batch.delete(record.key, Expect::Version(record.version)),
                }
            }
            for contract in records::scan_all(self.store(), self.contract_prefix(id)).await? {
                if !kept.contains(&contract.key) {
                    batch.delete(contract.key, Expect::Any);
                }
            }
            self.names().await?.release(&format!("@{id}"), &mut batch);
            for note in
                records::scan_all(self.store(), format!("note/{}/{id}/", self.tenant)).await?
            {
                batch.delete(note.key, Expect::Any);
            }
            let event = LogEvent::removal(id.clone(), by.name().to_owned());
            if self.journal.record(event, batch).await? == Commit::Applied {
                self.announce(id);
                return Ok(());
            }
        }
        Err(contended())
    }
}
