//! What a provider said that it wants when it refused a request, kept for the next sign-in.

use gcs_contract::{ConnectorId, Result, TenantId};
use serde::{Deserialize, Serialize};

use crate::store::{Batch, Expect, Store, keys, records};

const MAX_HEADER_BYTES: usize = 4096;
/// How many of a header's challenges are searched for the bearer one.
const MAX_CHALLENGES: usize = 16;

/// The bearer challenge of a `WWW-Authenticate` header.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Challenge {
    pub(super) scope: Option<String>,
    /// Where the provider says which authorization server it uses.
    pub(super) resource_metadata: Option<String>,
    /// Whether the token was good, but was not given for enough.
    pub(crate) lacks_scope: bool,
}

impl Challenge {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        if header.len() > MAX_HEADER_BYTES {
            return None;
        }

        let challenges = http_auth::ChallengeParser::new(header).map_while(Result::ok);
        let bearer = challenges
            .take(MAX_CHALLENGES)
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let (_, value) =
                bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };

        Some(Self {
            scope: parameter("scope"),
            resource_metadata: parameter("resource_metadata"),
            lacks_scope: parameter("error").as_deref() == Some("insufficient_scope"),
        })
    }

    /// Keeps it for the next sign-in. If that fails, the sign-in goes by what the provider
    /// publishes.
    pub(crate) async fn save(&self, store: &dyn Store, tenant: &TenantId, connector: &ConnectorId) {
        if self.scope.is_none() && self.resource_metadata.is_none() {
            return;
        }

        let mut batch = Batch::default();
        let json = serde_json::json!(self).to_string();
        batch.put(keys::oauth_challenge(tenant, connector), Expect::Any, json.into());
        let _ = store.commit(batch).await;
    }

    /// The one that was last saved, or an empty one.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a sign-in reads it"))]
    pub(super) async fn load(
        store: &dyn Store,
        tenant: &TenantId,
        connector: &ConnectorId,
    ) -> Result<Self> {
        let stored = records::get(store, &keys::oauth_challenge(tenant, connector)).await?;
        Ok(stored.map(|stored| stored.value).unwrap_or_default())
    }
}
