//! Checks on the fixtures and on the layout. Having them also makes Cargo build the MCP fixture.
#![cfg(test)]

mod layers;

use gcs_testing::{mcp_fixture, unportable};
use serde_json::json;

#[test]
fn the_mcp_fixture_is_where_tests_look_for_it() {
    assert_eq!(mcp_fixture(), env!("CARGO_BIN_EXE_mcp-fixture"));
}

#[test]
fn the_lint_finds_each_fault() {
    let object = |properties| json!({ "type": "object", "properties": properties });
    assert_eq!(unportable("a-b_1", &object(json!({ "a": {} }))), None);
    assert!(unportable("a.b", &object(json!({}))).is_some());
    assert!(unportable("a", &json!({ "type": "object", "properties": {}, "anyOf": [] })).is_some());
    assert!(unportable("a", &object(json!({ "a[]": {} }))).is_some());
    let faults = [
        json!(true),
        json!({ "type": "array" }),
        json!({ "type": "object" }),
        json!({ "$ref": "#" }),
        json!({ "type": ["string", "null"] }),
        json!({ "pattern": "(?!a)" }),
    ];
    for fault in faults {
        assert!(
            unportable("a", &object(json!({ "a": { "anyOf": [fault] } }))).is_some(),
            "{fault}"
        );
    }
}
