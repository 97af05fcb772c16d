//! Reading GAML, and proposing what it should remember.

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{
    Asset, AssetType, Caller, Digest, MemoryTrust, OperationClass, PrivacyScope, Restrictions,
    Result,
};
use gcs_intermediary::{Permit, SearchRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::native::{NativeConnector, NativeFunction};

/// The host's memory.
#[async_trait]
pub trait Gaml: Send + Sync + 'static {
    /// The assets that fit, of those that the caller may see.
    async fn retrieve(&self, request: SearchRequest<'_>) -> Result<Vec<Asset>>;

    /// Hands an asset to the Memory Governor. It is always `unverified` and `local_only`.
    async fn propose(&self, caller: &Caller, asset: Asset) -> Result<()>;
}

#[derive(Deserialize, JsonSchema)]
struct Retrieve {
    /// What to look for.
    #[schemars(length(max = 4000))]
    query: String,
    /// How many to return at most. The default is 10.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Propose {
    /// What should be remembered.
    #[schemars(length(min = 1, max = 100_000))]
    text: String,
}

impl NativeConnector {
    /// Offers `gaml.memory.retrieve` and `gaml.memory.propose`. Fails if `name` is no connector name.
    pub fn gaml(name: &str, memory: impl Gaml) -> Result<Self> {
        let reading: Arc<dyn Gaml> = Arc::new(memory);
        let writing = Arc::clone(&reading);
        let retrieve = move |arguments, permit| retrieve(Arc::clone(&reading), arguments, permit);
        let propose = move |arguments, permit| propose(Arc::clone(&writing), arguments, permit);
        let about = "Proposes something for memory. It is kept as unverified, if at all.";
        Ok(Self::new(name)?
            .with(NativeFunction::with_permit(
                "gaml.memory.retrieve",
                OperationClass::Read,
                "Finds what is remembered.",
                retrieve,
            ))
            .with(NativeFunction::with_permit(
                "gaml.memory.propose",
                OperationClass::Write,
                about,
                propose,
            )))
    }
}

async fn retrieve(
    memory: Arc<dyn Gaml>,
    Retrieve { query, limit }: Retrieve,
    permit: Permit,
) -> Result<serde_json::Value> {
    let (limit, mut items) = (limit.unwrap_or(10), Vec::new());
    for Asset { id, content, trust, .. } in memory
        .retrieve(SearchRequest::new(permit.caller(), &query, limit))
        .await?
        .into_iter()
        .take(limit)
    {
        items.push(json!({ "id": id, "content": content, "trust": trust }));
    }
    Ok(json!({ "items": items }))
}

/// The text may come from anything that the session has read, so it gets the strictest terms.
async fn propose(
    memory: Arc<dyn Gaml>,
    Propose { text }: Propose,
    permit: Permit,
) -> Result<serde_json::Value> {
    let caller = permit.caller();
    let (name, terms) = (
        Digest::blake3_of(&(&caller.tenant, &caller.user, &text))?,
        Restrictions::of_scope(PrivacyScope::LocalOnly, &caller.user),
    );
    let asset = Asset::new(
        AssetType::ProposedMemory,
        name,
        json!({ "text": text }),
        terms,
        MemoryTrust::Unverified,
    );
    let answer = json!({ "id": asset.id, "trust": asset.trust });
    memory.propose(caller, asset).await.map(|()| answer)
}
