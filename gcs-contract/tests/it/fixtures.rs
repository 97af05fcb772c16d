//! A contract that uses every field, and the connector that allows it.

use gcs_contract::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(30), failure_persistence: None, ..Config::default() }
}

pub(crate) fn api() -> Destination {
    Destination::parse("https://api.example.com/v1").unwrap()
}

pub(crate) fn connector() -> ConnectorRecord {
    let mut record = ConnectorRecord::new("shop".parse().unwrap(), "openapi".parse().unwrap());
    let authority = &mut record.authority;
    authority.destinations.push(api());
    authority.folders.insert("receipts".parse().unwrap(), FolderReference::new("/srv/receipts"));
    authority.credentials.insert("token".parse().unwrap(), CredentialReference::bearer_env("SHOP"));
    record
}

pub(crate) fn contract() -> CapabilityContract {
    let id = "shop.orders.create".parse().unwrap();
    let mut contract = CapabilityContract::new(&connector(), id, OperationClass::Write);
    contract.description = "Places an order.".into();
    contract.use_destination(api());
    contract.use_folder("receipts".parse().unwrap(), false);
    contract.use_credential("token".parse().unwrap(), api());
    contract.data_classes_read.insert("catalog".parse().unwrap());
    contract.data_classes_written.insert("orders".parse().unwrap());
    contract.policy_tags.insert("commerce".parse().unwrap());
    contract.input_schema =
        json!({ "type": "object", "properties": { "count": { "type": "integer" } } });
    contract.output_schema = gcs_contract::OutputSchema::new(&json!({ "type": "object" })).ok();
    contract.binding = json!({ "method": "POST", "id": 9_007_199_254_740_993_u64 });
    contract.cost = Some(Cost::new(1500, "usd".parse().unwrap()));
    contract.latency_ms = Some(80);
    contract.seal().unwrap();
    contract
}
