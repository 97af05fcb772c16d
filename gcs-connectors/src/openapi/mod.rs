//! HTTP APIs that a Swagger 2.0 or OpenAPI 3 document describes.
//!
//! The document is read only to discover. A call is planned from its contract's binding alone.
//!
//! It is read as plain JSON, and `openapiv3` only recognises parameter styles: that crate refuses
//! all of Swagger 2.0 and many 3.1 and 3.2 documents as a whole, and drops schema keywords that
//! contracts keep. Even one operation at a time, it refuses what servers accept, such as a missing
//! `responses`, so every field would have to be read and corrected before it could be given one.

mod arguments;
mod binding;
mod body;
mod bundle;
mod document;
mod encode;
mod merge_patch;
mod operation;
mod parameters;
mod request;
mod security;
mod servers;
mod settings;
mod style;
mod swagger;
mod translate;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Plan, Result, Step};
use gcs_intermediary::{
    Connector, Discovery, Grant, Health, Output, Permit, PlanRequest, blocking,
};
use serde::Deserialize;

pub use settings::OpenApiSettings;

use crate::shared::api;

/// Offers each operation of an OpenAPI document as a capability.
///
/// ```
/// use gcs_connectors::{OpenApiConnector, OpenApiSettings};
/// use gcs_contract::CredentialReference;
///
/// let mut settings = OpenApiSettings::new("api.github.com.json");
/// settings.credential = Some(CredentialReference::bearer_env("GITHUB_TOKEN"));
/// let connector = OpenApiConnector::new("github", settings)?;
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenApiConnector {
    record: ConnectorRecord,
    settings: OpenApiSettings,
}

impl OpenApiConnector {
    /// Fails if `name` is no connector name, or a URL in `settings` is malformed.
    pub fn new(name: &str, settings: OpenApiSettings) -> Result<Self> {
        Ok(Self { record: settings.record(name)?, settings })
    }
}

#[async_trait]
impl Connector for OpenApiConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let document = bundle::load(&grant, &self.settings.source).await?;
        let settings = self.settings.clone();
        blocking(move || {
            let discovery =
                translate::translate(&document, grant.record(), &settings, grant.limits());
            // Freeing a large one takes half as long as parsing it, and nobody needs to wait for that.
            tokio::task::spawn_blocking(move || drop(document));
            discovery
        })
        .await
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        Ok(Plan::exact([Step::Http(request::build(request.contract, request.arguments)?)]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let response = permit.http().send(api::planned_request(&permit)?).await?;
        let declared = &permit.contract().binding["hints"]["response_headers"];
        api::response::read_with_headers(response, &Vec::deserialize(declared).unwrap_or_default())
            .await
    }

    async fn health(&self, grant: Grant) -> Result<Health> {
        api::probe(&grant).await
    }
}
