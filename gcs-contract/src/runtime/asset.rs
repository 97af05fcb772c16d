//! An asset in the form of the GCS runtime's memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::signature::RuntimeSignature;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::id::TenantId;
use crate::base::signing::{PublicKey, Signer, SigningDomain};
use crate::privacy::asset::{Asset, AssetType, Relation, Relationship};
use crate::privacy::restrictions::{
    Export, Inference, MemoryTrust, PrivacyScope, Replication, Training,
};

/// A cognitive asset, with the edges that start at it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeAsset {
    /// A UUID that follows from the tenant and the `name`, so it is the same at each export.
    pub id: String,
    /// The id of our [`Asset`].
    pub name: String,
    /// What the asset is about.
    pub asset_type: AssetType,
    /// What is known.
    pub payload: Value,
    /// When its subject came about, if that is known, and else `updated_at`.
    pub created_at: u64,
    /// When this view was made, in milliseconds since the Unix epoch.
    pub updated_at: u64,
    /// The runtime's name for the node.
    pub source_node: String,
    /// The tenant.
    pub tenant_scope: TenantId,
    /// The user whose data it is, if it is one user's.
    pub owner_id: Option<String>,
    /// `tool` for a result, `model` for what was made from results, and else `system`.
    pub creator: String,
    /// How far the payload may be believed.
    pub trust_class: MemoryTrust,
    /// The boundary within which it stays.
    pub privacy_scope: PrivacyScope,
    /// Where copies may be kept.
    pub replication_policy: Replication,
    /// Which models may see it.
    pub inference_policy: Inference,
    /// Whether models may be trained on it.
    pub training_policy: Training,
    /// Whether it may leave its scope.
    pub export_policy: Export,
    /// For how long it may be kept, as an ISO 8601 duration, if that is limited.
    pub retention_policy: Option<String>,
    /// The ids at which its edges end, but for those of the next two lists.
    pub references: Vec<String>,
    /// The ids of the assets that it supersedes.
    pub supersedes: Vec<String>,
    /// The ids of the assets that it was derived from.
    pub derived_from: Vec<String>,
    /// All its edges, each with its meaning.
    pub relationships: Vec<RuntimeEdge>,
    /// Of `gcs/runtime/asset/v1`, a line feed, and the canonical JSON of the other fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<RuntimeSignature>,
}

/// An edge that starts at a [`RuntimeAsset`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RuntimeEdge {
    /// What it means.
    pub relation: Relation,
    /// The id of the asset at which it ends.
    pub to: String,
}

/// Who makes views of assets, and when.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct AssetOrigin<'a> {
    /// The runtime's name for the node.
    pub node_name: &'a str,
    /// Whose assets they are.
    pub tenant: &'a TenantId,
    /// In milliseconds since the Unix epoch.
    pub now_ms: u64,
}

impl RuntimeAsset {
    /// `asset`, with the `edges` that start at it. Fails if the signer does.
    #[doc(hidden)]
    pub fn sign(
        asset: Asset,
        edges: &[Relationship],
        origin: AssetOrigin<'_>,
        signer: &dyn Signer,
    ) -> Result<Self> {
        let Asset { id: name, asset_type, content, restrictions, trust, .. } = asset;
        let relationships: Vec<_> = edges
            .iter()
            .map(|edge| RuntimeEdge {
                relation: edge.relation,
                to: uuid_of(origin.tenant, &edge.to),
            })
            .collect();
        let ends = |is_meant: fn(Relation) -> bool| {
            relationships
                .iter()
                .filter(|edge| is_meant(edge.relation))
                .map(|edge| edge.to.clone())
                .collect()
        };
        let creator = match (asset_type, trust) {
            (_, MemoryTrust::Unverified) => "model",
            (AssetType::ToolResult, _) => "tool",
            _ => "system",
        };

        let mut view = Self {
            id: uuid_of(origin.tenant, &name),
            name,
            asset_type,
            created_at: began_at(&content).filter(|_| creator != "model").unwrap_or(origin.now_ms),
            payload: content,
            updated_at: origin.now_ms,
            source_node: origin.node_name.to_owned(),
            tenant_scope: origin.tenant.clone(),
            owner_id: restrictions.owner,
            creator: creator.into(),
            trust_class: trust,
            privacy_scope: restrictions.privacy_scope,
            replication_policy: restrictions.replication,
            inference_policy: restrictions.inference,
            training_policy: restrictions.training,
            export_policy: restrictions.export,
            retention_policy: restrictions.retention_ms.map(|most| format!("PT{}S", most / 1000)),
            references: ends(|relation| {
                !matches!(relation, Relation::Supersedes | Relation::DerivedFrom)
            }),
            supersedes: ends(|relation| relation == Relation::Supersedes),
            derived_from: ends(|relation| relation == Relation::DerivedFrom),
            relationships,
            signature: None,
        };
        view.signature = Some(RuntimeSignature::of(SigningDomain::RuntimeAsset, &view, signer)?);
        Ok(view)
    }

    /// Fails with `integrity` unless `key` signed exactly this asset.
    pub fn verify(&self, key: &PublicKey) -> Result<()> {
        let signature = self
            .signature
            .ok_or_else(|| Error::new(ErrorKind::Integrity, "the asset is not signed"))?;
        signature.verify_in(SigningDomain::RuntimeAsset, self, "signature", key)
    }
}

fn began_at(content: &Value) -> Option<u64> {
    let places = ["/attestation/timestamp_ms", "/history/seen_at_ms"];
    places.into_iter().find_map(|place| content.pointer(place)?.as_u64())
}

fn uuid_of(tenant: &TenantId, name: &str) -> String {
    // An attestation is no asset of its own, but the payload of this one.
    let evidence =
        name.strip_prefix("ToolAttestation:").map(|call| format!("ToolResult:{call}/evidence"));
    let hash =
        Digest::sha256(format!("{tenant}/{}", evidence.as_deref().unwrap_or(name)).as_bytes());

    let bytes = std::array::from_fn(|at| hash.bytes()[at]);
    uuid::Builder::from_custom_bytes(bytes).into_uuid().to_string()
}
