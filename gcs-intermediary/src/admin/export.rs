//! The catalog and the log as cognitive assets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use gcs_contract::{
    Asset, AssetType, Capability, ConnectorRecord, LogRecord, MemoryTrust, Pattern, PrivacyScope,
    Relation, Relationship, Restrictions, Result, ToolAttestation,
};
use serde_json::{Value, json};

use crate::assets::AssetSink;
use crate::audit::{AuditLog, LogQuery};
use crate::catalog::{CatalogEntry, ConnectorStatus, listing, status};
use crate::tenant::Tenant;

/// How many of the log's latest records are looked at.
const MAX_RECORDS: usize = 10_000;

pub(super) async fn export_assets(tenant: &Tenant, sink: &dyn AssetSink) -> Result<()> {
    let mut graph = Graph::default();
    let policy_hash = tenant.policy.policy_hash();
    let policy = graph.add(AssetType::Policy, policy_hash, json!({ "policy_hash": policy_hash }));

    for record in tenant.catalog.connectors().await? {
        graph.add_connector(&record);
    }
    for status in status::of_all(&tenant.catalog).await? {
        graph.add_reputation(&status);
    }
    graph.add_entries(&listing::list(&tenant.catalog, &Pattern::all()).await?.entries, &policy);

    let log = AuditLog::new(Arc::clone(&tenant.journal));
    for record in log.find(&LogQuery::last(MAX_RECORDS)).await? {
        if let LogRecord::Attestation(attestation) = record {
            graph.add_evidence(&attestation);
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

#[derive(Default)]
struct Graph {
    assets: BTreeMap<String, Asset>,
    relationships: BTreeSet<Relationship>,
}

impl Graph {
    /// Adds an asset that the whole tenant may see, unless it is there already. Returns its id.
    fn add(&mut self, kind: AssetType, name: impl Display, content: Value) -> String {
        let mut restrictions = Restrictions::of_scope(PrivacyScope::TenantPrivate, "");
        restrictions.owner = None;

        let asset = Asset::new(kind, name, content, restrictions, MemoryTrust::HigherTrust);
        self.assets.entry(asset.id.clone()).or_insert(asset).id.clone()
    }

    fn relate(&mut self, from: &str, relation: Relation, to: &str) {
        self.relationships.insert(Relationship::new(from, relation, to));
    }

    fn add_connector(&mut self, record: &ConnectorRecord) {
        let name = &record.connector_id;
        let provider = &record.provider;

        let about = json!({
            "connector_type": record.connector_type,
            "provider_id": provider.provider_id,
            "trust_class": record.trust_class,
        });
        self.add(AssetType::Connector, name, about);
        self.add(AssetType::CapabilityProvider, &provider.provider_id, json!(provider));

        for (credential, reference) in &record.authority.credentials {
            self.add(
                AssetType::CredentialReference,
                format_args!("{credential}@{name}"),
                json!(reference),
            );
        }
    }

    fn add_reputation(&mut self, status: &ConnectorStatus) {
        let observed = json!({
            "score": status.reputation.score(),
            "health": status.health,
            "counts": status.reputation,
        });
        self.add(AssetType::ReputationRecord, &status.connector.connector_id, observed);
    }

    fn add_entries(&mut self, entries: &[CatalogEntry], policy: &str) {
        // A description that nobody has approved must not reach a model by way of its memory.
        let running = entries.iter().filter_map(CatalogEntry::running).map(Arc::as_ref);
        for capability in Capability::group(running) {
            self.add(AssetType::Capability, &capability.capability_id, json!(capability));
        }

        for entry in entries {
            self.add_contract(entry, policy);
            if let Some(review) = &entry.review {
                self.add(AssetType::SecurityReview, entry.contract.route(), json!(review));
            }
        }
    }

    fn add_contract(&mut self, entry: &CatalogEntry, policy: &str) {
        let Some(contract) = entry.running() else { return };
        let capability = &id_of(AssetType::Capability, &contract.capability_id);
        let connector = &id_of(AssetType::Connector, &contract.provider.connector_id);
        let provider = &id_of(AssetType::CapabilityProvider, &contract.provider.provider_id);

        self.relate(connector, Relation::Exposes, capability);
        self.relate(capability, Relation::ExecutedThrough, connector);
        self.relate(capability, Relation::ProvidedBy, provider);
        self.relate(capability, Relation::GovernedBy, policy);
        for permission in &contract.permissions {
            let permission = self.add(AssetType::Permission, permission, json!(permission));
            self.relate(capability, Relation::Requires, &permission);
        }

        let terms = json!({
            "version": contract.version,
            "operation": contract.operation,
            "privacy": contract.privacy,
        });
        for version in entry.versions.iter().filter(|version| version.approved_at_ms.is_some()) {
            let is_running = version.contract_hash == contract.contract_hash;
            let running = is_running.then_some(&terms);
            let about =
                json!({ "route": contract.route(), "history": version, "running": running });

            let id = self.add(AssetType::CapabilityVersion, version.contract_hash, about);
            if !is_running {
                self.relate(capability, Relation::Supersedes, &id);
            }
        }
    }

    /// Adds the attestation of a call that gave a result, if its capability is in the graph.
    fn add_evidence(&mut self, attestation: &ToolAttestation) {
        let call = &attestation.call;
        let Some(capability) = &call.capability_id else { return };
        let capability = id_of(AssetType::Capability, capability);
        if !attestation.safe_to_return || !self.assets.contains_key(&capability) {
            return;
        }

        // Who called what, and when, is that user's own business.
        let name = format!("{}/evidence", call.request_id);
        let result = self.add(AssetType::ToolResult, name, json!({ "attestation": attestation }));
        if let Some(asset) = self.assets.get_mut(&result) {
            asset.restrictions = Restrictions::of_scope(PrivacyScope::LocalOnly, &call.caller.user);
        }

        self.relate(
            &capability,
            Relation::VerifiedBy,
            &format!("ToolAttestation:{}", call.request_id),
        );
        self.relate(&result, Relation::DerivedFrom, &capability);
    }
}

fn id_of(kind: AssetType, name: impl Display) -> String {
    format!("{kind}:{name}")
}
