//! One capability behind an MCP server and a REST API, either of which can be killed.

use std::process::Stdio;

use gcs_testing::mcp_fixture;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::fixtures::Gcs;
use crate::mcp::client::*;
use crate::mcp::eventually;

/// The fixture on HTTP, and its origin.
async fn start(gcs: &Gcs) -> (Child, String) {
    let mut command = Command::new(mcp_fixture());
    command.args(["http", "log=log", "tools=tools.json"]).current_dir(gcs.folder.path());
    let mut server = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let url =
        BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    (server, url)
}

/// The servers, in the order in which the groups list them.
async fn serving(order: [&str; 2]) -> (Gcs, Client, [Child; 2]) {
    let gcs = Gcs::new();
    let tools = ["get_issue", "create_issue"]
        .map(|name| json!({ "name": name, "inputSchema": { "properties": { "repository": {} } } }));
    gcs.write("tools.json", json!(tools).to_string());
    let operation =
        |id: &str| json!({ "operationId": id, "parameters": [{ "name": "repo", "in": "query" }] });
    let paths =
        json!({ "/issues": { "get": operation("get_issue"), "post": operation("create_issue") } });
    gcs.write("api.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    let ((mcp, mcp_url), (rest, rest_url)) = (start(&gcs).await, start(&gcs).await);
    gcs.ok(&format!("add mcp mcp {mcp_url}/mcp")).await;
    gcs.ok(&format!("add openapi rest api.json --base-url {rest_url}")).await;
    gcs.ok("approve *").await;
    let groups = ["get", "create"].map(|verb| {
        let member = |it| {
            format!(
                "{{ route = '{it}.{verb}_issue@{it}', rename = {{ {} }} }}",
                if it == "mcp" { "repo = 'repository'" } else { "" }
            )
        };
        format!("[groups.'github.issue.{verb}']\nmembers = [{}]\n", order.map(member).join(", "))
    });
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + &groups.concat());
    let client = Client::start(
        &gcs,
        "serve",
        OLD,
        json!({ "action": "accept", "content": { "decision": "allow" } }),
    )
    .await;
    (gcs, client, if order[0] == "mcp" { [mcp, rest] } else { [rest, mcp] })
}

#[tokio::test]
async fn with_either_server_stopped_a_thousand_reads_all_succeed() {
    let try_one = async |order: [&str; 2]| {
        let (gcs, mut client, [mut first, _second]) = serving(order).await;
        let tools = client.tools().await;
        assert_eq!(client.names().await.len(), 3);
        assert!(tools[1]["inputSchema"]["properties"]["repo"].is_object());
        gcs.run("call github.issue.get --dry-run").await.expect(0, "ranks first");
        for turn in 0..1000 {
            if turn == 100 {
                first.kill().await.unwrap();
            }
            let result = client.call("github_issue_get", json!({ "repo": "notes" })).await;
            assert!(
                status(&result) == "completed" && text_of(&result).contains("notes"),
                "{result}"
            );
            if turn == 0 || turn >= 100 {
                assert_eq!(
                    result["_meta"]["gcs/attestation"]["connector_id"],
                    order[usize::from(turn > 0)]
                );
            }
        }
        gcs.ok("audit verify").await;
    };
    tokio::join!(try_one(["mcp", "rest"]), try_one(["rest", "mcp"]));
}

#[tokio::test]
async fn with_either_server_killed_in_mid_call_no_mutation_is_sent_twice() {
    for order in [["mcp", "rest"], ["rest", "mcp"]] {
        let (gcs, mut client, [mut first, _second]) = serving(order).await;
        let sent = || gcs.logged("tools/call create_issue") + gcs.logged("POST /issues");
        let killing = async {
            eventually("the call arrives", async || sent() == 1).await;
            first.kill().await.unwrap();
        };
        let (lost, ()) =
            tokio::join!(client.call("github_issue_create", json!({ "repo": "stall" })), killing);
        assert_eq!((&lost["_meta"]["gcs/error"]["delivery"], sent()), (&json!("unknown"), 1));

        let next = client.call("github_issue_create", json!({ "repo": "notes" })).await;
        assert_eq!((status(&next), sent()), ("completed", 2));
        assert!(
            client.forms.last().unwrap()["message"]
                .as_str()
                .unwrap()
                .contains(&format!("@{}", order[1]))
        );
    }
}
