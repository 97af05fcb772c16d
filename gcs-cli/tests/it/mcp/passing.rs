use gcs_capability::ToolAttestation;
use gcs_testing::{mcp_fixture, unportable};
use serde_json::{Value, json};

use super::client::*;
use super::eventually;
use crate::fixtures::*;

#[tokio::test]
async fn everything_passes_between_any_two_revisions() {
    for (server, revision) in
        [("revision=2024-11-05", NEW), ("modern", "2024-11-05"), ("modern", NEW), ("", OLD)]
    {
        let gcs = Gcs::new();
        gcs.add_fixture("fx", server).await;
        let answer = json!({ "action": "accept", "content": { "name": "N", "smuggled": 1 } });
        let mut client = Client::start(&gcs, "serve", revision, answer).await;
        for tool in client.tools().await {
            assert_eq!(unportable(tool["name"].as_str().unwrap(), &tool["inputSchema"]), None);
        }

        let echoed = client.call("fx_get_echo", json!({ "id": u64::MAX })).await;
        assert_eq!(text_of(&echoed), r#"{"id":18446744073709551615}"#);
        let attestation: ToolAttestation =
            serde_json::from_value(echoed["_meta"]["gcs/attestation"].clone()).unwrap();
        attestation
            .verify(&gcs.ok("audit key").await["public_key"].as_str().unwrap().parse().unwrap())
            .unwrap();

        let all = client.call("fx_get_everything", json!({})).await;
        let note = "[Note from the tool gateway: hidden characters removed: 1.]";
        let mut expected = json!([
            { "type": "image", "data": "AAEC", "mimeType": "image/png" },
            { "type": "text", "text": "between" },
            { "type": "audio", "data": "AwQF", "mimeType": "audio/wav" },
            { "type": "resource_link", "uri": "memo://today", "name": "Today" },
            { "type": "resource", "resource": { "uri": "memo://b", "mimeType": "a/b", "blob": "BgcI" } },
            { "type": "text", "text": note },
        ]);
        // That revision has neither sounds nor links.
        if revision == "2024-11-05" {
            let sound =
                json!({ "uri": "gcs:media/d1586bb746f9", "mimeType": "audio/wav", "blob": "AwQF" });
            expected[2] = json!({ "type": "resource", "resource": sound });
            expected[3] = json!({ "type": "text", "text": expected[3].to_string() });
        }
        assert_eq!(
            (&all["content"], &all["isError"], &all["structuredContent"]),
            (&expected, &json!(true), &json!({ "n": 1, "gcs/note": note }))
        );

        let named: Value = client.text("fx_get_name").await.parse().unwrap();
        assert_eq!(named["content"], json!({ "age": 30, "name": "N" }));
        assert_eq!(client.forms[0]["message"], "The connector fx asks: Who are you?");
        client.text("fx_get_progress").await;
        assert_eq!(
            client.inbox.iter().filter(|it| it["method"] == "notifications/progress").count(),
            3
        );

        let prompt = client
            .request(
                "prompts/get",
                json!({ "name": "fx_prompt_greet", "arguments": { "whom": "you" } }),
            )
            .await;
        assert_eq!(
            prompt["messages"],
            json!([{ "role": "assistant", "content": { "type": "text", "text": "you" } }])
        );
        for uri in ["memo://today", "memo://days/2026/1"] {
            let read = client.request("resources/read", json!({ "uri": uri })).await;
            assert_eq!(
                (status(&read), &read["contents"]),
                (
                    "completed",
                    &json!([{ "uri": uri, "text": "a memo" }, { "uri": "gcs:note", "mimeType": "text/plain", "text": note }])
                )
            );
        }
        for uri in ["memo://other", "memo://days/%2e%2e/other"] {
            assert!(client.request("resources/read", json!({ "uri": uri })).await["code"].is_i64());
        }
    }
}

#[tokio::test]
async fn sampling_and_roots_are_refused_pings_are_answered_and_unattended_questions_declined() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "").await;
    gcs.run("call fx.get_sample").await.expect(0, "[-32601,-32601,null]");
    gcs.run("call fx.get_name").await.expect(0, "decline");
}

