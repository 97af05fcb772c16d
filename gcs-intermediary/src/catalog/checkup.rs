//! Looking at a connector without calling it: its status, a trial, and its drift from a lock.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, ConnectorId, ConnectorRecord, Drift, Error, Lockfile, Pattern, Result,
    ReviewState, SchemaValidator,
};
use serde::Serialize;

use super::registry::Registry;
use super::reputation::Reputation;
use crate::connector::PlanRequest;
use crate::events::Health;
use crate::lending::{Loan, check_plan};
use crate::model::sample_arguments;
use crate::report::Skipped;
use crate::task::contained;

/// How one connector stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConnectorStatus {
    /// Which one.
    pub connector: ConnectorRecord,
    /// Whether its provider answered when any process last tried.
    pub health: Health,
    /// Until when no call is sent to it, if it asked for a pause or keeps failing.
    pub paused_until_ms: Option<u64>,
    /// Whether it, or its provider, was revoked as a whole.
    pub is_revoked: bool,
    /// How many of its contracts are in each state.
    pub contracts: BTreeMap<ReviewState, usize>,
    /// How many wait for a decision.
    pub needs_review: usize,
    /// What was observed of it.
    pub reputation: Reputation,
    /// What was observed of its provider, through any connector.
    pub provider_reputation: Reputation,
}

/// What a trial of a connector found. No operation was run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Whether its provider answered. Some cannot be asked without running an operation.
    pub health: Health,
    /// How many valid contracts it proposes.
    pub contracts: usize,
    /// For how many of them made-up arguments gave a plan within the contract.
    pub planned: usize,
    /// The operations that it leaves out.
    pub skipped: Vec<Skipped>,
    /// What would keep calls from working.
    pub problems: Vec<Skipped>,
}

/// How what is offered now differs from a lock.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LockCheck {
    /// The locked contracts that have changed, by `capability@connector`.
    pub drifted: BTreeMap<String, Drift>,
    /// Those that are no longer offered.
    pub vanished: Vec<String>,
    /// How many are as they were.
    pub unchanged: usize,
    /// The connectors that could not be asked. That is no drift, and no clean bill either.
    pub unchecked: BTreeMap<ConnectorId, Error>,
}

impl Registry {
    pub(crate) async fn status(&self) -> Result<Vec<ConnectorStatus>> {
        let (entries, mut all) = (self.list(&Pattern::all()).await?.entries, Vec::new());
        for attachment in self.attachments() {
            let (condition, [reputation, provider_reputation]) = attachment.vitals.latest().await?;
            let mut status = ConnectorStatus {
                connector: attachment.record().clone(),
                health: condition.health,
                paused_until_ms: Some(condition.paused_until_ms)
                    .filter(|end| *end > self.services.clock.now_ms()),
                is_revoked: self.ban_on(attachment.record()).await?.is_some(),
                contracts: BTreeMap::new(),
                needs_review: 0,
                reputation,
                provider_reputation,
            };
            for entry in entries
                .iter()
                .filter(|it| it.available && it.contract.provider.connector_id == *attachment.id())
            {
                *status.contracts.entry(entry.state).or_default() += 1;
                status.needs_review += usize::from(entry.needs_review);
            }
            all.push(status);
        }
        all.sort_by(|a, b| a.connector.connector_id.cmp(&b.connector.connector_id));
        Ok(all)
    }

