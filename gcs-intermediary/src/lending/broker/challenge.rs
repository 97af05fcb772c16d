//! What a provider said that it wants, kept for the next sign-in.

use gcs_contract::{ConnectorId, Result, TenantId};
use serde::{Deserialize, Serialize};

use crate::services::Services;
use crate::store::{Batch, Expect, records};

const MAX_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Challenge {
    pub(crate) scope: Option<String>,
    pub(crate) resource_metadata: Option<String>,
    pub(crate) lacks_scope: bool,
}

impl Challenge {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        let challenges = http_auth::ChallengeParser::new(header).map_while(Result::ok);
        let bearer = challenges
            .take(16)
            .find(|it| it.scheme.eq_ignore_ascii_case("bearer"))
            .filter(|_| header.len() <= MAX_BYTES)?;
        let value = |name: &str| {
            bearer
                .params
                .iter()
                .find(|it| it.0.eq_ignore_ascii_case(name))
                .map(|it| it.1.to_unescaped())
        };
        let lacks_scope = value("error").as_deref() == Some("insufficient_scope");
        Some(Self {
            scope: value("scope"),
            resource_metadata: value("resource_metadata"),
            lacks_scope,
        })
    }

    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a sign-in reads it"))]
    pub(crate) async fn last(
        services: &Services,
        tenant: &TenantId,
        connector: &ConnectorId,
    ) -> Result<Self> {
        Ok(records::get(&*services.store, &key(tenant, connector))
            .await?
            .map(|it| it.value)
            .unwrap_or_default())
    }
}

/// If it is lost, a sign-in falls back on what the provider publishes.
pub(crate) async fn note_refusal(
    services: &Services,
    tenant: &TenantId,
    connector: &ConnectorId,
    challenge: &Challenge,
) {
    if challenge.scope.is_some() || challenge.resource_metadata.is_some() {
        let mut batch = Batch::default();
        batch.put(
            key(tenant, connector),
            Expect::Any,
            serde_json::json!(challenge).to_string().into(),
        );
        let _ = services.store.commit(batch).await;
    }
}

fn key(tenant: &TenantId, connector: &ConnectorId) -> String {
    format!("note/{tenant}/{connector}/oauth.challenge")
}