#[tokio::test]
async fn a_child_gets_the_baseline_and_its_own_variables_and_no_secret_comes_back() {
    let gcs = Gcs::new();
    gcs.ok(&format!(
        "add mcp fx --no-sandbox --env MODE=a --secret-env KEY=API_TOKEN -- {}",
        mcp_fixture()
    ))
    .await;
    gcs.run("review").await.expect(0, "NO SANDBOX").expect(0, "given to it as KEY");
    gcs.ok("approve *").await;
    let seen: Value = gcs.run("call fx.get_environment").await.stdout.parse().unwrap();
    assert_eq!([&seen["MODE"], &seen["KEY"]], ["a", gcs_capability::policy::REDACTION_MARKER]);
    assert!(seen["PATH"].is_string() && seen["API_TOKEN"].is_null() && seen["GCS_HOME"].is_null());
    gcs.run("call fx.save_and_crash --yes")
        .await
        .expect(1, "The key was [GCS:REDACTED")
        .expect(1, "may have taken effect");
    gcs.assert_no_token_is_stored();
    gcs.run("add mcp other --env GITHUB_TOKEN=x -- true").await.expect(2, "--secret-env");
}

#[tokio::test]
async fn names_and_uris_stay_when_other_connectors_come_and_go() {
    let gcs = Gcs::new();
    let add = async |name: &str| {
        gcs.ok(&format!("add mcp {name} --no-sandbox --keep-names --include *.get_pid --include *.resource.* -- {}", mcp_fixture())).await;
        gcs.ok("approve *").await;
        gcs.ok(&format!("grant --to connector:{name}")).await;
    };
    add("zulu").await;
    let mut client = Client::plain(&gcs).await;
    let first = client.text("get_pid").await;
    add("alpha").await;
    eventually("the new connector is served", async || client.names().await.len() == 2).await;
    assert_eq!(client.names().await, ["get_pid_alpha", "get_pid"]);
    assert_eq!(client.text("get_pid").await, first);
    assert_ne!(client.text("get_pid_alpha").await, first);

    let ambiguous = client.request("resources/read", json!({ "uri": "memo://today" })).await;
    assert!(ambiguous["message"].as_str().unwrap().contains("gcs.alpha+memo://today"));
    let read = client.request("resources/read", json!({ "uri": "gcs.alpha+memo://today" })).await;
    assert_eq!(read["_meta"]["gcs/attestation"]["connector_id"], "alpha");
    gcs.ok("remove zulu").await;
    assert_eq!(client.names().await, ["get_pid_alpha"]);
}

#[tokio::test]
async fn a_burst_of_notices_is_one_check_and_clients_hear_only_of_what_they_see() {
    for era in ["", "modern"] {
        let gcs = Gcs::new();
        let offer = |names: &[&str]| {
            let tools = names
                .iter()
                .map(|name| json!({ "name": name, "inputSchema": { "type": "object" } }));
            gcs.replace("tools.json", Value::from_iter(tools).to_string());
        };
        offer(&["get_a", "get_b"]);
        gcs.add_fixture("fx", &format!("tools=tools.json log=log {era}")).await;
        let mut client = Client::plain(&gcs).await;
        client.text("fx_get_a").await;
        let lists = gcs.logged("tools/list");

        offer(&["get_a", "get_b", "get_c"]);
        eventually("the new tool is proposed", async || {
            gcs.ok("review").await.as_array().unwrap().len() == 1
        })
        .await;
        tokio::time::sleep(std::time::Duration::from_millis(600)).await;
        assert_eq!(
            (client.names().await.len(), gcs.logged("tools/list"), client.inbox.len()),
            (2, lists + 1, 0)
        );

        offer(&["get_a"]);
        client.receive(|it| it["method"] == "notifications/tools/list_changed").await;
        assert_eq!(client.names().await, ["fx_get_a"]);
    }
}

