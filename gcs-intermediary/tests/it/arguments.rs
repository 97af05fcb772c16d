use gcs_intermediary::REDACTION_MARKER;
use serde_json::{Value, json};

use crate::fixtures::*;

fn typed() -> Scripted {
    Scripted::read().with(|it| {
        it.contract.input_schema = json!({
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "id": { "type": "integer" },
                "name": { "type": "string" },
                "note": { "type": ["string", "null"] },
                "filter": { "$ref": "#/$defs/filter" },
            },
            "$defs": { "filter": { "type": "object", "properties": { "ids": { "type": "array", "items": { "type": "integer" } } } } },
        });
    })
}

#[tokio::test]
async fn json_in_strings_and_null_for_absent_are_undone_only_where_the_schema_leaves_no_doubt() {
    let lab = typed().approved().await;
    for (given, expected) in [
        (Value::Null, json!({})),
        (json!(r#"{"id": 1}"#), json!({ "id": 1 })),
        (
            json!({ "id": "9007199254740993", "name": "12" }),
            json!({ "id": 9_007_199_254_740_993_u64, "name": "12" }),
        ),
        (json!({ "filter": r#"{"ids": ["1", 2.0]}"# }), json!({ "filter": { "ids": [1, 2] } })),
        (json!({ "id": null, "note": null }), json!({ "note": null })),
    ] {
        assert_eq!(lab.call(given).await.result.unwrap().structured_fields, expected);
    }
}

#[tokio::test]
async fn arguments_that_do_not_fit_are_refused_with_every_path() {
    let connector = typed();
    let lab = connector.approved().await;
    let refused = lab.call(json!({ "id": "seven", "filter": { "ids": [true] }, "extra": 1 })).await;
    assert_eq!(ending(&refused), "failed: invalid_arguments");
    for part in ["/id: ", "/filter/ids/0: ", "'extra'"] {
        assert!(message(&refused).contains(part), "{}", message(&refused));
    }
    let too_long = serde_json::from_str(r#"{"id": 123456789012345678901234567890}"#).unwrap();
    assert!(message(&lab.call(too_long).await).contains("too many digits"));
    assert_eq!(connector.runs(), 0);
}

#[tokio::test]
async fn arguments_past_a_limit_are_refused_by_its_name() {
    let lab = Scripted::read().approved().await;
    let large = lab.call(json!({ "text": "x".repeat(4 << 20) })).await;
    assert!(message(&large).contains("limits.max_argument_bytes is 4194304"));
    let nested = |levels| (1..levels).fold(json!({}), |inner, _| json!({ "a": inner }));
    assert!(message(&lab.call(nested(129)).await).contains("limits.max_nesting is 128"));

    let lab = Scripted::write().approved().await;
    assert_eq!(ending(&lab.call_allowed(nested(128)).await), "completed");
}

#[tokio::test]
async fn a_mutation_cannot_write_the_redaction_marker_back() {
    let lab = Scripted::write().approved().await;
    assert_eq!(
        ending(&lab.call_allowed(json!({ "config": format!("key={REDACTION_MARKER}") })).await),
        "failed: invalid_arguments"
    );
}
