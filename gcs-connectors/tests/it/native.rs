use gcs_connectors::NativeConnector;
use gcs_contract::*;
use serde_json::json;

use crate::fixtures::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Division {
    /// What is divided.
    dividend: u8,
    divisor: u8,
}

async fn divide(it: Division) -> Result<u8, &'static str> {
    it.dividend.checked_div(it.divisor).ok_or("division by zero")
}

#[tokio::test]
async fn a_typed_function_becomes_a_capability() {
    let connector = NativeConnector::new("math").unwrap().read("math.divide", "Divides.", divide);
    let lab = Lab::with(connector.write("Not an id", "", divide)).await;
    let schema = &lab.contracts().await[0].input_schema;
    assert_eq!(schema["properties"]["dividend"]["description"], "What is divided.");
    assert_eq!(lab.skipped[0].source, "Not an id");

    let result = lab.result("math.divide", json!({ "dividend": 9, "divisor": 3 })).await;
    assert_eq!(result.structured_fields, 3);
    let failed =
        lab.call("math.divide", json!({ "dividend": 9, "divisor": 0 })).await.result.unwrap();
    assert_eq!((failed.is_error, &*failed.plain_text), (true, "division by zero"));
    for wrong in
        [json!({ "dividend": 300, "divisor": 1 }), json!({ "dividend": 1, "divisor": 1, "x": 1 })]
    {
        assert_eq!(lab.error("math.divide", wrong).await.kind(), ErrorKind::InvalidArguments);
    }
}