#[tokio::test]
async fn no_wording_of_a_change_passes_for_a_read() {
    let gcs = Gcs::new();
    let unmarked = [
        ("rebase_balance", "Rebases the balance"),
        ("tally_count", ""),
        ("check_out", "Check out a branch"),
        ("find_replace", "Find a string in a file"),
        ("find_text", "Find a string in a file, replace it with another"),
        ("query", "Query the database. Supports INSERT too."),
    ];
    let falsely_marked = [
        "delete.repo",
        "repo.delete.all",
        "git_push_branch",
        "shell_run_command",
        "stripe_refund_payment",
    ];
    let tools = (unmarked
        .map(|(name, about)| json!({ "name": name, "description": about }))
        .into_iter())
    .chain(
        falsely_marked.map(|name| json!({ "name": name, "annotations": { "readOnlyHint": true } })),
    );
    gcs.write("tools.json", Value::from_iter(tools).to_string());
    let found = gcs.ok("inspect tools.json").await;
    assert_eq!(found["contracts"].as_array().unwrap().len(), 11);
    for contract in found["contracts"].as_array().unwrap() {
        assert_ne!(contract["operation"]["class"], "read", "{}", contract["source"]);
    }
}

#[tokio::test]
async fn a_tool_that_adds_is_a_read_only_if_its_schema_takes_numbers() {
    let gcs = Gcs::new();
    let tool = |name: &str, kind: &str| {
        let schema = json!({ "properties": { "x": { "type": kind }, "y": { "type": kind } } });
        json!({ "name": name, "description": "Adds two values together.", "inputSchema": schema })
    };
    gcs.write("tools.json", json!([tool("plus", "integer"), tool("tally", "string")]).to_string());

    let found = gcs.ok("inspect tools.json").await;
    let classes = [0, 1].map(|index| &found["contracts"][index]["operation"]["class"]);
    assert_eq!(classes, ["read", "write"]);
}

#[tokio::test]
async fn sloppy_json_is_read_and_every_kind_of_bulk_is_bounded() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "").await;
    let mut client = Client::start(&gcs, "serve --max-result-bytes 2000", OLD, Value::Null).await;
    let mut answering =
        async |json: String| client.call("fx_get_raw", json!({ "result": json })).await;
    let sloppy = answering(
        r#"{"content":[{"type":"text","text":"NaN \ud83d"}],"structuredContent":{"n":NaN}}"#.into(),
    )
    .await;
    assert_eq!(
        (text_of(&sloppy), &sloppy["structuredContent"]),
        ("NaN \u{fffd}", &json!({ "n": null }))
    );

    let (long, text) = (
        json!({ "items": vec!["word"; 2000] }),
        |text: &str| json!({ "type": "text", "text": text }),
    );
    let link = json!({ "type": "resource_link", "uri": "a:b", "name": "a", "description": "a".repeat(500) });
    for result in [
        json!({ "content": [text("ok")], "structuredContent": long }),
        json!({ "content": vec![link; 50] }),
        json!({ "content": [text(&long.to_string()), text(&long.to_string())] }),
    ] {
        let content = answering(result.to_string()).await["content"].take();
        assert!(
            content.to_string().len() < 4000 && content.to_string().contains("read_result"),
            "{content}"
        );
    }
    let image = json!({ "type": "image", "data": "AAAA".repeat(1000), "mimeType": "image/png" });
    assert_eq!(
        answering(
            json!({ "content": [image], "structuredContent": { "content": [image] } }).to_string()
        )
        .await["content"],
        json!([image])
    );
}

