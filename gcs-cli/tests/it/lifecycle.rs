//! Changing connectors and removing users, without losing the rest.

use gcs_testing::mcp_fixture;
use serde_json::{Value, json};

use crate::fixtures::*;
use crate::mcp::client::{Client, status};
use crate::mcp::eventually;
use crate::mcp::http::token;

#[tokio::test]
async fn a_disabled_connector_runs_nothing_even_in_a_live_server_and_keeps_its_approvals() {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.ok("grant shop.create_item").await;
    let mut client = Client::plain(&gcs).await;

    gcs.ok("disable shop").await;
    eventually("its tools are gone", async || client.names().await.is_empty()).await;
    assert_ne!(status(&client.call("shop_list_items", json!({})).await), "completed");
    gcs.run("call shop.list_items").await.expect(1, "disabled");
    gcs.run("status").await.expect(0, "Disabled: shop");
    assert_eq!(server.count(), 0);

    gcs.ok("enable shop").await;
    eventually("they are back", async || !client.names().await.is_empty()).await;
    assert_eq!(status(&client.call("shop_create_item", json!({})).await), "completed");
    let log = gcs.ok("audit list").await;
    let changes = log.as_array().unwrap().iter().filter_map(|record| record["change"].as_str());
    assert_eq!(Vec::from_iter(changes), ["disabled", "enabled"]);
    gcs.run("disable shpo").await.expect(1, "there is no connector shpo");
}

#[tokio::test]
async fn a_setting_changes_in_place_and_only_what_it_affects_needs_review() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.write(
        "home/gcs.toml",
        gcs.read("home/gcs.toml").replace("base_url", "# Where it is.\nbase_url"),
    );

    gcs.ok(r#"set shop methods=["GET"]"#).await;
    gcs.ok("call shop.list_items").await;
    gcs.ok("set shop --unset methods").await;
    gcs.ok("call shop.create_item --yes").await;

    let moved = echoing_server().await;
    gcs.ok(&format!("set shop base_url={} timeout_ms=7000", moved.url())).await;
    gcs.run("call shop.list_items").await.expect(3, "");
    gcs.ok("approve *").await;
    gcs.ok("call shop.list_items").await;
    assert_eq!(moved.last().path(), "/items");

    let settings = gcs.read("home/gcs.toml");
    assert!(settings.contains("# Where it is.\nbase_url"), "{settings}");
    for (change, code, words) in [
        ("timeout=5", 1, "timeout_ms"),
        ("timeout_ms=soon", 1, "timeout_ms"),
        ("timeout_ms=0", 1, "at least 1"),
        ("source=missing.json", 1, "nothing was changed"),
        ("kind=mcp", 1, "keeps its kind"),
        (&format!("headers.x-api-key={TOKEN}"), 2, "looks like a secret"),
    ] {
        gcs.run(&format!("set shop {change}")).await.expect(code, words);
        assert_eq!(gcs.read("home/gcs.toml"), settings);
        gcs.ok("call shop.list_items").await;
    }
}

