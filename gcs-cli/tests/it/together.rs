//! Every safeguard at once on one connector.

use gcs_testing::mcp_fixture;
use serde_json::json;

use crate::fixtures::*;
use crate::mcp::client::{Client, status, text_of};
use crate::mcp::eventually;

#[tokio::test]
async fn a_policy_a_grant_a_credential_a_sandbox_and_drift_work_together_through_serve() {
    let gcs = Gcs::new();
    std::fs::create_dir(gcs.path("shared")).unwrap();
    let offer = |required: &[&str]| {
        let schema = json!({ "type": "object", "properties": { "to": { "type": "string" } }, "required": required });
        let tools = json!([
            { "name": "get_environment", "inputSchema": { "type": "object" } },
            { "name": "save_note", "inputSchema": schema },
        ]);
        gcs.replace("shared/tools", tools.to_string());
    };
    offer(&[]);
    let (fixture, tools) = (mcp_fixture(), gcs.path("shared/tools"));
    let command = format!("{fixture} tools={}", tools.display());
    gcs.ok(&format!("add mcp fx --allow-read shared --secret-env KEY=API_TOKEN -- {command}"))
        .await;
    gcs.ok("approve *").await;
    std::fs::create_dir_all(gcs.path("home/policy")).unwrap();
    gcs.write(
        "home/policy/ours.cedar",
        r#"forbid (principal, action, resource) when { context.arguments has to && context.arguments.to == "all" };"#,
    );
    let mut client = Client::plain(&gcs).await;
    let save =
        async |client: &mut Client, to| client.call("fx_save_note", json!({ "to": to })).await;

    assert_eq!(status(&save(&mut client, "ann").await), "approval_pending");
    gcs.ok("grant fx.save_note").await;
    let saved = save(&mut client, "ann").await;
    let attestation = &saved["_meta"]["gcs/attestation"];
    assert_eq!(status(&saved), "completed");
    assert!(attestation["rules"].to_string().contains("grant."));
    assert!(attestation["confinement"]["mechanism"].as_str().unwrap().starts_with("landlock"));
    assert_eq!(status(&save(&mut client, "all").await), "denied");

    offer(&["to"]);
    eventually("it is suspended", async || {
        gcs.ok("list fx.save_note").await[0]["state"] == "suspended"
    })
    .await;
    assert_eq!(status(&save(&mut client, "ann").await), "denied");
    gcs.ok("review").await;
    gcs.ok("approve *").await;
    assert_eq!(status(&save(&mut client, "ann").await), "approval_pending", "the grant has ended");

    let environment = client.call("fx_get_environment", json!({})).await;
    let environment = text_of(&environment);
    assert!(
        environment.contains("KEY")
            && !environment.contains(TOKEN)
            && !environment.contains("API_TOKEN")
    );
    gcs.assert_no_token_is_stored();
    gcs.ok("audit verify").await;
}
