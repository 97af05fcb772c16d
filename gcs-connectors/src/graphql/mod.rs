//! GraphQL services: a capability for each field of the query and mutation types, or for each saved operation.
//!
//! The schema is read only to discover. A call is planned from its contract's binding alone.

mod answer;
mod introspection;
mod lexing;
mod print;
mod reading;
mod request;
mod saved;
mod schema;
mod sdl;
mod selection;
mod settings;
mod shape;
mod translate;
mod types;

use std::path::PathBuf;

use async_trait::async_trait;
use gcs_contract::{ConnectorRecord, DocumentSource, Plan, Result, Step};
use gcs_intermediary::{
    Connector, Discovery, Grant, Health, Output, Permit, PlanRequest, blocking,
};

use crate::shared::api::{self, FOLDER, Location, Reader};
use schema::Schema;
pub use settings::GraphQlSettings;

const EXTENSIONS: [&str; 3] = ["gql", "graphql", "graphqls"];
/// The name of the saved operations among the connector's documents.
const OPERATIONS: &str = "operations";

/// Offers a GraphQL service's queries and mutations as capabilities.
///
/// ```
/// use gcs_connectors::{GraphQlConnector, GraphQlSettings};
///
/// let connector = GraphQlConnector::new("shop", GraphQlSettings::new("https://shop.example/graphql"))?;
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphQlConnector {
    record: ConnectorRecord,
    settings: GraphQlSettings,
}

impl GraphQlConnector {
    /// Fails if `name` is no connector name, or a URL in `settings` is malformed.
    pub fn new(name: &str, settings: GraphQlSettings) -> Result<Self> {
        let endpoint = settings.endpoint().and_then(|url| url.split(['?', '#']).next());
        let mut record = settings.common_record(name, "graphql", endpoint, &EXTENSIONS)?;
        record.authority.sessions = settings.is_live();

        if let Some(folder) = &settings.operations
            && let Location::File(path) = Location::of(&folder.to_string_lossy())?
        {
            let extensions = EXTENSIONS.map(String::from).into();
            record
                .authority
                .documents
                .insert(OPERATIONS.parse()?, DocumentSource::Folder { path, extensions });
        }
        Ok(Self { record, settings })
    }

    async fn read_schema(&self, reader: &mut Reader<'_>) -> Result<Schema> {
        let files = match reader.main().await? {
            Some(bytes) => vec![(PathBuf::new(), bytes)],
            None => reader.all(FOLDER).await?,
        };
        let max_nesting = reader.grant.limits().max_nesting;
        blocking(move || Schema::parse(&files, max_nesting)).await
    }
}

#[async_trait]
impl Connector for GraphQlConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut reader = Reader::new(&grant);
        let settings = self.settings.clone();

        let schema = match settings.is_live() {
            false => self.read_schema(&mut reader).await?,
            true => match introspection::ask(&grant, &settings.source).await {
                Ok(schema) => schema,
                // Some endpoints serve their schema to a plain GET.
                Err(error) => self.read_schema(&mut reader).await.map_err(|_| error)?,
            },
        };
        let saved = match settings.operations {
            Some(_) => Some(reader.all(OPERATIONS).await?),
            None => None,
        };

        blocking(move || {
            translate::translate(&schema, saved, grant.record(), &settings, grant.limits())
        })
        .await
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        Ok(Plan::exact([Step::Http(request::build(request.contract, request.arguments)?)]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let response = permit.http().send(api::planned_request(&permit)?).await?;
        if let Some(done) = response.see_other().filter(|_| !permit.contract().is_read()) {
            return Ok(done);
        }

        // GraphQL reports errors with a status of 200.
        let output = api::response::read(response).await?;
        let (output, is_clean) = if output.structured.is_none() && output.is_json() {
            permit
                .compute(|_| {
                    let is_clean = output.text.as_deref().is_some_and(answer::is_clean_text);
                    Ok((output, is_clean))
                })
                .await?
        } else {
            let is_clean = output.structured.as_ref().is_some_and(answer::is_clean);
            (output, is_clean)
        };
        Ok(if is_clean { output } else { output.into_error() })
    }

    async fn health(&self, grant: Grant) -> Result<Health> {
        api::probe(&grant).await
    }
}
