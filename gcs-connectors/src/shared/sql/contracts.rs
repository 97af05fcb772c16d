//! The capabilities that every database has, and their plans.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, CapabilityId, ConnectorRecord, OperationClass, Plan, Result, Step,
};
use gcs_intermediary::{ContractProposal, Discovery, PlanRequest, Skipped};
use serde_json::{Value, json};

use super::named_query::NamedQuery;
use super::request::{SchemaRequest, Statement};
use crate::shared::{arguments, naming};

const SCHEMA: &str = "database.schema.read";
const QUERY: &str = "database.query.readonly";

/// Proposes reading the schema, running a statement, and each of the named `queries`.
///
/// `engine` and `placeholders` go into the descriptions. `complete` declares what a contract needs
/// in order to reach the database.
pub(crate) fn discover(
    record: &ConnectorRecord,
    engine: &str,
    placeholders: &str,
    queries: &BTreeMap<String, NamedQuery>,
    complete: impl Fn(&mut ContractProposal) -> Result<()>,
) -> Result<Discovery> {
    let draft = |id: CapabilityId, description: String, input_schema: Value| {
        let mut contract = CapabilityContract::new(record, id, OperationClass::Read);
        contract.description = description;
        contract.input_schema = input_schema;
        contract
    };
    let propose = |mut contract: CapabilityContract| -> Result<ContractProposal> {
        let declaration = json!([contract.description, contract.input_schema, contract.binding]);
        contract.declared_as(&declaration)?;

        let evidence = format!("{engine} itself runs it read-only");
        let mut proposal = ContractProposal::new(contract, vec![evidence]);
        complete(&mut proposal)?;
        Ok(proposal)
    };

    let schema = draft(
        SCHEMA.parse()?,
        format!("Lists the tables and views of a {engine} database, with their columns."),
        arguments::input_schema::<SchemaRequest>(),
    );
    let query = draft(
        QUERY.parse()?,
        format!(
            "Runs one read-only SQL statement on a {engine} database. Its placeholders are {placeholders}."
        ),
        arguments::input_schema::<Statement>(),
    );
    let mut discovery = Discovery::from_iter([propose(schema)?, propose(query)?]);

    let names: Vec<_> = queries.keys().map(|name| (naming::dotted(name), name.clone())).collect();
    let ids = naming::assign_ids(&record.provider.provider_id, &names);
    for (id, (name, query)) in ids.into_iter().zip(queries) {
        let proposal = id.and_then(|id| {
            let mut contract = draft(id, query.description.clone(), query.input_schema()?);
            contract.source.name = name.clone();
            contract.binding = json!({ "query": query });
            propose(contract)
        });

        match proposal {
            Ok(proposal) => discovery.proposals.push(proposal),
            Err(error) => discovery.skipped.push(Skipped::new(name, error)),
        }
    }
    Ok(discovery)
}

/// The plan of a call: the `opening` of the database, and then what is asked of it.
pub(crate) fn plan(request: &PlanRequest<'_>, opening: Step) -> Result<Plan> {
    let contract = request.contract;
    let statement = match contract.binding.get("query") {
        Some(query) => arguments::parse::<NamedQuery>(query)?.into_statement(request.arguments),
        None if contract.source.name == SCHEMA => {
            let payload = request.arguments.clone();
            let reading = Step::Payload { summary: "read the schema".into(), payload };
            return Ok(Plan::exact([opening, reading]));
        }
        None => arguments::parse(request.arguments)?,
    };

    let summary = if contract.is_read() {
        "run this SQL, read-only"
    } else {
        "run this SQL, whose functions may change things"
    };
    Ok(Plan::exact([opening, Step::Payload { summary: summary.into(), payload: json!(statement) }]))
}