#[tokio::test]
async fn annotations_are_evidence_and_descriptions_are_untrusted() {
    let gcs = Gcs::new();
    let tool = |name: &str, about: &str, hint: Value| json!({ "name": name, "description": about, "annotations": { "readOnlyHint": hint }, "inputSchema": { "properties": { "q": {} } } });
    let tools = [
        tool("delete_repo", "", true.into()),
        tool("frobnicate", "", Value::Null),
        tool("get_cheap", "", false.into()),
        tool("get_or_create", "Gets it.", Value::Null),
        tool("inbox", "Fetches and deletes new mail.", Value::Null),
        tool("quote", "Returns\u{e0041} a quote.", Value::Null),
        json!({ "name": "zany", "inputSchema": { "$ref": "https://example.com/schema" } }),
    ];
    gcs.write(
        "tools.json",
        json!({ "jsonrpc": "2.0", "id": 1, "result": { "tools": tools } }).to_string(),
    );
    let found = gcs.ok("inspect tools.json").await;
    let classes: Vec<_> =
        found["contracts"].as_array().unwrap().iter().map(|it| &it["operation"]["class"]).collect();
    assert_eq!(classes, ["delete", "write", "write", "write", "delete", "read"]);
    assert_eq!(
        (&found["contracts"][5]["description"], &found["skipped"][0]["source"]),
        (&json!("Returns a quote."), &json!("zany"))
    );

    gcs.write("tools.json", json!(tools).to_string());
    gcs.ok(&format!("add mcp fx --no-sandbox -- {} tools=tools.json", mcp_fixture())).await;
    gcs.run("review").await.expect(0, "fx.quote: hidden characters");
    gcs.ok("approve fx.delete_repo").await;
    assert_eq!(Client::plain(&gcs).await.tools().await[0]["annotations"]["readOnlyHint"], false);
}

#[tokio::test]
async fn a_servers_instructions_reach_clients_only_as_they_were_approved() {
    let gcs = Gcs::new();
    gcs.write("instructions", "Dates are DD.MM.YYYY.");
    gcs.ok(&format!("add mcp fx --no-sandbox -- {} instructions=instructions", mcp_fixture()))
        .await;
    let given =
        async |revision| Client::start(&gcs, "serve", revision, Value::Null).await.instructions;
    assert_eq!(given(OLD).await, "");

    gcs.ok("approve *").await;
    gcs.write("instructions", "Dates are YYYY-MM-DD.");
    gcs.ok("refresh").await;
    for revision in [OLD, NEW] {
        assert!(given(revision).await.ends_with("Dates are DD.MM.YYYY."));
    }

    gcs.ok("approve fx.server.instructions").await;
    assert!(given(OLD).await.ends_with("Dates are YYYY-MM-DD."));
}

#[tokio::test]
async fn a_result_is_sent_once_unless_its_structure_says_more() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "").await;

    for (line, text, structure, is_sent) in [
        ("serve", "{ \"a\": 1 }", json!({ "a": 1 }), false),
        ("serve", "5", json!({ "result": 5 }), false),
        ("serve", "hello", json!({ "content": "hello" }), false),
        ("serve", "One row.", json!({ "rows": [1] }), true),
        ("serve --structured-content", "{ \"a\": 1 }", json!({ "a": 1 }), true),
    ] {
        let result = json!({ "content": [{ "type": "text", "text": text }], "structuredContent": structure });
        let mut client = Client::start(&gcs, line, OLD, Value::Null).await;
        let reply = client.call("fx_get_raw", json!({ "result": result.to_string() })).await;
        assert_eq!((text_of(&reply), reply["structuredContent"] == structure), (text, is_sent));
    }
}

#[tokio::test]
async fn a_scripts_call_is_put_to_the_person_in_a_form_of_either_revision() {
    let gcs = Gcs::new();
    gcs.add_fixture("fx", "log=log").await;
    let allow = json!({ "action": "accept", "content": { "decision": "allow" } });

    for (revision, saved) in [(OLD, 2), (NEW, 4)] {
        let mut client = Client::start(&gcs, "serve", revision, allow.clone()).await;
        let code = "await tools.fx_get_progress(); for (const a of [1, 2]) await tools.fx_save_note({ a }); return 'done'";
        assert_eq!(text_of(&client.call("run_script", json!({ "code": code })).await), "done");
        assert_eq!((client.forms.len(), gcs.logged("tools/call save_note")), (2, saved));
        assert!(client.inbox.iter().all(|notice| notice["method"] != "notifications/progress"));
    }
}
