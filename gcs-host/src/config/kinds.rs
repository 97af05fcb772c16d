//! Making connectors from their configuration.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use gcs_contract::{ConnectorId, ConnectorRecord, Error, ErrorKind, Plan, Result};
use gcs_intermediary::{
    Connection, Connector, Discovery, Grant, Health, Output, Permit, PlanRequest,
};

use super::model::ConnectorConfig;

type Factory = dyn Fn(&str, &ConnectorConfig) -> Result<Arc<dyn Connector>> + Send + Sync;

/// The kinds that a configuration may use: those of this build, and any that the host registers.
#[derive(Clone)]
pub struct ConnectorKinds(BTreeMap<String, Arc<Factory>>);

impl ConnectorKinds {
    /// The kinds whose features are enabled.
    pub fn builtin() -> Self {
        let kinds = Self(BTreeMap::new());
        #[cfg(feature = "files")]
        let kinds = kinds.register("files", |name, config| {
            let mut settings: gcs_connectors::FilesSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::FilesConnector::new(name, settings)
        });
        #[cfg(feature = "mail")]
        let kinds = kinds.register("mail", |name, config| {
            let mut settings: gcs_connectors::LocalSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::MailConnector::new(name, settings)
        });
        #[cfg(feature = "calendar")]
        let kinds = kinds.register("calendar", |name, config| {
            let mut settings: gcs_connectors::CalendarSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::CalendarConnector::new(name, settings)
        });
        #[cfg(feature = "contacts")]
        let kinds = kinds.register("contacts", |name, config| {
            let mut settings: gcs_connectors::LocalSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::ContactsConnector::new(name, settings)
        });
        #[cfg(feature = "notes")]
        let kinds = kinds.register("notes", |name, config| {
            let mut settings: gcs_connectors::LocalSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::NotesConnector::new(name, settings)
        });
        #[cfg(feature = "sqlite")]
        let kinds = kinds.register("sqlite", |name, config| {
            let mut settings: gcs_connectors::SqliteSettings = config.settings()?;
            settings.path = config.resolve(&settings.path);
            gcs_connectors::SqliteConnector::new(name, settings)
        });
        #[cfg(feature = "postgres")]
        let kinds = kinds.register("postgres", |name, config| {
            let mut settings: gcs_connectors::PostgresSettings = config.settings()?;
            settings.credential.iter_mut().for_each(|it| config.resolve_secret(&mut it.location));
            gcs_connectors::PostgresConnector::new(name, settings)
        });
        #[cfg(feature = "bridge")]
        let kinds = kinds.register("bridge", |name, config| {
            let mut settings: gcs_connectors::BridgeSettings = config.settings()?;
            // It asks only for the scopes of what is included.
            settings.include.clone_from(&config.include);
            settings.manifest = settings.manifest.map(|path| config.resolve(path));
            settings.credential.iter_mut().for_each(|it| config.resolve_secret(&mut it.location));
            gcs_connectors::BridgeConnector::new(name, settings)
        });
        #[cfg(feature = "web")]
        let kinds = kinds.register("web", |name, config| {
            gcs_connectors::WebConnector::new(name, config.settings()?)
        });
        #[cfg(feature = "openapi")]
        let kinds = kinds.register("openapi", |name, config| {
            let mut settings: gcs_connectors::OpenApiSettings = config.settings()?;
            for source in settings.allow_references.iter_mut().chain([&mut settings.source]) {
                *source = config.resolve_source(source);
            }
            settings.credential.iter_mut().for_each(|it| config.resolve_secret(&mut it.location));
            settings
                .credentials
                .values_mut()
                .for_each(|it| config.resolve_secret(&mut it.location));
            gcs_connectors::OpenApiConnector::new(name, settings)
        });
        #[cfg(feature = "graphql")]
        let kinds = kinds.register("graphql", |name, config| {
            let mut settings: gcs_connectors::GraphQlSettings = config.settings()?;
            for source in settings.allow_references.iter_mut().chain([&mut settings.source]) {
                *source = config.resolve_source(source);
            }
            settings.credential.iter_mut().for_each(|it| config.resolve_secret(&mut it.location));
            settings.operations = settings.operations.map(|path| config.resolve(path));
            gcs_connectors::GraphQlConnector::new(name, settings)
        });
        #[cfg(feature = "grpc")]
        let kinds = kinds.register("grpc", |name, config| {
            let mut settings: gcs_connectors::GrpcSettings = config.settings()?;
            for source in settings.allow_references.iter_mut().chain([&mut settings.source]) {
                *source = config.resolve_source(source);
            }
            settings.credential.iter_mut().for_each(|it| config.resolve_secret(&mut it.location));
            gcs_connectors::GrpcConnector::new(name, settings)
        });
        #[cfg(feature = "mcp")]
        let kinds = kinds.register("mcp", |name, config| {
            let mut settings: gcs_connectors::McpSettings = config.settings()?;
            settings.directory = settings.directory.map(|path| config.resolve(path));
            settings.listing = settings.listing.map(|source| config.resolve_source(&source));
            for path in settings.sandbox.read.iter_mut().chain(&mut settings.sandbox.write) {
                *path = config.resolve(&path);
            }
            let sent = settings
                .credential
                .iter_mut()
                .chain(settings.credentials.values_mut())
                .map(|it| &mut it.location);
            sent.chain(settings.secret_env.values_mut()).for_each(|it| config.resolve_secret(it));
            gcs_connectors::McpConnector::new(name, settings)
        });
        #[cfg(feature = "process")]
        let kinds = kinds.register("process", |name, config| {
            let mut settings: gcs_connectors::ProcessSettings = config.settings()?;
            settings
                .directory
                .iter_mut()
                .chain([&mut settings.manifest])
                .for_each(|path| *path = config.resolve(&path));
            settings.secret_env.values_mut().for_each(|it| config.resolve_secret(it));
            for path in settings.sandbox.read.iter_mut().chain(&mut settings.sandbox.write) {
                *path = config.resolve(&path);
            }
            gcs_connectors::ProcessConnector::new(name, settings)
        });
        #[cfg(feature = "wasm")]
        let kinds = kinds.register("wasm", |name, config| {
            let mut settings: gcs_connectors::WasmSettings = config.settings()?;
            settings
                .folders
                .values_mut()
                .chain([&mut settings.manifest])
                .for_each(|path| *path = config.resolve(&path));
            gcs_connectors::WasmConnector::new(name, settings)
        });
        kinds
    }

