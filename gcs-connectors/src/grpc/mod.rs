//! gRPC services: a capability for each unary and server-streaming method.
//!
//! Calls are HTTP/2 requests through the guarded client, planned from the contract's binding alone.

mod call;
mod codec;
mod descriptors;
mod details;
mod proto;
mod reflection;
mod settings;
mod translate;
mod types;
mod wire;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, DocumentSource, ErrorKind, Plan, Result, Step};
use gcs_intermediary::{
    Connector, Discovery, Grant, Health, Output, Permit, PlanRequest, blocking,
};

use crate::shared::api::Location;
pub use settings::GrpcSettings;
use settings::MAX_IMPORT_LEVELS;

/// Offers a gRPC service's methods as capabilities.
///
/// ```
/// use gcs_connectors::{GrpcConnector, GrpcSettings};
///
/// let mut settings = GrpcSettings::new("proto/library.proto");
/// settings.base_url = Some("https://library.example".into());
/// let connector = GrpcConnector::new("library", settings)?;
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Debug)]
pub struct GrpcConnector {
    record: ConnectorRecord,
    settings: GrpcSettings,
    codecs: codec::Codecs,
}

impl GrpcConnector {
    /// Fails if `name` is no connector name, or a URL in `settings` is malformed.
    pub fn new(name: &str, settings: GrpcSettings) -> Result<Self> {
        let endpoint =
            settings.base_url.as_deref().or(settings.is_live().then_some(&settings.source));
        let mut record = settings.common_record(name, "grpc", endpoint, &["proto"])?;
        record.authority.sessions = settings.is_live();

        // An import is relative to a root that the file does not name, some folders above it.
        if let Location::File(file) = Location::of(&settings.source)?
            && let Some(top) = file.ancestors().take(MAX_IMPORT_LEVELS + 1).last()
        {
            let imports =
                DocumentSource::Folder { path: top.into(), extensions: vec!["proto".into()] };
            record.authority.documents.insert("imports".parse()?, imports);
        }
        Ok(Self { record, settings, codecs: codec::Codecs::default() })
    }
}

#[async_trait]
impl Connector for GrpcConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let settings = self.settings.clone();
        let files = match settings.is_live() {
            true => reflection::ask(&grant).await?,
            false => proto::load(&grant, &settings).await?,
        };
        blocking(move || translate::translate(files, grant.record(), &settings, grant.limits()))
            .await
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let codec = self.codecs.of(request.contract)?;
        Ok(Plan::exact([Step::Http(call::build(&codec, request.contract, request.arguments)?)]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        call::run(&*self.codecs.of(permit.contract())?, &permit).await
    }

    /// Any answer will do, also that the standard health service is not there.
    async fn health(&self, grant: Grant) -> Result<Health> {
        if !self.settings.is_live() {
            return Ok(Health::Unknown);
        }
        match wire::exchange(&grant, "grpc.health.v1.Health/Check", &[]).await {
            Err(error) if error.kind() != ErrorKind::Unauthorized => Err(error),
            _ => Ok(Health::Healthy),
        }
    }
}
