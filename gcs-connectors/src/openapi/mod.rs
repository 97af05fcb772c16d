//! HTTP APIs that an OpenAPI 3.0 or 3.1 document describes.
//!
//! The document is read only to discover. A call is planned from its contract's binding alone.

mod arguments;
mod binding;
mod body;
mod document;
mod parameters;
mod request;
mod response;
mod servers;
mod settings;
mod style;
mod translate;
mod yaml;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, Error, ErrorKind, HttpRequest, Plan, Result, Step};
use gcs_intermediary::{
    Connector, Discovery, Grant, Health, Output, Permit, PlanRequest, blocking,
};

pub use settings::OpenApiSettings;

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
        let bytes = grant.read_document(&settings::DOCUMENT.parse()?).await?;
        let settings = self.settings.clone();
        blocking(move || {
            let document = crate::schema::Document::parse(&bytes, grant.limits())?;
            translate::translate(&document, grant.record(), &settings, grant.limits())
        })
        .await
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        Ok(Plan::exact([Step::Http(request::build(request.contract, request.arguments)?)]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let request = permit.plan().requests().next();
        let request =
            request.ok_or_else(|| Error::new(ErrorKind::Internal, "the plan has no request"))?;
        response::read(permit.http().send(request).await?, permit.limits()).await
    }

    /// Any answer to `OPTIONS` will do. `HEAD` will not, since servers run their `GET` handler for it.
    async fn health(&self, grant: Grant) -> Result<Health> {
        let Some(base) = grant.record().authority.destinations.first() else {
            return Ok(Health::Unknown);
        };
        match grant.http().send(&HttpRequest::new("OPTIONS", format!("{base}/"))).await {
            Err(error) if error.kind() != ErrorKind::Unauthorized => Err(error),
            _ => Ok(Health::Healthy),
        }
    }
}