    /// Adds or replaces a kind. `make` is given the connector's name and configuration.
    #[must_use]
    pub fn register<C: Connector>(
        mut self,
        kind: &str,
        make: impl Fn(&str, &ConnectorConfig) -> Result<C> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(
            kind.to_owned(),
            Arc::new(move |name, config| Ok(Arc::new(make(name, config)?))),
        );
        self
    }

    /// Makes a connector. Fails if its kind is unknown or its settings do not fit.
    pub fn make(&self, name: &ConnectorId, config: &ConnectorConfig) -> Result<Arc<dyn Connector>> {
        let make = self.0.get(&config.kind).ok_or_else(|| {
            let known = self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Error::new(
                ErrorKind::Unsupported,
                format!("the kind {:?} is not one of: {known}", config.kind),
            )
        })?;
        let inner = make(name.as_str(), config)?;
        let mut record = inner.record();
        record.provider.public_key = config.provider_key.or(record.provider.public_key);
        record.corrections.extend(config.corrections.clone());
        record.trust_class = config.trust.unwrap_or(record.trust_class);
        if !config.include.is_empty() {
            record.authority.include.clone_from(&config.include);
        }
        Ok(Arc::new(Configured { inner, record, timeout_ms: config.timeout_ms }))
    }
}

impl fmt::Debug for ConnectorKinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A connector with the settings that every kind has.
struct Configured {
    inner: Arc<dyn Connector>,
    record: ConnectorRecord,
    timeout_ms: Option<u64>,
}

#[async_trait::async_trait]
impl Connector for Configured {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn connect(&self, grant: Grant) -> Result<Option<Arc<dyn Connection>>> {
        self.inner.connect(grant).await
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut discovery = self.inner.discover(grant).await?;
        for execution in discovery.proposals.iter_mut().map(|it| &mut it.contract.execution) {
            execution.timeout_ms = self.timeout_ms.unwrap_or(execution.timeout_ms);
        }
        Ok(discovery)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        self.inner.plan(request)
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        self.inner.execute(permit).await
    }

    async fn health(&self, grant: Grant) -> Result<Health> {
        self.inner.health(grant).await
    }
}
