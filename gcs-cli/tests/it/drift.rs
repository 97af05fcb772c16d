use gcs_testing::{Server, mcp_fixture};
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::*;
use crate::mcp::eventually;

/// One operation, `fx.get_item`, offered by a live MCP server or by an OpenAPI document.
struct Provider {
    gcs: Gcs,
    is_mcp: bool,
    server: Server,
}

fn original() -> Value {
    json!({ "description": "Gets an item.", "name": "get_item", "schema": {
        "type": "object",
        "properties": { "a": { "enum": ["x", "y"] }, "b": { "type": "string" } },
        "required": ["a", "b"],
        "additionalProperties": true,
    } })
}

fn changed(change: impl FnOnce(&mut Value)) -> Value {
    let mut operation = original();
    change(&mut operation);
    operation
}

impl Provider {
    async fn approved(is_mcp: bool) -> Self {
        let this = Self { gcs: Gcs::new(), is_mcp, server: Server::start(|_| "").await };
        this.offer(&original());
        this.gcs.ok(&this.adding()).await;
        this.gcs.ok("approve *").await;
        this.allow_its_own_data().await;
        this
    }

    async fn allow_its_own_data(&self) {
        if self.is_mcp {
            self.gcs.let_it_see_its_own_data("fx").await;
        }
    }

    fn adding(&self) -> String {
        match self.is_mcp {
            true => format!(
                "add mcp fx --include fx.get_* --no-sandbox -- {} tools=offer",
                mcp_fixture()
            ),
            false => "add openapi fx offer".into(),
        }
    }

    fn offer(&self, operation: &Value) {
        let Value::Object(fields) = operation else { panic!() };
        let (name, schema, changes) =
            (&fields["name"], &fields["schema"], operation["changes"] == true);
        let parameters = schema["properties"].as_object().unwrap().iter().map(|(name, property)| {
            json!({ "name": name, "in": "query", "schema": property, "required": schema["required"].as_array().unwrap().contains(&json!(name)) })
        });
        let declared = json!({ "operationId": name, "summary": operation["description"], "parameters": Value::from_iter(parameters) });
        let api = json!({ "openapi": "3.1.0", "servers": [{ "url": self.server.url() + operation["path"].as_str().unwrap_or("") }],
            "paths": { "/item": { if changes { "post" } else { "get" }: declared } } });
        let tool = json!({ "name": name, "description": operation["description"], "inputSchema": schema, "annotations": { "readOnlyHint": !changes } });
        self.gcs.replace(
            "offer",
            match self.is_mcp {
                true => json!([tool]).to_string(),
                false if operation["yaml"] == true => {
                    format!("openapi: 3.1.0\nservers: {}\npaths: {}", api["servers"], api["paths"])
                }
                false => api.to_string(),
            },
        );
    }

    async fn entry(&self) -> Value {
        self.gcs.ok("list fx.get_item").await[0].take()
    }
}

async fn get_item(client: &mut Client, more: &str) -> String {
    let mut arguments = json!({ "a": "x", "b": "1" });
    arguments[more] = "1".into();
    let result = client.call("fx_get_item", arguments).await;
    result["_meta"]["gcs/status"].as_str().unwrap_or("unknown").to_owned()
}

