use gcs_contract::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::{contract, seeded};

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

/// Hands a value to the serializer with its keys in an order that `seed` decides.
struct Shuffled<'a>(&'a Value, u64);

impl serde::Serialize for Shuffled<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => {
                serializer.collect_seq(items.iter().map(|it| Shuffled(it, self.1)))
            }
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                members
                    .sort_by_key(|(key, _)| Digest::blake3(format!("{}{key}", self.1).as_bytes()));
                serializer
                    .collect_map(members.into_iter().map(|(key, it)| (key, Shuffled(it, self.1))))
            }
            other => other.serialize(serializer),
        }
    }
}

fn leaves(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(i, it)| leaves(it, format!("{at}/{i}"), found))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| leaves(it, format!("{at}/{key}"), found))
        }
        _ => found.push(at),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn hashes_ignore_key_order(value in any_json(), seed: u64) {
        prop_assert_eq!(Digest::sha256_of(&Shuffled(&value, seed))?, Digest::sha256_of(&value)?);
    }

    #[test]
    fn canonical_text_is_its_own_canonical_form(value in any_json()) {
        let text = canonical::to_vec(&value)?;
        prop_assert_eq!(canonical::to_vec(&json::parse(&text, 128)?)?, text);
    }

    #[test]
    fn raw_json_is_made_canonical_however_it_was_spelt(value in any_json(), keys in prop::collection::btree_set("[ab\"\n]{0,2}", 0..4), seed: u64) {
        for value in [Value::from_iter(keys.into_iter().map(|key| (key, json!([1.0, -0.0, 0.5, "/"])))), value] {
            let (shuffled, expected) = (Shuffled(&value, seed), canonical::to_string(&value)?);
            for text in [serde_json::to_string(&shuffled)?, serde_json::to_string_pretty(&shuffled)?, expected.replace('/', "\\/"), expected.clone()] {
                let raw: &serde_json::value::RawValue = serde_json::from_str(&text)?;
                prop_assert_eq!(&canonical::to_string(raw)?, &expected);
                prop_assert_eq!(serde_json::from_str::<OutputSchema>(&text)?, OutputSchema::new(&value)?);
            }
        }
    }

    #[test]
    fn neighbouring_64_bit_integers_hash_differently(number in (1_u64 << 53)..u64::MAX) {
        prop_assert_ne!(Digest::sha256_of(&json!(number))?, Digest::sha256_of(&json!(number + 1))?);
    }

    #[test]
    fn a_stored_contract_verifies_in_any_key_order(binding in any_json(), seed: u64) {
        let mut contract = contract();
        contract.binding = binding;
        contract.seal()?;
        let text = serde_json::to_vec_pretty(&Shuffled(&json!(contract), seed))?;
        prop_assert_eq!(CapabilityContract::from_json(&text)?.contract_hash, contract.contract_hash);
    }

}

proptest! {
    // Each case goes through every field.
    #![proptest_config(ProptestConfig { cases: 8, ..seeded() })]

    #[test]
    fn the_contract_hash_changes_with_any_field(suffix in "[a-z]{1,4}", step in 1_u64..1000) {
        let original = contract();
        let stored = json!(original);
        let mut paths = Vec::new();
        leaves(&stored, String::new(), &mut paths);
        let words = ["admin", "required", "execute", "financial", "deterministic", "unrestricted", "shared", "local_only", "none", "private"];
        for path in paths.iter().filter(|path| !matches!(path.as_str(), "/contract_hash" | "/format_version")) {
            let candidates = match stored.pointer(path).unwrap() {
                Value::Bool(flag) => vec![json!(!flag)],
                Value::Number(number) => vec![json!(number.as_u64().unwrap() + step)],
                text => {
                    let text = text.as_str().unwrap();
                    let near = [format!("{text}{suffix}"), format!("{text}-{suffix}"), Digest::sha256(suffix.as_bytes()).to_string()];
                    near.iter().map(String::as_str).chain(words).filter(|word| *word != text).map(Value::from).collect()
                }
            };
            let changed = candidates.into_iter().find_map(|candidate| {
                let mut changed = stored.clone();
                *changed.pointer_mut(path).unwrap() = candidate;
                serde_json::from_value::<CapabilityContract>(changed).ok()
            });
            let changed = changed.unwrap_or_else(|| panic!("no other value parses at {path}"));
            prop_assert_ne!(changed.compute_hash()?, original.contract_hash, "{}", path);
        }
    }
}

#[test]
#[ignore = "needs the corpus; scripts/interop runs it"]
fn the_rfc_8785_vectors_pass() {
    let folder = std::path::PathBuf::from(std::env::var("GCS_CORPUS").unwrap()).join("jcs");
    let inputs: Vec<_> =
        std::fs::read_dir(folder.join("input")).unwrap().map(Result::unwrap).collect();
    assert_eq!(inputs.len(), 6);
    for input in inputs {
        let value = json::parse(&std::fs::read(input.path()).unwrap(), 128).unwrap();
        let expected =
            std::fs::read_to_string(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(canonical::to_string(&value).unwrap(), expected);
    }
}

#[test]
fn keys_sort_by_utf16_units_and_numbers_print_as_in_ecmascript() {
    let value = json!({ "\u{ff5e}": -0.0, "\u{1f600}": 1e21, "a\"": 1e-7, "a": 100.0, "a\n": 0.1 });
    let expected = "{\"a\":100,\"a\\n\":0.1,\"a\\\"\":1e-7,\"\u{1f600}\":1e+21,\"\u{ff5e}\":0}";
    assert_eq!(canonical::to_string(&value).unwrap(), expected);
}

#[test]
fn the_hash_of_format_1_stays_the_same() {
    assert_eq!(
        contract().contract_hash.to_string(),
        "sha256:9dd60b34b1e4178304f7a2c817df52ce712372dd23ed32312b3b875d17e01823"
    );
}

#[test]
fn a_contract_with_an_unknown_field_or_version_or_a_stale_hash_is_refused() {
    for (path, value, expected) in [
        ("/execution", json!({ "sudo": true }), "unknown field `sudo`"),
        ("", json!({ "format_version": 2 }), "format version 2"),
        ("", json!({ "description": "Other." }), "changed after its hash"),
        ("", json!({ "capability_id": "Shop" }), "capability_id: \"Shop\" is not a capability id"),
        ("", json!({ "version": "one" }), "version: \"one\" is not a semantic version"),
    ] {
        let mut stored = json!(contract());
        let target = stored.pointer_mut(path).unwrap().as_object_mut().unwrap();
        target.extend(value.as_object().unwrap().clone());
        let error = CapabilityContract::from_json(stored.to_string().as_bytes()).unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}

#[test]
fn nesting_is_bounded_and_brackets_in_strings_do_not_count() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    assert!(json::parse(nested(128).as_bytes(), 128).is_ok());
    for levels in [129, 1_000_000] {
        let error = json::parse(nested(levels).as_bytes(), 128).unwrap_err();
        assert!(error.message().contains("limits.max_nesting is 128"), "{error}");
    }
    assert!(json::parse(br#"["\\", "\"[[[[", {"a": "[[["}]"#, 2).is_ok());
}
