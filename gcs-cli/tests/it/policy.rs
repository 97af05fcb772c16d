use gcs_capability::{
    Builder, CallRequest, Caller, ModelLocation, NativeConnector, Pattern, Reviewer, Severity,
    ToolIntermediary, ToolProposal,
};
use gcs_testing::{Server, corpus};
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::*;
use crate::mcp::eventually;

/// What the cookbook assumes.
async fn world() -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop().await;
    let mut api: Value = serde_json::from_str(&gcs.read("shop.json")).unwrap();
    api["paths"]["/items"]["delete"] = json!({ "operationId": "deleteItem" });
    api["paths"]["/pay"] = json!({ "post": { "operationId": "createPayment", "parameters": [{ "name": "price", "in": "query" }] } });
    gcs.write("shop.json", api.to_string());
    for folder in ["notes", "home/policy"] {
        std::fs::create_dir(gcs.path(folder)).unwrap();
    }
    for line in [
        "add files notes notes",
        "refresh",
        "approve *",
        "call filesystem.document.list --session s",
    ] {
        gcs.ok(line).await;
    }
    (gcs, server)
}

#[tokio::test]
async fn every_recipe_of_the_cookbook_does_what_it_says() {
    let (gcs, _server) = world().await;
    let recipes: Vec<_> = include_str!("../../../docs/cookbook.md")
        .split("```cedar")
        .skip(1)
        .map(|it| it.split("```").next().unwrap())
        .collect();
    assert_eq!(recipes.len(), 12);
    for recipe in recipes {
        gcs.write("home/policy/recipe.cedar", recipe);
        gcs.ok("policy check").await;
        assert!(recipe.contains(" => "));
        for (call, expected) in
            recipe.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(" => "))
        {
            let answer = gcs.ok(&format!("policy explain {call}")).await;
            let dry_run = &answer["dry_run"];
            let also = [
                ("memorize", dry_run["may_memorize"] == true),
                ("train", dry_run["may_train"] == true),
                ("scrub", dry_run["rules"][1]["id"] == "scrub"),
            ];
            let said: Vec<_> = answer["decision"]
                .as_str()
                .into_iter()
                .chain(also.iter().filter(|it| it.1).map(|it| it.0))
                .collect();
            assert_eq!(said.join(", "), expected, "{call}: {answer}");
        }
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_line_and_the_last_good_rules_stay() {
    let (gcs, _server) = world().await;
    for (text, why) in [
        ("\n\nforbid (principal, action resource);", "a.cedar, line 3"),
        (
            "// one\npermit (principal, action, resource)\nwhen { resource.clas == 1 };",
            "line 2: resource has no attribute clas",
        ),
        ("permit (principal, action == Action::\"remember\", resource);", "not one of the actions"),
        ("forbid (principal, action, resource) when { context has flow };", "calls only"),
        (
            "forbid (principal, action, resource) when { action == Action::\"train\" };",
            "calls only",
        ),
        ("forbid (principal, action, resource == Connector::\"shop\");", "write `in`"),
        (
            "forbid (principal, action, resource) when { resource.class == \"writes\" };",
            "resource.class",
        ),
        (
            &format!("permit (principal, action, resource) when {{ {} }};", "(".repeat(9000)),
            "nested",
        ),
    ] {
        gcs.write("home/policy/a.cedar", text);
        gcs.run("policy check").await.expect(1, why);
        gcs.run("call shop.list_items").await.expect(3, "no earlier one");
    }
    let good = "\u{feff}\r\nforbid (principal, action, resource in Connector::\"shop\");\r\n";
    let mut client = Client::plain(&gcs).await;
    gcs.replace("home/policy/a.cedar", good);
    gcs.run("call shop.list_items").await.expect(3, "a.cedar:2");
    eventually("the server follows", async || {
        client.call("shop_list_items", json!({})).await.to_string().contains("a.cedar:2")
    })
    .await;
    gcs.replace("home/policy/a.cedar", "forbid");
    gcs.run("call shop.list_items").await.expect(3, "a.cedar:2").expect(3, "a.cedar, line 1");
    gcs.ok("call filesystem.document.list").await;
}

#[tokio::test]
async fn grants_and_sessions_are_given_listed_and_ended() {
    let (gcs, server) = world().await;
    let create = r#"call shop.create_item --args {"name":"a"}"#;
    let grant = gcs.ok(r#"grant shop.create_* --for 1h --args {"name":"a"}"#).await;
    gcs.ok(create).await;
    gcs.run(&create.replace(r#""a""#, r#""b""#)).await.expect(4, "");
    gcs.run(&format!("{create} --session s"))
        .await
        .expect(4, &format!("from notes to {}", server.url()));
    gcs.ok(&format!("grant --from notes --to {}/items", server.url())).await;
    gcs.ok(&format!("{create} --session s")).await;
    gcs.ok(&format!("grant revoke {}", grant["grant_id"].as_str().unwrap())).await;
    let waiting = gcs.run(&format!("--json {create}")).await.expect(4, "").json();
    gcs.ok(&format!("approvals allow {} --always", waiting["approval_id"].as_str().unwrap())).await;
    for _ in 0..2 {
        gcs.ok(create).await;
    }
    assert_eq!(gcs.ok("grant list").await.as_array().unwrap().len(), 2);
    gcs.run("session list").await.expect(0, "notes (local_only), shop (user_private)");
    gcs.ok("session reset s").await;
    gcs.run("audit list").await.expect(0, "session of owner").expect(0, "granted");

    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + "[budgets.few]\nmax_calls = 1\n");
    gcs.ok(create).await;
    gcs.run(create).await.expect(3, "the budget few is used up");
}

#[tokio::test]
async fn the_server_releases_local_data_only_with_consent_or_to_a_local_model() {
    let (gcs, _server) = world().await;
    let status = async |options: &str| {
        let mut client =
            Client::start(&gcs, &format!("serve --approval-wait 0{options}"), OLD, Value::Null)
                .await;
        client.call("filesystem_document_list", json!({})).await["_meta"]["gcs/status"].take()
    };
    assert_eq!(
        [status("").await, status(" --model local").await],
        ["approval_pending", "completed"]
    );
    gcs.ok("grant --from notes --to model").await;
    assert_eq!(status("").await, "completed");
}

#[tokio::test]
async fn the_export_has_every_type_and_relation_and_no_secret() {
    let (gcs, _server) = world().await;
    gcs.write(
        "shop.json",
        gcs.read("shop.json").replace(
            r#""operationId":"listItems""#,
            r#""operationId":"listItems","summary":"Lists.""#,
        ),
    );
    for line in ["refresh", "approve *", "call shop.list_items"] {
        gcs.ok(line).await;
    }
    let lines: Vec<Value> = gcs
        .run("export")
        .await
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let distinct = |field: &str| {
        lines.iter().filter_map(|it| it[field].as_str()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!((distinct("asset_type").len(), distinct("relation").len()), (10, 8));
    assert!(
        distinct("from")
            .union(&distinct("to"))
            .all(|id| distinct("id").contains(id) || id.starts_with("ToolAttestation:"))
    );
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn the_sanitizer_leaves_real_descriptions_alone() {
    fn gather(value: &Value, found: &mut std::collections::BTreeSet<String>) {
        for (key, member) in value.as_object().into_iter().flatten() {
            found.extend(
                member
                    .as_str()
                    .filter(|_| ["description", "summary"].contains(&&**key))
                    .map(Into::into),
            );
            gather(member, found);
        }
        value.as_array().into_iter().flatten().for_each(|item| gather(item, found));
    }
    let (gcs, mut texts) = (Gcs::new(), Default::default());
    for path in std::fs::read_to_string(corpus("expected.tsv"))
        .unwrap()
        .lines()
        .filter_map(|row| row.split('\t').next())
    {
        let (file, python) =
            (corpus(path).display().to_string(), crate::outside::installed("python/bin/python"));
        let text = match path.rsplit('.').next().unwrap() {
            "json" => std::fs::read_to_string(file).unwrap(),
            "yaml" => {
                crate::outside::succeed(
                    &gcs,
                    &[&python, &crate::outside::installed("clients/reorder.py"), &file],
                )
                .await
            }
            _ => continue,
        };
        gather(&serde_json::from_str(&text).unwrap(), &mut texts);
    }
    let (tools, admin) = Builder::new().build().unwrap();
    let echo = NativeConnector::new("echo").unwrap().read(
        "echo.text",
        "",
        async |it: serde_json::Map<_, _>| Ok::<_, String>(it),
    );
    admin.add_connector(echo).await.unwrap();
    admin
        .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
        .await
        .unwrap();
    let (mut changed, mut flagged) = (0, 0);
    for text in &texts {
        let request = CallRequest::new(
            Caller::new("agent").with_model(ModelLocation::Local),
            ToolProposal::new("echo.text", json!({ "a": text })),
        );
        let result = tools.call(request).await.result.unwrap();
        changed += usize::from(result.structured_fields["a"] != **text);
        flagged += usize::from(result.findings.iter().any(|it| it.severity > Severity::Info));
    }
    println!("of {} descriptions, {changed} are changed and {flagged} flagged", texts.len());
    assert!(texts.len() > 20_000 && changed * 1000 <= texts.len() && flagged * 200 < texts.len());
}

#[tokio::test]
async fn an_answer_covers_only_the_flows_that_were_shown_and_a_resumed_call_keeps_its_session() {
    let (gcs, server) = world().await;
    let allow = async |call: &str| {
        let waiting = gcs.run(&format!("--json {call}")).await.expect(4, "").json();
        let id = waiting["approval_id"].as_str().unwrap().to_owned();
        gcs.ok(&format!("approvals allow {id}")).await;
        id
    };
    allow("call shop.create_item --session clean").await;
    gcs.run("call shop.create_item --session s").await.expect(4, "from notes");
    let id = allow("call shop.list_items --session s").await;
    gcs.run(&format!("call --resume {id} --session other")).await.expect(3, "flow of private data");
    gcs.write("home/policy/a.cedar", "forbid (principal, action == Action::\"flow\", resource);");
    gcs.run(&format!("call --resume {id}")).await.expect(3, "a.cedar:1");
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn consent_to_a_flow_ends_when_its_source_becomes_another_folder() {
    let (gcs, _server) = world().await;
    let read = "call filesystem.document.list --model remote";
    gcs.ok("grant --from notes --to model").await;
    gcs.ok(read).await;
    std::fs::create_dir(gcs.path("diary")).unwrap();
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml").replace("/notes\"", "/diary\""));
    gcs.ok("refresh").await;
    gcs.ok("approve *@notes").await;
    gcs.run(read).await.expect(4, "");
}

#[tokio::test]
async fn a_rule_or_grant_that_would_do_less_than_it_seems_to_is_pointed_out() {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.run("grant --from shop --to connector:shop").await.expect(2, &server.url());
    gcs.run("grant shop.create_item")
        .await
        .expect(0, &format!("--from shop --to {}", server.url()));
    std::fs::create_dir_all(gcs.path("home/policy")).unwrap();
    gcs.write(
        "home/policy/a.cedar",
        r#"forbid (principal, action, resource == Capability::"shop_create_item");"#,
    );
    gcs.run("policy check").await.expect(0, "did you mean shop.create_item?");
}
