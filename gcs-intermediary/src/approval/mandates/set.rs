//! A tenant's mandates as they were at one revision of the store.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use dashmap::DashMap;
use gcs_contract::{
    Caller, ConnectorId, Digest, Error, ErrorKind, Flow, Mandate, MandateId, Result,
};
use gcs_policy::{CallFacts, Shortlist};

/// How many mandates may lie above one another.
pub(super) const MAX_DEPTH: usize = 16;
const MAX_SHORTLISTS: usize = 1024;

/// The mandates that a trusted node signed, whether or not they still admit anything.
#[derive(Default)]
pub(crate) struct MandateSet {
    pub(super) revision: u64,
    /// The newest first, with the version at which the store has each.
    pub(super) all: Vec<(Arc<Mandate>, u64)>,
    positions: HashMap<MandateId, usize>,
    /// The sources that some mandate covers only as far as they were read before it.
    pub(crate) read_before: HashSet<ConnectorId>,
    /// By the hash of all that each was made for.
    shortlists: DashMap<Digest, Arc<Shortlist>>,
}

impl MandateSet {
    pub(super) fn new(revision: u64, mut all: Vec<(Arc<Mandate>, u64)>) -> Self {
        all.sort_by_key(|(mandate, _)| std::cmp::Reverse(mandate.created_at_ms));

        let ids = all.iter().map(|(mandate, _)| mandate.mandate_id.clone());
        let flows = all.iter().flat_map(|(mandate, _)| mandate.terms.flows.iter().flatten());
        let read_before = flows.flat_map(|flow| flow.read_before.iter().cloned()).collect();
        Self {
            revision,
            positions: ids.zip(0..).collect(),
            read_before,
            all,
            shortlists: DashMap::new(),
        }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<Mandate>> {
        self.all.iter().map(|(mandate, _)| mandate)
    }

    pub(super) fn versioned(&self, id: &str) -> Option<&(Arc<Mandate>, u64)> {
        self.all.get(*self.positions.get(id)?)
    }

    pub(crate) fn get(&self, id: &MandateId) -> Option<&Arc<Mandate>> {
        self.versioned(id.as_str()).map(|(mandate, _)| mandate)
    }

    /// The signed mandates that could answer for a call, or for one `flow` of it. The newest come first.
    pub(crate) fn candidates(
        &self,
        facts: &CallFacts<'_>,
        flow: Option<&Flow>,
    ) -> Result<Vec<&Arc<Mandate>>> {
        let CallFacts { caller, contract, .. } = facts;
        let holder = (&caller.user, &caller.workspace, &caller.agent, &caller.session, &caller.run);
        let key = Digest::blake3_of(&(holder, contract.contract_hash, flow))?;

        let known = self.shortlists.get(&key).map(|known| Arc::clone(&known));
        let shortlist = known.unwrap_or_else(|| {
            let shortlist =
                Arc::new(Shortlist::new(self.iter().map(Arc::as_ref), caller, contract, flow));
            if self.shortlists.len() >= MAX_SHORTLISTS {
                self.shortlists.clear();
            }
            self.shortlists.insert(key, Arc::clone(&shortlist));
            shortlist
        });

        let positions = shortlist.positions_for(facts.arguments);
        Ok(positions.into_iter().map(|position| &self.all[position].0).collect())
    }

    /// The mandate `id`, its parent, and so on. It is `None` if any of them has ended.
    pub(crate) fn chain(&self, id: &MandateId, now_ms: u64) -> Option<Vec<Arc<Mandate>>> {
        let mut chain = Vec::new();
        let mut next = Some(id);

        while let Some(id) = next {
            let mandate = self.get(id).filter(|mandate| !mandate.terms.has_expired(now_ms))?;
            if chain.len() == MAX_DEPTH {
                return None;
            }
            chain.push(Arc::clone(mandate));
            next = mandate.parent.as_ref();
        }
        Some(chain)
    }

    /// The chain of the mandate that `caller` carries, which is empty if they carry none.
    pub(crate) fn fence_of(&self, caller: &Caller, now_ms: u64) -> Result<Vec<Arc<Mandate>>> {
        let Some(id) = &caller.mandate else { return Ok(Vec::new()) };

        self.chain(id, now_ms).ok_or_else(|| {
            let message = format!("the mandate {id} is unknown, has expired or was revoked");
            Error::new(ErrorKind::OutsideMandate, message)
        })
    }
}
