//! `gcs mandate`, and `gcs serve --mandate`.

use std::time::Duration;

use gcs_testing::Server;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::{Client, OLD, status, text_of};

const CREATE: &str = "call shop.create_item --args";

async fn shop_with_job(calls: u32) -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;

    let job = format!(
        r#"
        purpose = "Restock"
        lasts = "1h"

        [[allow]]
        capability = "shop.create_item"
        arguments.name = {{ max_length = 3 }}
        calls = {calls}

        [[flow]]
        from = ["shop"]
        to = "{}"
        "#,
        server.url()
    );
    gcs.write("job.toml", job);
    (gcs, server)
}

#[tokio::test]
async fn a_mandate_from_a_file_is_spent_shown_audited_and_revoked() {
    let (gcs, server) = shop_with_job(2).await;
    let id = gcs.ok("mandate create job.toml").await["mandate_id"].as_str().unwrap().to_owned();

    gcs.run(&format!(r#"{CREATE} {{"name":"long"}}"#)).await.expect(4, "");
    gcs.run(&format!(r#"{CREATE} {{"name":"long"}} --mandate {id}"#))
        .await
        .expect(3, "name must be no longer than 3");
    gcs.ok(&format!(r#"{CREATE} {{"name":"tea"}}"#)).await;
    gcs.run("mandate list").await.expect(0, "1 of 2 calls");
    gcs.run(&format!("mandate show {id}")).await.expect(0, "\"Restock\"");

    let done = gcs.ok(&format!("audit list --mandate {id} --outcome completed")).await;
    assert_eq!(done.as_array().unwrap().len(), 1);
    assert_eq!(done[0]["mandate_ids"], json!([id]));

    gcs.ok(&format!("mandate revoke {id}")).await;
    gcs.run(&format!(r#"{CREATE} {{"name":"tea"}}"#)).await.expect(4, "");
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn a_mistake_in_a_file_is_named_and_nothing_is_signed() {
    let (gcs, _server) = shop_with_job(2).await;
    let job = gcs.read("job.toml");

    for (right, wrong, words) in [
        ("calls =", "call =", "line 8: unknown field `call`"),
        ("max_length", "max_len", "the bound on name: unknown field `max_len`"),
        ("calls = 2", "calls = 0", "admits nothing"),
        ("1h", "soon", "lasts: write a time"),
        ("shop.create_item", "shop.make_item", "no contract that matches shop.make_item"),
        ("arguments.name", "arguments.nmae", "shop.create_item has no argument nmae"),
        ("[\"shop\"]", "[\"shoq\"]", "from shoq, which is no connector"),
        ("to = \"http", "to = \"ftp", "a flow's destination"),
    ] {
        gcs.write("bad.toml", job.replace(right, wrong));
        let ran = gcs.run("mandate create bad.toml").await;
        assert!(ran.code != 0 && ran.stderr.contains(words), "{ran:?}");
    }
    assert_eq!(gcs.ok("mandate list").await, json!([]));
}

#[tokio::test]
async fn a_servers_fence_gives_no_consent_and_keeps_its_count_across_a_restart() {
    let (gcs, server) = shop_with_job(1).await;
    let start = async || {
        Client::start(&gcs, "serve --mandate job.toml --approval-wait 0", OLD, Value::Null).await
    };
    let tea = json!({ "name": "tea" });

    let mut client = start().await;
    assert_eq!(client.names().await, ["shop_create_item"]);
    assert_eq!(status(&client.call("shop_list_items", json!({})).await), "denied");
    assert_eq!(status(&client.call("shop_create_item", tea.clone()).await), "approval_pending");

    gcs.ok("grant *").await;
    assert_eq!(status(&client.call("shop_create_item", tea.clone()).await), "completed");
    let again = start().await.call("shop_create_item", tea).await;
    assert!(text_of(&again).contains("used up"), "{again}");
    assert_eq!(server.count(), 1);
}

#[tokio::test]
async fn sixty_four_racing_calls_of_two_processes_spend_a_count_exactly_across_a_kill() {
    const COUNT: usize = 40;
    let (gcs, server) = shop_with_job(COUNT as u32).await;
    let id = gcs.ok("mandate create job.toml").await["mandate_id"].as_str().unwrap().to_owned();

    let start = async || Client::start(&gcs, "serve --approval-wait 0", OLD, Value::Null).await;
    let send_32 = async |client: &mut Client, prefix: char| {
        let mut ids = Vec::new();
        for number in 0..32 {
            let call = json!({ "name": "shop_create_item", "arguments": { "name": format!("{prefix}{number}") } });
            ids.push(client.send("tools/call", call).await);
        }
        ids
    };

    let (mut doomed, mut survivor) = (start().await, start().await);
    let (_, surviving) = tokio::join!(send_32(&mut doomed, 'a'), send_32(&mut survivor, 'b'));
    while !server.received().iter().any(|request| request.text().contains("\"a")) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    doomed.process.kill().await.unwrap();

    let mut restarted = start().await;
    let repeated = send_32(&mut restarted, 'c').await;
    for (client, ids) in [(&mut survivor, surviving), (&mut restarted, repeated)] {
        for id in ids {
            let response = client.response(id).await;
            assert!(["completed", "approval_pending"].contains(&status(&response)), "{response}");
        }
    }

    // A call that was killed between its intent and its request has spent one, and sent nothing.
    let records = gcs.ok(&format!("audit list -n 9999 --mandate {id}")).await;
    let intents =
        records.as_array().unwrap().iter().filter(|record| record["record_type"] == "intent");
    assert_eq!(intents.count(), COUNT);
    assert_eq!(gcs.ok(&format!("mandate show {id}")).await["spent"]["calls"], json!([COUNT]));
    assert!(server.count() <= COUNT);
}

#[tokio::test]
async fn no_mandate_answers_for_an_administrators_ask_rule() {
    let (gcs, _server) = shop_with_job(2).await;
    gcs.ok("mandate create job.toml").await;
    std::fs::create_dir(gcs.path("home/policy")).unwrap();
    gcs.write(
        "home/policy/ask.cedar",
        r#"@ask forbid (principal, action == Action::"call", resource);"#,
    );

    let id = gcs.run(&format!(r#"--json {CREATE} {{"name":"tea"}}"#)).await.expect(4, "").json()["approval_id"].take();
    gcs.run(&format!("approvals allow {} --always", id.as_str().unwrap()))
        .await
        .expect(0, "It runs only once");
}

#[tokio::test]
async fn a_provider_can_be_trusted_with_data_when_it_is_added_but_an_open_one_never() {
    let (gcs, server) = Gcs::with_shop_at(Server::start(|_| "tea").await).await;
    let add = |name: &str, whose: &str| {
        format!("add openapi {name} shop.json --base-url {} --may-receive {whose}", server.url())
    };
    gcs.run(&add("typo", "shoq")).await.expect(1, "shoq");
    gcs.ok(&add("partner", "shop")).await;
    gcs.ok("approve *").await;

    gcs.ok("call shop.list_items --session s").await;
    gcs.ok("call partner.list_items --session s").await;
    gcs.run("call partner.create_item --session s").await.expect(4, "");

    gcs.ok(&format!("add mcp open --no-sandbox -- {}", gcs_testing::mcp_fixture())).await;
    let refused = gcs.run("approve *@open --may-receive all").await;
    assert!(refused.code != 0 && refused.stderr.contains("can reach any address"), "{refused:?}");
    assert_eq!(gcs.ok("mandate list").await.as_array().unwrap().len(), 1);
}
