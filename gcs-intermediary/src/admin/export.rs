//! The catalog and the log as cognitive assets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use gcs_contract::{
    Asset, AssetType, Capability, LogRecord, MemoryTrust, Pattern, PrivacyScope, Relation,
    Relationship, Restrictions, Result,
};
use serde_json::{Value, json};

use super::Admin;
use crate::audit::LogQuery;
use crate::catalog::CatalogEntry;
use crate::memory::AssetSink;

/// How many of the log's latest records are looked at.
const MAX_RECORDS: usize = 10_000;

#[derive(Default)]
struct Graph {
    assets: BTreeMap<String, Asset>,
    relationships: BTreeSet<Relationship>,
}

impl Admin {
    /// Gives `sink` what is known of the tenant's capabilities: the assets, then their relationships.
    ///
    /// No secret, command, binding or result is among it; a `ToolResult` here is only its attestation.
    /// Results themselves go through a [`MemoryGate`](crate::MemoryGate). Fails if the sink does.
    pub async fn export_assets(&self, sink: &dyn AssetSink) -> Result<()> {
        let (mut graph, hash) = (Graph::default(), self.tenant.services.policy.policy_hash());
        let policy = graph.add(AssetType::Policy, hash, json!({ "policy_hash": hash }));
        for record in self.connectors().await? {
            let (name, provider) = (&record.connector_id, &record.provider);
            let about = json!({ "connector_type": record.connector_type, "provider_id": provider.provider_id, "trust_class": record.trust_class });
            graph.add(AssetType::Connector, name, about);
            graph.add(AssetType::CapabilityProvider, &provider.provider_id, json!(provider));
            for (credential, reference) in &record.authority.credentials {
                graph.add(
                    AssetType::CredentialReference,
                    format_args!("{credential}@{name}"),
                    json!(reference),
                );
            }
        }
        for status in self.status().await? {
            let observed = json!({ "score": status.reputation.score(), "health": status.health, "counts": status.reputation });
            graph.add(AssetType::ReputationRecord, &status.connector.connector_id, observed);
        }
        let entries = self.list(&Pattern::all()).await?.entries;
        // A description that nobody has approved must not reach a model by way of its memory.
        let approved: Vec<_> = entries.iter().filter(|entry| entry.state.runs()).collect();
        for capability in
            Capability::group(approved.iter().filter_map(|entry| entry.running()).map(|it| &**it))
        {
            graph.add(AssetType::Capability, &capability.capability_id, json!(capability));
        }
        approved.into_iter().for_each(|entry| graph.add_contract(entry, &policy));
        for (entry, review) in
            entries.iter().filter_map(|entry| Some((entry, entry.review.as_ref()?)))
        {
            graph.add(AssetType::SecurityReview, entry.contract.route(), json!(review));
        }
        for record in self.audit().find(&LogQuery::last(MAX_RECORDS)).await? {
            let LogRecord::Attestation(attestation) = record else { continue };
            let (call, has_result) = (&attestation.call, attestation.safe_to_return);
            let capability =
                call.capability_id.as_ref().map(|id| format!("{}:{id}", AssetType::Capability));
            if let Some(capability) =
                capability.filter(|id| has_result && graph.assets.contains_key(id))
            {
                let result = graph.add(
                    AssetType::ToolResult,
                    format_args!("{}/evidence", call.request_id),
                    json!({ "attestation": attestation }),
                );
                graph.assets.entry(result.clone()).and_modify(|it| {
                    it.restrictions =
                        Restrictions::of_scope(PrivacyScope::LocalOnly, &call.caller.user)
                });
                graph.relate(
                    &capability,
                    Relation::VerifiedBy,
                    &format!("ToolAttestation:{}", call.request_id),
                );
                graph.relate(&result, Relation::DerivedFrom, &capability);
            }
        }
        for asset in graph.assets.into_values() {
            sink.asset(asset).await?;
        }
        for relationship in graph.relationships {
            sink.relationship(relationship).await?;
        }
        Ok(())
    }
}

impl Graph {
    /// Returns the asset's id.
    fn add(&mut self, kind: AssetType, name: impl Display, content: Value) -> String {
        let mut restrictions = Restrictions::of_scope(PrivacyScope::TenantPrivate, "");
        restrictions.owner = None;
        let asset = Asset::new(kind, name, content, restrictions, MemoryTrust::HigherTrust);
        self.assets.entry(asset.id.clone()).or_insert(asset).id.clone()
    }

    fn relate(&mut self, from: &str, relation: Relation, to: &str) {
        self.relationships.insert(Relationship::new(from, relation, to));
    }

    fn add_contract(&mut self, entry: &CatalogEntry, policy: &str) {
        let Some(contract) = entry.running() else { return };
        let capability = &format!("{}:{}", AssetType::Capability, contract.capability_id);
        let connector = &format!("{}:{}", AssetType::Connector, contract.provider.connector_id);
        self.relate(connector, Relation::Exposes, capability);
        self.relate(capability, Relation::ExecutedThrough, connector);
        self.relate(
            capability,
            Relation::ProvidedBy,
            &format!("{}:{}", AssetType::CapabilityProvider, contract.provider.provider_id),
        );
        self.relate(capability, Relation::GovernedBy, policy);
        for permission in &contract.permissions {
            let permission = self.add(AssetType::Permission, permission, json!(permission));
            self.relate(capability, Relation::Requires, &permission);
        }
        for version in entry.versions.iter().filter(|version| version.approved_at_ms.is_some()) {
            let runs = version.contract_hash == contract.contract_hash;
            let terms = runs.then(|| json!({ "version": contract.version, "operation": contract.operation, "privacy": contract.privacy }));
            let id = self.add(
                AssetType::CapabilityVersion,
                version.contract_hash,
                json!({ "route": contract.route(), "history": version, "running": terms }),
            );
            if !runs {
                self.relate(capability, Relation::Supersedes, &id);
            }
        }
    }
}
