use gcs_contract::*;
use serde_json::json;

use crate::fixtures::{api, connector, contract};

fn problems(change: impl FnOnce(&mut CapabilityContract, &mut ConnectorRecord)) -> Vec<String> {
    let (mut contract, mut connector) = (contract(), connector());
    change(&mut contract, &mut connector);
    contract.seal().unwrap();
    let problems = ValidContract::check(contract, &connector).err().unwrap_or_default();
    problems.iter().map(|problem| problem.path.clone()).collect()
}

#[test]
fn a_consistent_contract_has_no_problems() {
    assert_eq!(problems(|_, _| {}), [""; 0]);
}

#[test]
fn every_problem_is_reported_with_its_path() {
    let found = problems(|contract, _| {
        contract.operation.class = OperationClass::Read;
        contract.privacy.supported_scopes = [PrivacyScope::LocalOnly].into();
        contract.execution.timeout_ms = 0;
        contract.input_schema = json!({ "type": "array" });
    });
    let expected = [
        "/operation/side_effect_class",
        "/data_classes_written",
        "/approval/read",
        "/privacy/default_scope",
        "/privacy/supported_scopes",
        "/execution/timeout_ms",
        "/input_schema/type",
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_mutation_needs_an_approval_rule() {
    assert_eq!(
        problems(|it, _| it.approval.mutation = ApprovalRule::NotApplicable),
        ["/approval/mutation"]
    );
}

#[test]
fn a_schema_must_be_well_formed_and_self_contained() {
    for property in [
        json!({ "type": "text" }),
        json!({ "pattern": "(" }),
        json!({ "$ref": "#/$defs/missing" }),
        json!({ "$ref": "other.json" }),
        json!({ "$ref": "https://schemas.invalid/a.json" }),
    ] {
        assert_eq!(
            problems(|it, _| it.input_schema["properties"]["count"] = property),
            ["/input_schema"]
        );
    }
}

#[test]
fn a_schema_that_only_refers_to_itself_does_not_exhaust_the_stack() {
    let schema = json!({ "$ref": "#/$defs/a", "$defs": { "a": { "allOf": [{ "$ref": "#/$defs/a" }], "type": "object" } } });
    assert!(!SchemaValidator::compile(&schema).is_ok_and(|schema| schema.accepts(&json!(1))));
}

#[test]
fn nothing_may_be_broader_than_the_connector() {
    let wider = Destination::parse("https://api.example.com").unwrap();
    assert_eq!(problems(|it, _| it.use_destination(wider)), ["/execution/destinations/0"]);
    assert_eq!(
        problems(|it, _| it.use_destination(api().on_private_network())),
        ["/execution/destinations/1"]
    );
    assert_eq!(
        problems(|it, _| it.use_network(NetworkAccess::Unrestricted)),
        ["/execution/network"]
    );
    assert_eq!(
        problems(|it, _| it.use_folder("receipts".parse().unwrap(), true)),
        ["/execution/folders/1"]
    );
    assert_eq!(problems(|_, it| it.authority.folders.clear()), ["/execution/folders/0"]);
    assert_eq!(
        problems(|_, it| it.authority.credentials.clear()),
        ["/execution/credential_uses/0"]
    );
    assert_eq!(problems(|_, it| it.authority.read_only = true), ["/operation/class"]);
    assert_eq!(
        problems(|_, it| it.connector_id = "other".parse().unwrap()),
        ["/provider/connector_id"]
    );
    let narrowed = problems(|_, it| {
        let token = it.authority.credentials.get_mut("token").unwrap();
        token.audience = Some(Destination::parse("https://api.example.com/v1/orders").unwrap());
        token.scopes.insert("shop.orders.read".parse().unwrap());
    });
    assert_eq!(narrowed, ["/execution/credential_uses/0/audience", "/permissions"]);
}

#[test]
fn a_contract_that_changed_after_sealing_is_not_valid() {
    let mut changed = contract();
    changed.description.push('!');
    assert_eq!(ValidContract::check(changed, &connector()).unwrap_err()[0].path, "/contract_hash");
}

#[test]
fn a_provider_signature_must_cover_the_manifest_and_use_the_pinned_key() {
    let (provider, stranger) =
        (Ed25519Signer::generate().unwrap(), Ed25519Signer::generate().unwrap());
    let signed_by = |signer: Option<&Ed25519Signer>, then_change: bool| {
        problems(|contract, connector| {
            connector.provider.public_key = Some(provider.public_key());
            signer.into_iter().for_each(|signer| contract.sign_as_provider(signer).unwrap());
            if then_change {
                contract.declared_as("something else").unwrap();
            }
        })
    };
    assert!(signed_by(Some(&provider), false).is_empty());
    for (signer, then_change) in [(Some(&provider), true), (Some(&stranger), false), (None, false)]
    {
        assert_eq!(signed_by(signer, then_change), ["/provider_signature"]);
    }
}

#[test]
fn a_capability_takes_the_most_dangerous_class_of_its_connectors() {
    let mut other = contract();
    other.provider.connector_id = "mirror".parse().unwrap();
    other.set_class(OperationClass::Delete);
    let grouped = Capability::group([&contract(), &other]);
    assert_eq!(
        (grouped.len(), grouped[0].class, grouped[0].connectors.len()),
        (1, OperationClass::Delete, 2)
    );
}

#[test]
fn a_recursive_union_is_judged_and_explained_in_bounded_time() {
    let node = json!({ "$ref": "#/$defs/node" });
    let branch = |tag: &str| json!({ "type": "object", "properties": { "inner": node, "tag": { "const": tag } } });
    let schema = json!({
        "properties": { "tree": node },
        "$defs": { "node": { "oneOf": [branch("a"), branch("b"), branch("c")] } },
    });
    let validator = SchemaValidator::compile(&schema).unwrap();
    let tree = |leaf| json!({ "tree": (0..60).fold(leaf, |inner, _| json!({ "inner": inner, "tag": "c" })) });
    assert!(validator.accepts(&tree(json!({ "tag": "a" }))));
    assert_eq!(validator.problems(&tree(json!(5)))[0].path, "/tree");
}

#[test]
fn only_integers_beyond_64_bits_count_as_long() {
    for (text, long) in [
        (r#"{"a": 18446744073709551615, "b": -9223372036854775808}"#, false),
        (r#"["é\"123456789012345678901234", 0.123456789012345678901234]"#, false),
        (r#"{"a\\": 18446744073709551616}"#, true),
    ] {
        assert_eq!(json::has_long_integer(text), long, "{text}");
    }
}
