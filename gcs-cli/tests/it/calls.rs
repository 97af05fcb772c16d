use gcs_capability::ToolAttestation;
use gcs_capability::policy::REDACTION_MARKER;
use gcs_testing::{Server, corpus};
use serde_json::json;

use crate::fixtures::*;

/// From proposed contracts to one signed read and one approved mutation.
async fn travel(gcs: &Gcs, server: &Server, pattern: &str, read: &str, write: &str, path: &str) {
    let refused = gcs.run(&format!("--json call {read}")).await;
    assert_eq!(refused.expect(3, "not approved").json()["status"], "denied");
    assert!(server.seen().is_empty());

    gcs.ok(&format!("approve {pattern}")).await;
    let outcome = gcs.ok(&format!("call {read}")).await;
    let expected = json!({ "note": "hidden", "you_sent": format!("Bearer {REDACTION_MARKER}") });
    assert_eq!(outcome["result"]["structured_fields"], expected);
    assert_eq!(server.last().header("authorization"), format!("Bearer {TOKEN}"));
    let key = gcs.ok("audit key").await["public_key"].as_str().unwrap().parse().unwrap();
    let attestation: ToolAttestation =
        serde_json::from_value(outcome["attestation"].clone()).unwrap();
    attestation.verify(&key).unwrap();

    let planned = gcs.ok(&format!("call {write} --dry-run")).await;
    let request = &planned["dry_run"]["simulated_effects"]["network_requests"][0];
    assert_eq!(request["url"], server.url() + path);
    let waiting = gcs.run(&format!("--json call {write}")).await;
    assert!(!waiting.expect(4, "waits for a person").stderr.contains("approvals allow"));
    let id = waiting.json()["approval_id"].as_str().unwrap().to_owned();
    gcs.run("approvals list").await.expect(0, &id);
    assert_eq!(server.seen().len(), 1);

    gcs.ok(&format!("approvals allow {id}")).await;
    let line = format!("call {write}");
    let (a, b, c) = tokio::join!(gcs.run(&line), gcs.run(&line), gcs.run(&line));
    let mut codes = [a.code, b.code, c.code];
    codes.sort_unstable();
    assert_eq!(codes, [0, 4, 4]);
    gcs.run(&format!("call --resume {id}")).await.expect(3, "already used");
    assert_eq!(server.seen()[1..], [format!("POST {path}")]);
    assert_eq!(request["body"]["text"], server.last().text());

    gcs.run("audit verify").await.expect(0, "intact");
    gcs.run("audit export").await.expect(0, "attestation");
    gcs.assert_no_token_is_stored();
}

#[tokio::test]
async fn a_call_goes_from_description_to_signed_result() {
    let (gcs, server) = Gcs::with_shop().await;
    travel(
        &gcs,
        &server,
        "shop.*",
        "shop.list_items",
        r#"shop.create_item --args {"name":"tea"}"#,
        "/items",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn githubs_api_goes_from_description_to_signed_result() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    std::fs::copy(corpus("openapi/github-rest.json"), gcs.path("github.json")).unwrap();
    let added = gcs
        .ok(&format!(
            "add openapi github github.json --bearer-env API_TOKEN --base-url {}",
            server.url()
        ))
        .await;
    assert_eq!(added["proposed"].as_array().unwrap().len(), 767);
    let read = r#"github.repos.get --args {"owner":"o","repo":"r"}"#;
    let write = r#"github.issues.create --args {"owner":"o","repo":"r","title":"Hello"}"#;
    travel(&gcs, &server, "github.*", read, write, "/repos/o/r/issues").await;
}

#[tokio::test]
async fn mistakes_have_their_own_exit_codes_and_say_what_was_meant() {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve shop.*").await;
    gcs.run("call shop.list_itmes").await.expect(3, "did you mean shop.list_items");
    gcs.run(r#"call shop.list_items --args {"page":1}"#).await.expect(1, "page");
    gcs.run("call shop.list_items --args {").await.expect(2, "not JSON");
    gcs.run(r#"call shop.create_item --args {"name":123456789012345678901}"#)
        .await
        .expect(2, "64 bits");
    assert_eq!(gcs.run("--json frobnicate").await.expect(2, "").json()["status"], "failed");
    assert!(server.seen().is_empty());
}