async fn is_graded_while_serving(is_mcp: bool) {
    let provider = Provider::approved(is_mcp).await;
    let (gcs, mut client) = (&provider.gcs, Client::plain(&provider.gcs).await);
    assert_eq!(get_item(&mut client, "b").await, "completed");
    let before = provider.entry().await;

    provider.offer(&changed(|it| {
        it["yaml"] = true.into();
        it["schema"]["required"] = json!(["b", "a"]);
        it["schema"]["properties"]["a"] =
            json!({ "enum": ["y", "x"], "description": null, "default": null });
    }));
    assert_eq!(gcs.ok("refresh").await["connectors"][0]["unchanged"], 1);
    assert_eq!(provider.entry().await, before);

    provider.offer(&changed(|it| {
        (it["description"], it["schema"]["properties"]["c"]) = (json!("Gets one item."), json!({}))
    }));
    eventually("the change waits in review", async || {
        provider.entry().await["needs_review"] == true
    })
    .await;
    assert_eq!(
        [get_item(&mut client, "b").await, get_item(&mut client, "c").await],
        ["completed", "failed"]
    );
    let tool = client.tools().await.remove(0);
    assert!(
        tool["description"] == "Gets an item." && tool["inputSchema"]["properties"]["c"].is_null()
    );
    gcs.run("review")
        .await
        .expect(0, "- Gets an item.")
        .expect(0, "+ Gets one item.")
        .expect(0, "new argument");
    gcs.ok("approve *").await;
    assert_eq!(get_item(&mut client, "c").await, "completed");

    let mut material = vec![
        (changed(|it| it["description"] = "Gets\u{e0041} one item.".into()), "sanitizer flagged"),
        (changed(|it| it["schema"]["required"] = json!(["a"])), "other arguments are required"),
        (changed(|it| it["changes"] = true.into()), "another kind of thing"),
    ];
    material.extend((!is_mcp).then(|| (changed(|it| it["path"] = "/v2".into()), "go elsewhere")));
    for (operation, why) in material {
        provider.offer(&operation);
        eventually("it is suspended", async || provider.entry().await["state"] == "suspended")
            .await;
        assert_eq!(
            (get_item(&mut client, "b").await, client.tools().await.len()),
            ("denied".into(), 0)
        );
        gcs.run("review").await.expect(0, why);
        provider.offer(&original());
        gcs.ok("refresh").await;
        assert_eq!(provider.entry().await["state"], "suspended");
        gcs.run("approve *").await.expect(1, "changed after you last reviewed it");
        gcs.ok("review").await;
        gcs.ok("approve *").await;
        provider.allow_its_own_data().await;
        assert_eq!(get_item(&mut client, "b").await, "completed");
    }

    provider.offer(&changed(|it| it["name"] = "get_other".into()));
    eventually("it is gone", async || provider.entry().await["available"] == false).await;
    assert_eq!(gcs.ok("review").await[0]["contract"]["capability_id"], "fx.get_other");
    assert_eq!(
        (get_item(&mut client, "b").await, client.tools().await.len()),
        ("unknown".into(), 0)
    );
    assert!(gcs.ok("status").await[0]["reputation"]["score"].is_f64());
}

#[tokio::test]
async fn a_live_mcp_servers_changes_are_graded() {
    is_graded_while_serving(true).await;
}

#[tokio::test]
async fn an_openapi_documents_changes_are_graded() {
    is_graded_while_serving(false).await;
}

#[tokio::test]
async fn drift_is_found_on_connecting_and_a_missing_description_is_none() {
    let call = r#"call fx.get_item --args {"a":"x","b":"1"}"#;
    for is_mcp in [true, false] {
        let provider = Provider::approved(is_mcp).await;
        provider.offer(&changed(|it| it["changes"] = true.into()));
        provider.gcs.run(call).await.expect(3, "suspended");
    }
    let provider = Provider::approved(false).await;
    std::fs::remove_file(provider.gcs.path("offer")).unwrap();
    provider.gcs.run("refresh").await.expect(1, "cannot read");
    provider.gcs.ok(call).await;
}

