//! What must hold for somebody who sets nothing.

use gcs_testing::Server;
use serde_json::{Value, json};

use crate::fixtures::Gcs;
use crate::mcp::client::{Client, OLD, status};

const READ: &str = "filesystem_document_read";

async fn with_docs_and_shop() -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop().await;
    std::fs::create_dir(gcs.path("docs")).unwrap();
    gcs.write("docs/plan.txt", "The merger is in May.");
    gcs.ok("add files docs docs").await;
    gcs.ok("approve *").await;
    gcs.ok("grant --from docs --to model").await;
    (gcs, server)
}

/// As a person would copy it, while nothing runs.
fn back_up(gcs: &Gcs) {
    let store = rusqlite::Connection::open(gcs.path("home/store.db")).unwrap();
    store.execute("VACUUM INTO ?1", [gcs.path("backup.db").to_str()]).unwrap();
}

fn replace_store(gcs: &Gcs, bytes: &[u8]) {
    for journal in ["home/store.db-wal", "home/store.db-shm"] {
        drop(std::fs::remove_file(gcs.path(journal)));
    }
    gcs.write("home/store.db", bytes);
}

#[tokio::test]
async fn a_restart_keeps_the_labels_and_ends_what_was_allowed_for_the_session() {
    let (gcs, server) = with_docs_and_shop().await;
    let decision =
        format!("allow data from docs to {} (reads only), for this session", server.url());
    let for_this_session = json!({ "action": "accept", "content": { "decision": decision } });
    let mut first = Client::start(&gcs, "serve", OLD, for_this_session).await;
    first.call(READ, json!({ "path": "plan.txt" })).await;
    assert_eq!(status(&first.call("shop_list_items", json!({})).await), "completed");
    assert!(first.forms[0]["message"].as_str().unwrap().contains("`gcs session reset`"));
    drop(first);

    let mut second = Client::plain(&gcs).await;
    assert_eq!(status(&second.call("shop_list_items", json!({})).await), "approval_pending");
    assert_eq!(server.count(), 1);

    gcs.run("session reset").await.expect(0, "Cleared");
    assert_eq!(status(&second.call("shop_list_items", json!({})).await), "completed");
    assert_eq!(gcs.ok("grant list").await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_older_store_runs_nothing_until_it_is_restored_and_then_revives_nothing() {
    let (gcs, server) = with_docs_and_shop().await;
    let creating = r#"call shop.create_item --args {"name":"a"}"#;
    let id = gcs.run(&format!("--json {creating}")).await.json()["approval_id"].take();
    gcs.ok(&format!("approvals allow {}", id.as_str().unwrap())).await;
    gcs.ok("token create dana").await;
    let grant = gcs.ok("grant list").await[0]["grant_id"].take();
    back_up(&gcs);

    gcs.run(creating).await.expect(0, "");
    gcs.ok("token revoke dana").await;
    gcs.ok(&format!("grant revoke {}", grant.as_str().unwrap())).await;

    replace_store(&gcs, &std::fs::read(gcs.path("backup.db")).unwrap());
    for command in [creating, "call shop.list_items", "audit verify", "token list", "audit export"]
    {
        gcs.run(command).await.expect(1, "gcs store restore");
    }

    gcs.run("store restore").await.expect(0, "the token of dana");
    gcs.run(creating).await.expect(4, "waits");
    assert_eq!([gcs.ok("token list").await, gcs.ok("grant list").await], [json!([]), json!([])]);
    assert_eq!(server.count(), 1);
    gcs.run("call shop.list_items").await.expect(0, "");
    gcs.run("audit list").await.expect(0, "restored");
    gcs.run("audit verify").await.expect(0, "intact");
}

#[tokio::test]
async fn an_emptied_or_corrupt_store_is_damage_and_one_command_puts_a_backup_in_its_place() {
    let (gcs, _server) = with_docs_and_shop().await;
    back_up(&gcs);
    gcs.write("letter.txt", "This is not a store, although it is long enough to be taken for one.");

    let (other, _server) = with_docs_and_shop().await;
    for damaged in [&[][..], &[7; 8192]] {
        replace_store(&gcs, damaged);
        gcs.run("audit verify").await.expect(1, "store");
        gcs.run("store restore letter.txt").await.expect(1, "letter.txt");
        let foreign = format!("store restore {}", other.path("home/store.db").display());
        gcs.run(&foreign).await.expect(1, "another home's");

        gcs.run("store restore backup.db").await.expect(0, "is kept at");
        gcs.run("call shop.list_items").await.expect(0, "");
        gcs.run("audit verify").await.expect(0, "intact");
    }
}

#[tokio::test]
async fn approving_by_hash_covers_the_folder_that_review_showed() {
    let gcs = Gcs::new();
    for folder in ["one", "two"] {
        std::fs::create_dir(gcs.path(folder)).unwrap();
    }
    gcs.ok("add files docs one").await;
    let show = async || gcs.ok("show filesystem.document.read").await;
    let approving = |hash: &Value| {
        format!("approve filesystem.document.read --hash {}", hash.as_str().unwrap())
    };
    let first = show().await;

    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml").replace("/one", "/two"));
    gcs.ok("refresh").await;
    // Somebody else's look at the new folder does not make the old hash stand for it.
    let second = show().await;
    for hash in [&first["review_hash"], &first["contract"]["contract_hash"]] {
        gcs.run(&approving(hash)).await.expect(1, "review it again");
    }
    gcs.ok(&approving(&second["review_hash"])).await;
}

#[tokio::test]
async fn a_password_is_redacted_and_the_users_own_address_is_not() {
    let gcs = Gcs::new();
    let server = Server::start(|_| "From: dana@example.com, with correct-horse").await;
    let api = json!({
        "openapi": "3.0.3",
        "security": [{ "login": [] }],
        "components": { "securitySchemes": { "login": { "type": "http", "scheme": "basic" } } },
        "paths": { "/me": { "get": { "operationId": "getMe" } } },
    });
    gcs.write("api.json", api.to_string());
    gcs.ok(&format!(
        "add openapi mail api.json --credential-env LOGIN --base-url {}",
        server.url()
    ))
    .await;
    gcs.ok("approve *").await;

    let mut calling = gcs.command("call mail.get_me");
    let output = calling.env("LOGIN", "dana@example.com:correct-horse").output().await.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.trim(), "From: dana@example.com, with [GCS:REDACTED-SECRET]");
}

#[cfg(unix)]
#[tokio::test]
async fn a_secret_stays_off_the_command_line_unless_a_person_puts_it_there() {
    let gcs = Gcs::new();
    gcs.write("start.sh", format!("echo \"$1\" > argument; exec {}", gcs_testing::mcp_fixture()));
    for (name, option, expected) in
        [("a", "", "${API_TOKEN}"), ("b", " --secrets-in-arguments", crate::fixtures::TOKEN)]
    {
        let running = "--no-sandbox --secret-env API_TOKEN -- sh start.sh ${API_TOKEN}";
        gcs.ok(&format!("add mcp {name}{option} {running}")).await;
        assert_eq!(gcs.read("argument").trim(), expected);
    }
    gcs.run("review").await.expect(0, "IN ITS ARGUMENTS");
}

#[tokio::test]
async fn a_restore_forgets_neither_a_revocation_nor_where_private_data_went() {
    let (gcs, server) = with_docs_and_shop().await;
    back_up(&gcs);
    gcs.ok(r#"call filesystem.document.read --args {"path":"plan.txt"} --session s"#).await;
    gcs.ok("call shop.create_item --session s --yes").await;
    gcs.ok("revoke filesystem.document.list").await;

    gcs.run("store restore backup.db")
        .await
        .expect(0, &format!("{} may have been given", server.url()));
    gcs.run("call filesystem.document.list").await.expect(3, "after a restore");
    gcs.run("review").await.expect(0, "may have been revoked after the backup");

    gcs.run("call shop.list_items --model remote")
        .await
        .expect(4, "a model that is not on this device");
    gcs.ok(&format!("session reset --provider {}/", server.url())).await;
    gcs.run("call shop.list_items --model remote").await.expect(0, "");
}
