//! The catalog and the log as cognitive assets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use gcs_contract::{
    Asset, AssetType, Capability, ConnectorId, ConnectorRecord, LogRecord, MemoryTrust, Pattern,
    PrivacyScope, Relation, Relationship, Restrictions, Result, RuntimeAsset, SecretLocation,
    ToolAttestation,
};
use serde_json::{Value, json};

use crate::assets::{AssetSink, runtime_view};
use crate::audit::{AuditLog, LogQuery};
use crate::base::blocking;
use crate::catalog::{CatalogEntry, ConnectorStatus, listing, status};
use crate::tenant::Tenant;

/// How many of the log's latest records are looked at.
const MAX_RECORDS: usize = 10_000;
/// What a tenant uses is its own business, even if the provider is public.
const WIDEST: PrivacyScope = PrivacyScope::TenantPrivate;

pub(super) async fn export_assets(tenant: &Tenant, sink: &dyn AssetSink) -> Result<()> {
    let graph = graph_of(tenant).await?;

    for asset in graph.assets.into_values() {
        sink.asset(asset).await?;
    }
    for relationship in graph.relationships {
        sink.relationship(relationship).await?;
    }
    Ok(())
}

pub(super) async fn runtime_assets(tenant: &Tenant) -> Result<Vec<RuntimeAsset>> {
    let Graph { assets, relationships } = graph_of(tenant).await?;

    // An edge is part of the asset at which it starts, and a UUID alone says nothing of its other end.
    let mut edges = BTreeMap::<String, Vec<_>>::new();
    for relationship in relationships {
        edges.entry(relationship.from.clone()).or_default().push(relationship);
    }

    let (node, id) = (Arc::clone(&tenant.node), tenant.id.clone());
    blocking(move || {
        let view = |(name, asset)| {
            runtime_view(&node, &id, asset, &edges.remove(&name).unwrap_or_default())
        };
        assets.into_iter().map(view).collect()
    })
    .await
}

async fn graph_of(tenant: &Tenant) -> Result<Graph> {
    let mut graph = Graph::default();
    let policy_hash = tenant.policy.policy_hash();
    let policy =
        graph.add(AssetType::Policy, policy_hash, json!({ "policy_hash": policy_hash }), WIDEST);

    let entries = listing::list(&tenant.catalog, &Pattern::all()).await?.entries;
    let mut scopes = BTreeMap::<&ConnectorId, PrivacyScope>::new();
    for entry in &entries {
        let narrowest = scopes.entry(&entry.contract.provider.connector_id).or_insert(WIDEST);
        *narrowest = entry.scope.min(*narrowest);
    }
    // Nothing is known yet of a connector without contracts.
    let scope_of = |id: &ConnectorId| scopes.get(id).copied().unwrap_or(PrivacyScope::LocalOnly);

    for record in tenant.catalog.connectors().await? {
        graph.add_connector(&record, scope_of(&record.connector_id));
    }
    for status in status::of_all(&tenant.catalog).await? {
        graph.add_reputation(&status, scope_of(&status.connector.connector_id));
    }
    graph.add_entries(&entries, &policy);

    let log = AuditLog::new(Arc::clone(&tenant.journal));
    for record in log.find(&LogQuery::last(MAX_RECORDS)).await? {
        if let LogRecord::Attestation(attestation) = record {
            graph.add_evidence(&attestation);
        }
    }
    Ok(graph)
}

#[derive(Default)]
struct Graph {
    assets: BTreeMap<String, Asset>,
    relationships: BTreeSet<Relationship>,
}

impl Graph {
    /// Adds an asset about a source of `scope`, and returns its id. One that is there already keeps
    /// its content, and gets the stricter of the two scopes.
    fn add(
        &mut self,
        kind: AssetType,
        name: impl Display,
        content: Value,
        scope: PrivacyScope,
    ) -> String {
        let mut restrictions = Restrictions::of_scope(scope.min(WIDEST), "");
        restrictions.owner = None;

        let asset = Asset::new(kind, name, content, restrictions.clone(), MemoryTrust::HigherTrust);
        let kept = self.assets.entry(asset.id.clone()).or_insert(asset);
        kept.restrictions = kept.restrictions.join(&restrictions);
        kept.id.clone()
    }

