//! What the database connectors share: their contracts, plans and results.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "sqlite")]
mod sqlite_memory;
mod table;

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, ErrorKind, OperationClass, Plan, Result, Step,
};
use gcs_intermediary::{ContractProposal, Discovery, Permit, PlanRequest, Skipped};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{naming, typed};
#[cfg(feature = "postgres")]
pub use postgres::{PostgresConnector, PostgresSettings};
#[cfg(feature = "sqlite")]
pub use sqlite::{SqliteConnector, SqliteSettings};

const SCHEMA: &str = "database.schema.read";
const QUERY: &str = "database.query.readonly";
const DEFAULT_ROWS: usize = 1000;
const MAX_ROWS: usize = 100_000;

/// A fixed statement that is a capability of its own, `<provider>.<name>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NamedQuery {
    /// What it answers, for a model.
    pub description: String,
    /// One statement, which runs read-only like any other.
    pub sql: String,
    /// For each placeholder in order, a JSON Schema that also has the argument's `name`. One with a
    /// `default` is optional.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<Map<String, Value>>,
    /// How many rows it returns at most. The default is 1,000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl NamedQuery {
    /// A statement with no parameters yet.
    pub fn new(description: impl Into<String>, sql: impl Into<String>) -> Self {
        Self { description: description.into(), sql: sql.into(), params: Vec::new(), limit: None }
    }

    /// Adds the argument for the next placeholder, of a JSON type such as `string`.
    #[must_use]
    pub fn with_param(mut self, name: &str, json_type: &str) -> Self {
        self.params.push(Map::from_iter([
            ("name".into(), name.into()),
            ("type".into(), json_type.into()),
        ]));
        self
    }
}

#[derive(Deserialize, JsonSchema)]
struct Schema {
    /// Only the table or view of this name.
    table: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Statement {
    /// One statement that only reads.
    #[schemars(length(min = 1, max = 100_000))]
    sql: String,
    /// The values of its placeholders, in order.
    #[serde(default)]
    params: Vec<Value>,
    /// How many rows to return at most. The default is 1,000.
    #[schemars(range(min = 1, max = MAX_ROWS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<usize>,
}

/// What a plan asks of a database.
enum Request {
    Schema(Option<String>),
    Query(Statement),
}

impl Request {
    fn of(permit: &Permit) -> Result<Self> {
        match permit.plan().steps.last() {
            Some(Step::Payload { payload, .. }) if payload.get("sql").is_some() => {
                typed::arguments(payload).map(Self::Query)
            }
            Some(Step::Payload { payload, .. }) => {
                typed::arguments(payload).map(|it: Schema| Self::Schema(it.table))
            }
            _ => Err(Error::new(ErrorKind::Internal, "the plan has no statement")),
        }
    }
}

/// `complete` declares what a contract needs in order to reach the database.
fn discover(
    record: &ConnectorRecord,
    engine: &str,
    placeholders: &str,
    queries: &BTreeMap<String, NamedQuery>,
    complete: impl Fn(&mut ContractProposal) -> Result<()>,
) -> Result<Discovery> {
    let propose = |mut contract: CapabilityContract, description: String| {
        contract.description = description;
        contract.declared_as(&json!([
            contract.description,
            contract.input_schema,
            contract.binding
        ]))?;
        let mut proposal =
            ContractProposal::new(contract, vec![format!("{engine} itself runs it read-only")]);
        complete(&mut proposal).map(|()| proposal)
    };
    let draft = |id: &str, input_schema| {
        let mut contract = CapabilityContract::new(record, id.parse()?, OperationClass::Read);
        contract.input_schema = input_schema;
        Ok::<_, Error>(contract)
    };
    let mut discovery = Discovery::from_iter([
        propose(
            draft(SCHEMA, typed::input_schema::<Schema>())?,
            format!("Lists the tables and views of a {engine} database, with their columns."),
        )?,
        propose(
            draft(QUERY, typed::input_schema::<Statement>())?,
            format!(
                "Runs one read-only SQL statement on a {engine} database. Its placeholders are {placeholders}."
            ),
        )?,
    ]);
    let names: Vec<_> = queries.keys().map(|name| (naming::dotted(name), name.clone())).collect();
    for (id, (name, query)) in
        naming::assign_ids(&record.provider.provider_id, &names).into_iter().zip(queries)
    {
        let proposal =
            id.and_then(|id| draft(id.as_str(), schema_of(query)?)).and_then(|mut contract| {
                (contract.source.name, contract.binding) =
                    (name.clone(), json!({ "query": query }));
                propose(contract, query.description.clone())
            });
        match proposal {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(name, error)),
        }
    }
    Ok(discovery)
}

fn schema_of(query: &NamedQuery) -> Result<Value> {
    if query.limit.is_some_and(|it| !(1..=MAX_ROWS).contains(&it)) {
        return Err(Error::invalid(format!("limit must be from 1 to {MAX_ROWS}")));
    }
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for mut schema in query.params.iter().cloned() {
        let Some(Value::String(name)) = schema.remove("name") else {
            return Err(Error::invalid("each of params needs a name"));
        };
        required.extend(
            (!schema.contains_key("default") && !required.contains(&name)).then(|| name.clone()),
        );
        properties.insert(name, schema.into());
    }
    Ok(
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
    )
}

/// `reaching` is the step that opens the database.
fn plan(request: &PlanRequest<'_>, reaching: Step) -> Result<Plan> {
    let PlanRequest { contract, arguments, .. } = request;
    let summary = if contract.is_read() {
        "run this SQL, read-only"
    } else {
        "run this SQL, whose functions may change things"
    };
    let (summary, payload) = if let Some(query) = contract.binding.get("query") {
        let NamedQuery { sql, params, limit, .. } = typed::arguments(query)?;
        let value = |it: &Map<String, Value>| {
            arguments.get(it.get("name")?.as_str()?).or(it.get("default")).cloned()
        };
        (
            summary,
            json!(Statement {
                sql,
                params: params.iter().map(|it| value(it).unwrap_or_default()).collect(),
                limit
            }),
        )
    } else if contract.source.name == SCHEMA {
        ("read the schema", (*arguments).clone())
    } else {
        (summary, json!(typed::arguments::<Statement>(arguments)?))
    };
    Ok(Plan::exact([reaching, Step::Payload { summary: summary.into(), payload }]))
}
