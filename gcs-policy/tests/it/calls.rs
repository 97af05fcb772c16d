//! A call to match against mandates, each part of which a test can change.

use std::collections::BTreeMap;

use gcs_contract::*;
use gcs_policy::*;
use serde_json::{Value, json};

pub(crate) struct Call {
    pub(crate) caller: Caller,
    pub(crate) contract: CapabilityContract,
    pub(crate) arguments: Value,
    pub(crate) plan: Plan,
    pub(crate) flows: Vec<Flow>,
    pub(crate) folders: BTreeMap<Name, FolderReference>,
    pub(crate) is_flagged: bool,
}

impl Call {
    /// Ada's call of `shop.act`, a write, at the time 1000.
    pub(crate) fn new(arguments: Value) -> Self {
        Self {
            caller: Caller::new("ada").in_session("chat").in_run("1"),
            contract: contract("shop.act", json!({ "type": "object" })),
            plan: Plan::exact([Step::Payload {
                summary: "act".into(),
                payload: arguments.clone(),
            }]),
            arguments,
            flows: Vec::new(),
            folders: BTreeMap::new(),
            is_flagged: false,
        }
    }

    pub(crate) fn is_admitted(&self, chain: &[&Mandate], asked: Use<'_>) -> bool {
        let facts = CallFacts {
            caller: &self.caller,
            contract: &self.contract,
            lineage: "first",
            arguments: &self.arguments,
            plan: &self.plan,
            flows: &self.flows,
            folders: &self.folders,
            reputation: 0.9,
            is_flagged: self.is_flagged,
            now_ms: 1000,
        };
        match_chain(chain, &facts, asked).is_ok()
    }

    pub(crate) fn is_inside(&self, terms: Value) -> bool {
        self.is_admitted(&[&fence(terms)], Use::Fence)
    }

    pub(crate) fn keeps_to(&self, allowance: &Allowance) -> bool {
        self.is_inside(json!({ "allowances": [allowance] }))
    }
}

pub(crate) fn contract(id: &str, input_schema: Value) -> CapabilityContract {
    let connector = ConnectorRecord::new("shop".parse().unwrap(), "native".parse().unwrap());
    let mut contract =
        CapabilityContract::new(&connector, id.parse().unwrap(), OperationClass::Write);
    contract.input_schema = input_schema;
    contract
}

/// Unless `terms` have allowances, it has one for everything.
pub(crate) fn fence(mut terms: Value) -> Mandate {
    if terms.get("allowances").is_none() {
        terms["allowances"] = json!([{ "capability": "*" }]);
    }
    Mandate::new(
        "m".parse().unwrap(),
        TenantId::default(),
        0,
        serde_json::from_value(terms).unwrap(),
    )
}

pub(crate) fn signed(terms: Value) -> Mandate {
    let mut mandate = fence(terms);
    mandate.signed_by = Some("dana".into());
    mandate
}
