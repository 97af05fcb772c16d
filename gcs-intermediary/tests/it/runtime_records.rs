//! Our records in the GCS runtime's form.

use std::collections::BTreeSet;

use gcs_contract::*;
use gcs_intermediary::*;
use serde_json::{Value, json};

use crate::fixtures::*;

#[test]
fn a_proposals_side_effects_are_a_text_or_a_list() {
    for (written, read) in
        [(json!("none"), &["none"][..]), (json!(["a", "b"]), &["a", "b"]), (Value::Null, &[])]
    {
        let proposal = json!({ "tool_call_id": "1", "tool_name": "web.fetch", "expected_side_effects": written });
        assert_eq!(
            serde_json::from_value::<ToolProposal>(proposal).unwrap().expected_side_effects,
            read
        );
    }
}

#[tokio::test]
async fn every_ending_has_signed_records_in_which_each_hash_is_text() {
    let fetching =
        |_: &Value| Plan::exact([Step::Http(HttpRequest::new("GET", "http://127.0.0.1:9/a"))]);
    let page = Scripted::read()
        .at("http://127.0.0.1:9")
        .planning(fetching)
        .executing(async |_| Ok(Output::text("A\u{200b}b\u{1b}[2J")));
    let lab = page.approved_in(Builder::new().node_name("node-123")).await;
    lab.admin.add_connector(Scripted::write().named("bank").offering("bank.pay")).await.unwrap();
    lab.approve_all().await;

    let request = |name| {
        CallRequest::new(
            agent().for_request("r-1"),
            ToolProposal::new(name, json!({})).with_id("c-1"),
        )
    };
    let mut all = Vec::new();
    for (request, reason, is_safe) in [
        (request(ID), "OK", true),
        (request(ID).dry_run(), "DRY_RUN", true),
        (request("bank.pay").dry_run(), "DRY_RUN", false),
        (request("bank.pay"), "APPROVAL_REQUIRED", false),
        (request("no.such"), "UNKNOWN_CAPABILITY", false),
    ] {
        let outcome = lab.send(request).await;
        let read_back: CallOutcome = serde_json::from_value(json!(outcome)).unwrap();
        read_back.verify(&lab.tools.public_key()).unwrap();

        let records = json!(outcome.runtime);
        let claims = &records["attestation"];
        let said = [
            "request_id",
            "tool_call_id",
            "intermediary_node_id",
            "reason_code",
            "safe_to_execute",
        ]
        .map(|name| &claims[name]);
        assert_eq!(json!(said), json!(["r-1", "c-1", "node-123", reason, is_safe]));
        for hash in ["provenance_hash", "capability_hash", "policy_hash"] {
            assert!(claims[hash].as_str().unwrap().starts_with("sha256:"), "{claims}");
        }
        all.push(records);
    }

    let effects = json!({ "network_requests": ["GET http://127.0.0.1:9/a"], "filesystem_access": [], "secrets_required": false });
    assert_eq!(all[0]["dry_run_result"]["simulated_effects"], effects);
    assert_eq!(
        all[0]["sanitized_data"]["source_hash"],
        json!(Digest::sha256("A\u{200b}b\u{1b}[2J".as_bytes()))
    );
    let report = json!({ "removed_zero_width_chars": 1, "removed_active_content": true, "instruction_scrub_applied": false });
    assert_eq!(all[0]["sanitized_data"]["strip_report"], report);
    assert_eq!(
        Vec::from_iter(all.iter().map(|one| one["human_approval_required"] == true)),
        [false, false, true, true, false]
    );

    for pointer in ["/attestation/request_id", "/sanitized_data/plain_text"] {
        let mut changed = all[0].clone();
        *changed.pointer_mut(pointer).unwrap() = "other".into();
        assert!(
            serde_json::from_value::<RuntimeRecords>(changed)
                .unwrap()
                .verify(&lab.tools.public_key())
                .is_err()
        );
    }
    assert!(lab.call(json!({})).await.runtime.is_none());
}

#[tokio::test]
async fn assets_are_of_all_kinds_inherit_their_sources_scope_and_hold_no_secret() {
    let shop = Scripted::read()
        .named("shop")
        .offering("shop.list")
        .at("https://shop.example")
        .with(|shop| {
            let command = SecretLocation::Command(vec!["vault".into(), "--token=HUNTER2".into()]);
            shop.record.authority.credentials.insert(
                "key".parse().unwrap(),
                CredentialReference::new(command, Placement::Bearer),
            );
            shop.contract.permissions.insert("shop.list".parse().unwrap());
            shop.contract.mark_anonymous();
        });
    let lab = Lab::with_all([Scripted::read(), shop]).await;
    lab.admin
        .add_connector(
            Scripted::read().with(|lab| lab.contract.input_schema["required"] = json!(["a"])),
        )
        .await
        .unwrap();
    lab.approve_all().await;
    let public = lab.call_as(&agent(), "shop.list", json!({})).await;

    let assets = lab.admin.runtime_assets().await.unwrap();
    let ids = BTreeSet::from_iter(assets.iter().map(|asset| &asset.id));
    let edges = || assets.iter().flat_map(|asset| &asset.relationships);
    assert_eq!(BTreeSet::from_iter(assets.iter().map(|asset| asset.asset_type)).len(), 10);
    assert_eq!(BTreeSet::from_iter(edges().map(|edge| edge.relation)).len(), 8);
    assert!(edges().all(|edge| ids.contains(&edge.to)) && ids.iter().all(|id| id.len() == 36));
    assert!(assets.iter().all(|asset| asset.verify(&lab.tools.public_key()).is_ok()));
    assert!(!json!(assets).to_string().contains("HUNTER2"));

    let named = |name: &str| assets.iter().find(|asset| asset.name == name).unwrap();
    for (name, replication) in [
        ("Capability:lab.act", Replication::None),
        ("Connector:lab", Replication::None),
        ("ReputationRecord:lab", Replication::None),
        ("SecurityReview:lab.act@lab", Replication::None),
        ("Capability:shop.list", Replication::TenantNodes),
    ] {
        assert_eq!(named(name).replication_policy, replication, "{name}");
    }

    let admitted = MemoryGate::new([lab.tools.public_key()]).admit(&public).unwrap();
    let result = lab.tools.runtime_asset(&TenantId::default(), &admitted).unwrap();
    assert_eq!(
        (&*result.creator, &result.derived_from[..]),
        ("tool", &[named("Capability:shop.list").id.clone()][..])
    );
}
