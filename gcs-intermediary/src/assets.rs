//! The way into a host's memory: where assets go, and the gate that results must pass.

use async_trait::async_trait;
use gcs_contract::{
    Asset, AssetOrigin, AssetType, Digest, Error, ErrorKind, MemoryTrust, PublicKey, Relation,
    Relationship, Restrictions, Result, RuntimeAsset, TenantId,
};
use serde_json::{Value, json};

use crate::call::CallOutcome;
use crate::node::Node;

/// A host's GAML, or whatever else keeps assets. The same one may arrive again under its id.
#[async_trait]
pub trait AssetSink: Send + Sync {
    /// Keeps an asset.
    async fn asset(&self, asset: Asset) -> Result<()>;

    /// Keeps a relationship.
    async fn relationship(&self, relationship: Relationship) -> Result<()>;
}

/// Lets into memory only what a node has signed as safe to memorize.
#[derive(Clone, Debug)]
pub struct MemoryGate {
    keys: Vec<PublicKey>,
}

/// An asset that has passed the gate, or was made from such assets. It cannot be made otherwise.
#[derive(Clone, Debug, PartialEq)]
pub struct Admitted {
    asset: Asset,
    sources: Vec<String>,
}

impl MemoryGate {
    /// A gate that believes the nodes with these keys.
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self { keys: keys.into_iter().collect() }
    }

    /// Fails unless a believed node attested exactly this result, and as `safe_to_memorize`.
    pub fn admit(&self, outcome: &CallOutcome) -> Result<Admitted> {
        let refuse = |kind, why: &str| {
            Err(Error::new(kind, format!("the result cannot be memorized: {why}")))
        };
        let (Some(result), Some(attestation), Some(salt)) =
            (&outcome.result, &outcome.attestation, &outcome.salt)
        else {
            return refuse(ErrorKind::InvalidInput, "there is no attested result");
        };

        if !self.keys.iter().any(|key| attestation.verify(key).is_ok())
            || !attestation.covers(result, salt)
        {
            return refuse(ErrorKind::Integrity, "no believed node attested it");
        }
        if !attestation.safe_to_memorize {
            return refuse(ErrorKind::PolicyDenied, "it is not attested as safe to memorize");
        }

        let content = json!({ "result": result, "attestation": attestation });
        let asset = Asset::new(
            AssetType::ToolResult,
            &attestation.call.request_id,
            content,
            result.restrictions.clone(),
            MemoryTrust::LowerTrust,
        );

        let capability = attestation.call.capability_id.as_ref();
        let source = capability.map(|id| format!("{}:{id}", AssetType::Capability));
        Ok(Admitted { asset, sources: Vec::from_iter(source) })
    }
}

impl Admitted {
    /// Something that was made from `sources`, such as a summary. It gets the strictest of their
    /// restrictions and of `stricter`, and is unverified. Fails if there is no source.
    pub fn derive(
        sources: &[&Self],
        content: Value,
        stricter: Option<&Restrictions>,
    ) -> Result<Self> {
        let (first, others) = sources
            .split_first()
            .ok_or_else(|| Error::invalid("a derived asset needs a source"))?;

        let all = others.iter().map(|source| &source.asset.restrictions).chain(stricter);
        let restrictions =
            all.fold(first.asset.restrictions.clone(), |joined, next| joined.join(next));

        let sources: Vec<_> = sources.iter().map(|source| source.asset.id.clone()).collect();
        let name = Digest::blake3_of(&(&sources, &content))?;
        Ok(Self {
            asset: Asset::new(
                AssetType::ToolResult,
                name,
                content,
                restrictions,
                MemoryTrust::Unverified,
            ),
            sources,
        })
    }

    /// The asset.
    pub fn asset(&self) -> &Asset {
        &self.asset
    }

    /// Gives `sink` the asset, and what it was derived from. Fails if the sink does.
    pub async fn write_to(&self, sink: &dyn AssetSink) -> Result<()> {
        sink.asset(self.asset.clone()).await?;
        for relationship in self.relationships() {
            sink.relationship(relationship).await?;
        }
        Ok(())
    }

    pub(crate) fn relationships(&self) -> Vec<Relationship> {
        let edge = |source| Relationship::new(&self.asset.id, Relation::DerivedFrom, source);
        self.sources.iter().map(edge).collect()
    }
}

/// `asset` in the GCS runtime's form, with the `edges` that start at it.
pub(crate) fn runtime_view(
    node: &Node,
    tenant: &TenantId,
    asset: Asset,
    edges: &[Relationship],
) -> Result<RuntimeAsset> {
    let origin = AssetOrigin { node_name: &node.keys.node_name, tenant, now_ms: node.now_ms() };
    RuntimeAsset::sign(asset, edges, origin, &*node.keys.signer)
}
