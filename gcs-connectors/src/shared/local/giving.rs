//! Naming a result's members. A script that may show its model no result is written from these.

use gcs_contract::{OutputSchema, Result};
use gcs_intermediary::ContractProposal;
use serde_json::{Map, Value, json};

#[allow(dead_code, reason = "some connectors need only one of these")]
pub(crate) trait Giving {
    /// An object that may have `members`.
    fn giving(self, members: &str) -> Result<ContractProposal>;

    /// A page whose items may have `members`.
    fn giving_items(self, members: &str) -> Result<ContractProposal>;
}

impl Giving for ContractProposal {
    fn giving(mut self, members: &str) -> Result<Self> {
        self.contract.output_schema = Some(OutputSchema::new(&object_with(members))?);
        Ok(self)
    }

    fn giving_items(mut self, members: &str) -> Result<Self> {
        let mut page = object_with("next_cursor skipped");
        page["properties"]["items"] = json!({ "type": "array", "items": object_with(members) });
        self.contract.output_schema = Some(OutputSchema::new(&page)?);
        Ok(self)
    }
}

fn object_with(members: &str) -> Value {
    let properties: Map<_, _> =
        members.split(' ').map(|name| (name.to_owned(), json!({}))).collect();
    json!({ "type": "object", "properties": properties })
}
