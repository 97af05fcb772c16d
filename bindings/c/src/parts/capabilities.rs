//! Capabilities that the host carries out itself.

use std::collections::BTreeMap;

use gcs_capability::connector::{ContractProposal, TrustClass};
use gcs_capability::contract::{ApprovalRule, Cost};
use gcs_capability::{
    Caller, CapabilityContract, CapabilityId, Connector, ConnectorId, ConnectorRecord, Delivery,
    Destination, Discovery, Error, ErrorKind, Grant, NetworkAccess, OperationClass, Output, Permit,
    Plan, PlanRequest, PrivacyScope, Result, SideEffectClass, Step, async_trait,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::questions::Channel;

/// What a host says of one of its capabilities. Nothing confines it, so it is taken at its word.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declared {
    capability_id: CapabilityId,
    class: OperationClass,
    description: String,
    input_schema: Value,
    side_effects: Option<SideEffectClass>,
    /// That of its results.
    scope: Option<PrivacyScope>,
    /// The URLs that it may reach, or `*` for any.
    #[serde(default)]
    destinations: Vec<String>,
    #[serde(default)]
    always_asks: bool,
    cost: Option<Cost>,
    timeout_ms: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct HostConnector {
    record: ConnectorRecord,
    contracts: BTreeMap<CapabilityId, CapabilityContract>,
    channel: Channel,
}

#[derive(Serialize)]
struct Question<'a> {
    connector_id: &'a ConnectorId,
    capability_id: &'a CapabilityId,
    arguments: &'a Value,
    caller: &'a Caller,
    tool_call_id: &'a str,
}

impl HostConnector {
    /// Fails if a declaration is malformed, or two have one id.
    pub(crate) fn new(
        name: ConnectorId,
        declared: Vec<Declared>,
        channel: Channel,
    ) -> Result<Self> {
        let mut record = ConnectorRecord::new(name, "native".parse()?);
        record.trust_class = TrustClass::FirstParty;
        record.authority.unconfined = true;

        let mut contracts = BTreeMap::new();
        for capability in declared {
            let id = &capability.capability_id;
            let contract = capability.contract(&record).map_err(|error| error.context(id))?;
            record.authority.destinations.extend(contract.execution.destinations.iter().cloned());

            if contracts.insert(id.clone(), contract).is_some() {
                return Err(Error::invalid(format!("{id} is declared twice")));
            }
        }
        Ok(Self { record, contracts, channel })
    }
}

impl Declared {
    fn contract(&self, record: &ConnectorRecord) -> Result<CapabilityContract> {
        let mut contract = CapabilityContract::new(record, self.capability_id.clone(), self.class);
        contract.description.clone_from(&self.description);
        contract.input_schema = self.input_schema.clone();
        contract.cost.clone_from(&self.cost);
        contract.operation.side_effect_class =
            self.side_effects.unwrap_or(contract.operation.side_effect_class);
        contract.execution.timeout_ms = self.timeout_ms.unwrap_or(contract.execution.timeout_ms);

        for destination in &self.destinations {
            match destination.as_str() {
                "*" => contract.use_network(NetworkAccess::Unrestricted),
                url => contract.use_destination(Destination::parse(url)?),
            }
        }
        if let Some(scope) = self.scope {
            contract.privacy.default_scope = scope;
            contract.privacy.supported_scopes.insert(scope);
        }
        match (self.always_asks, contract.is_read()) {
            (true, true) => contract.approval.read = ApprovalRule::Required,
            (true, false) => contract.approval.mutation = ApprovalRule::Required,
            (false, _) => {}
        }

        contract.declared_as(&serde_json::json!(self))?;
        Ok(contract)
    }
}

#[async_trait]
impl Connector for HostConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let propose = |contract: &CapabilityContract| {
            ContractProposal::new(
                contract.clone(),
                vec![format!("the host declares it a {}", contract.operation.class)],
            )
        };
        Ok(self.contracts.values().map(propose).collect())
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let summary = format!("run the host's function {}", request.contract.source.name);
        Ok(Plan::exact([Step::Payload { summary, payload: request.arguments.clone() }]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        // A review may have given it another id than the host knows it by.
        let capability_id = &permit.contract().source.name.parse()?;
        let connector_id = &self.record.connector_id;
        let question = Question {
            connector_id,
            capability_id,
            arguments: permit.arguments(),
            caller: permit.caller(),
            tool_call_id: permit.tool_call_id(),
        };

        let reply = self.channel.ask(&question).await?;
        let text = String::from_utf8_lossy(&reply.bytes).into_owned();
        if !reply.is_ok {
            return Ok(Output::text(text).into_error());
        }
        if let Ok(string) = serde_json::from_str::<String>(&text) {
            return Ok(Output::text(string));
        }

        // Were bare text taken too, one such as 3.10 would pass for JSON and be changed.
        let output = Output::from_json_text(text, permit.limits())?;
        if output.content_type != "application/json" {
            let message = "the host's reply is not JSON; a text must be a JSON string";
            return Err(Error::new(ErrorKind::Provider, message).with_delivery(Delivery::Unknown));
        }
        Ok(output)
    }
}