    fn set_owner(&mut self, id: &str, owner: Option<&String>) {
        if let Some(asset) = self.assets.get_mut(id) {
            asset.restrictions.owner = owner.cloned();
        }
    }

    fn relate(&mut self, from: &str, relation: Relation, to: &str) {
        self.relationships.insert(Relationship::new(from, relation, to));
    }

    fn add_connector(&mut self, record: &ConnectorRecord, scope: PrivacyScope) {
        let name = &record.connector_id;
        let provider = &record.provider;

        let about = json!({
            "connector_type": record.connector_type,
            "provider_id": provider.provider_id,
            "trust_class": record.trust_class,
        });
        self.add(AssetType::Connector, name, about, scope);
        self.add(AssetType::CapabilityProvider, &provider.provider_id, json!(provider), scope);

        for (credential, reference) in &record.authority.credentials {
            // A command's words, and a client's settings, may hold a secret themselves.
            let about = json!({
                "kept_in": kind_of(&reference.location),
                "placement": reference.placement,
                "audience": reference.audience,
                "scopes": reference.scopes,
                "expires_at_ms": reference.expires_at_ms,
            });
            let scope = if reference.owner.is_some() {
                scope.min(PrivacyScope::UserPrivate)
            } else {
                scope
            };

            let id = self.add(
                AssetType::CredentialReference,
                format_args!("{credential}@{name}"),
                about,
                scope,
            );
            self.set_owner(&id, reference.owner.as_ref());
        }
    }

    fn add_reputation(&mut self, status: &ConnectorStatus, scope: PrivacyScope) {
        let observed = json!({
            "score": status.reputation.score(),
            "health": status.health,
            "counts": status.reputation,
        });
        self.add(AssetType::ReputationRecord, &status.connector.connector_id, observed, scope);
    }

    fn add_entries(&mut self, entries: &[CatalogEntry], policy: &str) {
        // A description that nobody has approved must not reach a model by way of its memory.
        let running = entries.iter().filter_map(CatalogEntry::running).map(Arc::as_ref);
        for capability in Capability::group(running) {
            self.add(AssetType::Capability, &capability.capability_id, json!(capability), WIDEST);
        }

        for entry in entries {
            self.add_contract(entry, policy);
            if let Some(review) = &entry.review {
                self.add(
                    AssetType::SecurityReview,
                    entry.contract.route(),
                    json!(review),
                    entry.scope,
                );
            }
        }
    }

    fn add_contract(&mut self, entry: &CatalogEntry, policy: &str) {
        let Some(contract) = entry.running() else { return };
        let capability =
            &self.add(AssetType::Capability, &contract.capability_id, Value::Null, entry.scope);
        let connector = &id_of(AssetType::Connector, &contract.provider.connector_id);
        let provider = &id_of(AssetType::CapabilityProvider, &contract.provider.provider_id);

        self.relate(connector, Relation::Exposes, capability);
        self.relate(capability, Relation::ExecutedThrough, connector);
        self.relate(capability, Relation::ProvidedBy, provider);
        self.relate(capability, Relation::GovernedBy, policy);
        for permission in &contract.permissions {
            let permission =
                self.add(AssetType::Permission, permission, json!(permission), entry.scope);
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

            let id =
                self.add(AssetType::CapabilityVersion, version.contract_hash, about, entry.scope);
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
        let about = json!({ "attestation": attestation });
        let result = self.add(AssetType::ToolResult, name, about, PrivacyScope::LocalOnly);
        self.set_owner(&result, Some(&call.caller.user));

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

fn kind_of(location: &SecretLocation) -> &'static str {
    match location {
        SecretLocation::Env(_) => "environment",
        SecretLocation::File(_) => "file",
        SecretLocation::Command(_) => "command",
        SecretLocation::Keychain(_) => "keychain",
        SecretLocation::Broker => "broker",
        _ => "host",
    }
}
