//! No schema and no value keeps the validator past its time.

use std::time::{Duration, Instant};

use gcs_contract::SchemaValidator;
use serde_json::{Value, json};

const TIME: Duration = Duration::from_millis(200);

/// Each level tries the next twice.
fn doubling(keyword: &str) -> Value {
    let level = |number: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", number + 1) });
        (number.to_string(), json!({ keyword: [next, { "allOf": [next] }] }))
    };
    let mut definitions: serde_json::Map<_, _> = (0..60).map(level).collect();
    definitions.insert("60".into(), json!({ "type": "string", "minLength": 2 }));
    json!({ "$ref": "#/$defs/0", "$defs": definitions })
}

#[test]
fn a_validation_ends_in_its_time_and_never_accepts_what_it_has_not_checked() {
    let letters = json!("a".repeat(200_000));
    for (schema, value) in [
        (json!({ "pattern": "(?=.*[A-Z])(?=.*\\d).{8,}" }), letters.clone()),
        (json!({ "not": { "pattern": "^(?=a)(a+)+\\1b$|a$" } }), letters.clone()),
        (json!({ "pattern": "(a{1,100}){1,100}b" }), letters.clone()),
        (json!({ "items": { "pattern": "(?<!b)a*c" } }), json!(vec!["a".repeat(2000); 1000])),
        (json!({ "propertyNames": { "pattern": "(?=.*b)" } }), json!({ "a".repeat(200_000): 1 })),
        (
            json!({ "patternProperties": { "(?=.*b)": true }, "additionalProperties": false }),
            json!({ "a".repeat(200_000): 1 }),
        ),
        (doubling("anyOf"), json!("a")),
        (doubling("oneOf"), json!(1)),
    ] {
        let validator = SchemaValidator::compile(&schema).unwrap();
        let began = Instant::now();
        let verdict = validator.accepts_within(&value, TIME);
        let problems = validator.problems_within(&value, TIME);

        assert!(began.elapsed() < 25 * TIME, "{schema} took {:?}", began.elapsed());
        assert_ne!(verdict, Some(true), "{schema}");
        assert!(problems.is_none_or(|problems| !problems.is_empty()), "{schema}");
    }
}

#[test]
fn patterns_still_decide_long_and_short_texts() {
    let long = "QUJD".repeat(500_000);
    for (pattern, text, fits) in [
        ("^[A-Za-z0-9+/]*={0,2}$", &*long, true),
        ("^[a-z]*$", &*long, false),
        ("^(a+)+$", &format!("{}b", "a".repeat(5000)), false),
        ("(?=.*[A-Z])(?=.*\\d).{8,}", "Correct horse 9", true),
        ("(?=.*[A-Z])(?=.*\\d).{8,}", "correct horse", false),
        ("^\\p{L}{1,64}$", "Zoë", true),
        ("^\\d+$", "٣", false),
    ] {
        let validator = SchemaValidator::compile(&json!({ "pattern": pattern })).unwrap();
        assert_eq!(
            validator.accepts_within(&json!(text), Duration::from_secs(30)),
            Some(fits),
            "{pattern}"
        );
    }
}