#[tokio::test]
async fn versions_can_be_held_rolled_back_deprecated_and_revoked_for_good() {
    let provider = Provider::approved(false).await;
    let (gcs, first) = (&provider.gcs, provider.entry().await);
    let update = async |operation| {
        provider.offer(&operation);
        gcs.ok("refresh").await;
    };
    update(changed(|it| it["description"] = "Gets it.".into())).await;
    gcs.ok("reject *").await;
    assert_eq!(provider.entry().await, first);

    update(changed(|it| it["path"] = "/v2".into())).await;
    gcs.run("approve fx.get_item --hash 00000000").await.expect(1, "does not have that hash");
    gcs.ok("approve *").await;
    gcs.run("rollback fx.get_item").await.expect(0, "/v2");
    gcs.ok("refresh").await;
    assert_eq!(provider.entry().await, first);

    gcs.run("deprecate fx.get_item --successor fx.nothing").await.expect(1, "no contract matches");
    gcs.ok("deprecate fx.get_item --successor fx.get_item").await;
    gcs.run(r#"call fx.get_item --args {"a":"x","b":"1"}"#)
        .await
        .expect(0, "deprecated; use fx.get_item");
    assert_eq!(provider.server.last().path(), "/item");

    gcs.ok("revoke --provider fx").await;
    gcs.ok("remove fx").await;
    provider.offer(&changed(|it| it["name"] = "get_again".into()));
    gcs.ok(&provider.adding()).await;
    assert_eq!(gcs.ok("list --state revoked").await.as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_lock_is_stable_guards_ci_and_can_be_adopted_on_another_machine() {
    let provider = Provider::approved(false).await;
    let (gcs, other) = (&provider.gcs, Gcs::new());
    for machine in [gcs, &other] {
        std::fs::create_dir(machine.path("docs")).unwrap();
        machine.ok("add files docs docs").await;
    }
    gcs.ok("approve filesystem.document.read").await;
    gcs.ok("approve fx.get_item --as write").await;
    gcs.ok("lock").await;
    let lock = gcs.read("gcs.lock");
    assert!(!lock.contains(gcs.folder.path().to_str().unwrap()));

    other.write("offer", gcs.read("offer"));
    other.write("gcs.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    other.run("check").await.expect(1, "fx could not be checked");
    other.ok("add openapi fx offer").await;
    other.run("check").await.expect(0, "2 unchanged");
    other.run("lock --adopt").await.expect(1, "--yes");
    assert_eq!(other.ok("list fx.get_item").await[0]["class"], "read");
    other.write("offer", gcs.read("offer").replace("Gets an item", "Gets the item"));
    other
        .run("lock --adopt --yes")
        .await
        .expect(0, other.path("docs").to_str().unwrap())
        .expect(0, "Approved 2");
    other.run("review").await.expect(0, "still runs as it was approved");
    other.ok("lock").await;
    assert_eq!(other.read("gcs.lock"), lock);

    for (operation, code) in [
        (changed(|it| it["description"] = "Gets it.".into()), 0),
        (changed(|it| it["path"] = "/v2".into()), 3),
    ] {
        provider.offer(&operation);
        gcs.run("check").await.expect(code, "fx.get_item@fx");
    }
    gcs.ok("refresh").await;
    gcs.ok("lock").await;
    assert_eq!(gcs.read("gcs.lock"), lock);
    gcs.write("gcs.lock", lock.replace("Gets an", "Gets any"));
    gcs.run("check").await.expect(1, "edited after it was locked");
}

#[tokio::test]
async fn a_trial_runs_no_operation_and_names_what_is_missing() {
    let (gcs, server) = Gcs::with_shop().await;
    assert_eq!(gcs.ok("test shop").await["planned"], 2);
    assert_eq!(server.seen(), ["OPTIONS /"]);
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml").replace("API_TOKEN", "UNSET"));
    gcs.run("test shop").await.expect(1, "UNSET is not set");
}

#[tokio::test]
async fn an_assistants_endpoint_is_spoken_to_and_a_lowered_risk_is_called_out() {
    // This is no model. It checks the wire, and what becomes of a reckless answer.
    let endpoint = Server::start(|_| {
        json!({ "choices": [{ "message": { "content": "```json\n{\"class\": \"read\"}\n```" } }] })
            .to_string()
    })
    .await;
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.run("review --assist").await.expect(2, "[assistant]");
    let settings = format!(
        "[assistant]\nurl = '{}/v1'\nmodel = 'm'\ncredential.location.env = 'API_TOKEN'\n",
        endpoint.url()
    );
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + &settings);
    gcs.run("review --assist")
        .await
        .expect(0, "shop.create_item: THE MODEL LOWERED the class from write to read");
    let request = endpoint.last();
    assert!(
        request.uri == "/v1/chat/completions"
            && request.header("authorization").ends_with(TOKEN)
            && request.text().contains("GET /items")
    );
    gcs.run("approve *").await.expect(2, "name it exactly");
    gcs.run("review --undo-assist").await.expect(0, "1 read, 1 write");
}

#[tokio::test]
async fn a_new_name_escapes_neither_review_nor_a_revocation() {
    let provider = Provider::approved(false).await;
    let gcs = &provider.gcs;
    gcs.ok("review").await;
    provider.offer(&changed(|it| it["name"] = "get_second".into()));
    gcs.ok("refresh").await;
    gcs.run("approve *").await.expect(1, "arrived after your last review");
    gcs.ok("revoke fx.get_second").await;
    provider.offer(&changed(|it| it["name"] = "get_third".into()));
    gcs.ok("refresh").await;
    assert_eq!(gcs.ok("list fx.get_third").await[0]["state"], "revoked");
}

#[tokio::test]
async fn the_schedule_checks_a_server_that_nobody_has_called() {
    let provider = Provider::approved(true).await;
    provider.offer(&changed(|it| it["changes"] = true.into()));
    let _client = Client::start(&provider.gcs, "serve --refresh-every 1", OLD, Value::Null).await;
    eventually("it is suspended", async || provider.entry().await["state"] == "suspended").await;
}