#[tokio::test]
async fn removing_a_user_ends_all_that_is_theirs_and_nothing_of_anothers() {
    let gcs = Gcs::new();
    let server = echoing_server().await;
    crate::credentials::with_api(&gcs, &server.url()).await;
    for user in ["ada", "bo"] {
        token(&gcs, user).await;
        gcs.feed(
            &format!("credentials set api --secret-store file --user {user}"),
            &format!("token-of-{user}"),
        )
        .await;
        gcs.ok(&format!("grant api.me --user {user}")).await;
        assert_eq!(
            gcs.command("call api.change").env("USER", user).output().await.unwrap().status.code(),
            Some(4)
        );
    }

    assert_eq!(
        gcs.ok("user remove ada").await,
        json!({ "tokens": 1, "mandates": 1, "credentials": 1, "calls": 1, "unfinished": [] })
    );
    for list in ["token list", "mandate list", "credentials list", "approvals list"] {
        let left = gcs.ok(list).await.to_string();
        assert!(left.contains(r#""bo""#) && !left.contains(r#""ada""#), "{list}: {left}");
    }
    assert_eq!(std::fs::read_dir(gcs.path("home/secrets")).unwrap().count(), 1);
    assert_eq!(gcs.ok("audit list -n 1").await[0]["record_type"], "user_removal");
    gcs.ok("audit verify").await;
    gcs.run("user remove Ada").await.expect(1, "nobody here is named");
}

#[tokio::test]
async fn undoing_an_import_gives_back_the_entries_that_the_client_no_longer_has() {
    let (gcs, _server) = Gcs::with_shop().await;
    let entries = json!({ "mcpServers": {
        "My Lab": { "command": mcp_fixture(), "args": ["modern"], "env": { "API_KEY": TOKEN }, "note": "mine" },
        "plain": { "command": mcp_fixture() },
    } });
    gcs.write("mcp.json", entries.to_string());
    gcs.ok("import mcp.json --yes --no-sandbox --secret-store file").await;
    gcs.assert_no_token_is_stored();
    gcs.write(
        "mcp.json",
        r#"{ "mcpServers": { "gcs": { "command": "gcs", "args": ["serve"] } } }"#,
    );

    let undone = gcs.ok("import mcp.json --undo").await;
    assert_eq!(undone["removed"], json!(["my_lab", "plain"]));
    assert_eq!(gcs.read(undone["entries"].as_str().unwrap()).parse::<Value>().unwrap(), entries);
    assert_eq!(std::fs::read_dir(gcs.path("home/secrets")).unwrap().count(), 0);
    assert_eq!(gcs.ok("list").await.as_array().unwrap().len(), 2);
    gcs.run("import mcp.json --undo").await.expect(1, "no connector was imported");
}

#[cfg(unix)]
#[tokio::test]
async fn a_connectors_log_has_its_output_and_events_without_secrets_and_stays_small() {
    let gcs = Gcs::new();
    gcs.write(
        "server.sh",
        format!("printf 'starting with %s\\033[2J\\n' \"$KEY\" >&2; exec {} modern", mcp_fixture()),
    );
    gcs.ok(&format!(
        "add mcp lab --no-sandbox --secret-env KEY=API_TOKEN -- sh {}",
        gcs.path("server.sh").display()
    ))
    .await;
    gcs.ok("approve *").await;
    gcs.run("call lab.save_and_crash --yes").await.expect(1, "");

    let shown = gcs.run("logs lab").await;
    shown
        .expect(0, "lab | starting with ")
        .expect(0, "lab: connected")
        .expect(0, "lab.save_and_crash failed");
    assert!(!shown.stdout.contains('\u{1b}'));
    gcs.assert_no_token_is_stored();

    gcs.ok("call lab.get_noisy").await;
    gcs.run("logs").await.expect(0, "bytes of error output are left out");
    assert!(gcs.path("home/logs/default/lab.jsonl").metadata().unwrap().len() < 400_000);
    gcs.run("logs lba").await.expect(1, "there is no connector lba");
}

#[tokio::test]
async fn a_setting_that_stops_contracts_says_so() {
    let gcs = Gcs::new();
    for folder in ["first", "second"] {
        std::fs::create_dir(gcs.path(folder)).unwrap();
    }
    gcs.ok("add files docs first").await;
    gcs.ok("approve *").await;

    gcs.run("set docs path=./second").await.expect(0, "3 changed (3 suspended)");
    gcs.run("call filesystem.document.list").await.expect(3, "");
}

#[cfg(unix)]
#[tokio::test]
async fn no_line_of_a_key_is_in_what_a_failing_server_printed() {
    let lines: Vec<_> =
        (10..40).map(|number| format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{number}")).collect();
    let mut gcs = Gcs::new();
    gcs.variables
        .push(("KEY", format!("-----BEGIN KEY-----\n{}\n-----END KEY-----", lines.join("\n"))));
    gcs.write("fail.sh", "{ printf '%s' \"$KEY\" | sed 's/$/\\\\n/' | tr -d '\\n'; echo; echo \"$KEY\"; echo last words; } >&2; exit 1");

    let added = gcs.run("add mcp loud --no-sandbox --secret-env KEY -- sh fail.sh").await;
    let logged = gcs.run("logs loud").await;
    for ran in [added.expect(1, "last words"), logged.expect(0, "last words")] {
        assert!(!format!("{ran:?}").contains("MIIEvQ"), "{ran:?}");
    }
}