    pub(crate) async fn trial(&self, id: &ConnectorId) -> Result<Trial> {
        let (attachment, mut trial) = (self.attachment(id)?, Trial::default());
        let authority = &attachment.record().authority;
        let loan = Loan::discovering(std::sync::Arc::clone(&attachment.lender));
        let entries = self.list(&gcs_contract::Pattern::connector(id)).await?.entries;
        for name in authority.credentials.keys() {
            let mut uses = entries.iter().flat_map(|it| &it.contract.execution.credential_uses);
            let to = uses
                .find(|used| used.name == *name)
                .map(|used| &used.audience)
                .or(authority.destinations.first());
            let missing = loan.resolve(name, to.map(|it| it.as_str()), None).await.err();
            trial.problems.extend(missing.map(|error| Skipped::new("credential", error)));
        }
        match attachment.check_health().await {
            Ok(health) => trial.health = health,
            Err(error) => {
                trial.health = Health::Unreachable;
                trial.problems.push(Skipped::new("connection", error));
            }
        }
        let inspection = match attachment.inspect(None).await {
            Ok(inspection) => inspection,
            Err(error) => {
                trial.problems.push(Skipped::new("discovery", error));
                return Ok(trial);
            }
        };
        (trial.contracts, trial.skipped) = (inspection.proposals.len(), inspection.skipped);
        for contract in inspection.proposals.iter().map(|proposal| &proposal.contract) {
            let arguments = &sample_arguments(&contract.input_schema, false);
            if !SchemaValidator::compile(&contract.input_schema)?.accepts(arguments) {
                continue;
            }
            let planning = async {
                check_plan(
                    &attachment.connector.plan(&PlanRequest { contract, arguments })?,
                    contract,
                    authority,
                )
            };
            match contained("the connector", planning).await {
                Ok(()) => trial.planned += 1,
                // That says only that the made-up arguments were poor.
                Err(error) if error.kind() == gcs_contract::ErrorKind::InvalidArguments => {}
                Err(error) => {
                    trial.problems.push(Skipped::new(contract.capability_id.as_str(), error))
                }
            }
        }
        Ok(trial)
    }

    pub(crate) async fn check_lock(&self, lock: &Lockfile) -> LockCheck {
        let (mut check, mut by_connector) =
            (LockCheck::default(), BTreeMap::<_, Vec<&CapabilityContract>>::new());
        lock.contracts
            .values()
            .for_each(|it| by_connector.entry(&it.provider.connector_id).or_default().push(it));
        for (id, locked) in by_connector {
            let proposals = match async { self.attachment(id)?.inspect(None).await }.await {
                Ok(inspection) => inspection.proposals,
                Err(error) => {
                    check.unchecked.insert(id.clone(), error);
                    continue;
                }
            };
            // A locked contract may have been corrected in review, which the provider knows nothing of.
            let by_source: BTreeMap<_, _> = proposals
                .iter()
                .map(|it| ((it.contract.source.kind, &it.contract.source.name), it))
                .collect();
            for contract in locked {
                let Some(offered) = by_source.get(&(contract.source.kind, &contract.source.name))
                else {
                    check.vanished.push(contract.route());
                    continue;
                };
                let mut corrected = offered.contract.clone();
                lock.correction_of(&contract.route(), &offered.contract)
                    .inspect(|it| it.apply(&mut corrected));
                match Drift::between(contract, &corrected, &offered.findings) {
                    drift if drift.grade().is_none() => check.unchanged += 1,
                    drift => drop(check.drifted.insert(contract.route(), drift)),
                }
            }
        }
        check
    }

    pub(crate) async fn lock(&self) -> Result<Lockfile> {
        let mut lock = Lockfile::default();
        let listing = self.list(&Pattern::all()).await?;
        if let Some(damaged) = listing.damaged.first() {
            return Err(Error::new(
                gcs_contract::ErrorKind::Integrity,
                format!("{} is damaged: {}", damaged.source, damaged.reason),
            ));
        }
        for entry in listing.entries.iter().filter(|entry| entry.available) {
            // A suspended contract stays as it was approved, so that locking does not hide its drift.
            let Some(review) = entry.review.as_ref().filter(|review| review.state.runs()) else {
                continue;
            };
            let contract = entry.approved.as_ref().unwrap_or(&entry.contract);
            if review.state == ReviewState::Deprecated {
                lock.deprecated.insert(contract.route(), review.successor.clone());
            }
            lock.corrections
                .extend(entry.amendment.clone().map(|amendment| (contract.route(), amendment)));
            lock.contracts.insert(contract.route(), CapabilityContract::clone(contract));
        }
        Ok(lock)
    }
}
