use gcs_connectors::{GrpcConnector, GrpcSettings};
use gcs_contract::{CapabilityContract, Drift, Grade, OperationClass, Result};
use gcs_intermediary::ToolIntermediary;
use serde_json::json;

use crate::fixtures::*;

const SERVICE: &str = r#"syntax = "proto3";
package a.v1;
import "a/v1/types.proto";
import "not/here/options.proto";
service Shop {
  // Frob looks at an item.
  rpc Frob(Item) returns (Item) { option (absent.rule) = { get: "/" }; }
  rpc Quux(Item) returns (Item) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Zap(Item) returns (Item);
}"#;
const TYPES: &str = r#"edition = "2023";
package a.v1;
import "google/protobuf/any.proto";
message Item { int64 id = 1; map<string, Item> parts = 2; google.protobuf.Any extra = 3; }
message Unused {}"#;

fn connector(folder: &tempfile::TempDir) -> Result<GrpcConnector> {
    let mut settings = GrpcSettings::new(path_in(folder, "a/v1/shop.proto"));
    settings.base_url = Some("http://127.0.0.1:1".into());
    GrpcConnector::new("api", settings)
}

async fn contracts(types: &str) -> Result<Vec<CapabilityContract>> {
    let folder = folder_of(&[("a/v1/shop.proto", SERVICE), ("a/v1/types.proto", types)]);
    Ok(inspection(connector(&folder)).await?.proposals.into_iter().map(|it| it.contract).collect())
}

#[tokio::test]
async fn methods_are_classed_by_comment_and_option_and_otherwise_write() {
    let classes: Vec<_> =
        contracts(TYPES).await.unwrap().iter().map(|it| it.operation.class).collect();
    assert_eq!(classes, [OperationClass::Read, OperationClass::Read, OperationClass::Write]);
    assert_says(contracts(&TYPES[..100]).await.unwrap_err(), "types.proto: ");
}

#[tokio::test]
async fn drift_is_graded_by_what_a_request_can_hold() {
    let before = contracts(TYPES).await.unwrap();
    for (old, new, grade) in [
        ("message Unused {}", "", None),
        ("\n", "\r\n\r\n", None),
        ("id = 1;", "id = 1; string note = 9;", Some(Grade::Minor)),
        ("id = 1;", "id = 7;", Some(Grade::Material)),
    ] {
        let after = contracts(&TYPES.replace(old, new)).await.unwrap();
        assert_eq!(Drift::between(&before[0], &after[0], &[]).grade(), grade, "{new}");
    }
}

#[tokio::test]
async fn the_same_arguments_give_the_same_bytes() {
    let folder = folder_of(&[("a/v1/shop.proto", SERVICE), ("a/v1/types.proto", TYPES)]);
    let lab = Lab::with(connector(&folder).unwrap()).await;
    for _ in 0..20 {
        let call =
            request("api.shop.zap", json!({ "id": 0, "parts": { "b": {}, "a": { "id": "1" } } }))
                .dry_run();
        let plan = lab.tools.call(call).await.dry_run.unwrap().plan;
        let body = plan.requests().next().unwrap().body.clone().unwrap();
        assert_eq!(
            body.as_bytes(),
            b"\0\0\0\0\x12\x08\0\x12\x07\n\x01a\x12\x02\x08\x01\x12\x05\n\x01b\x12\0"
        );
    }
}
