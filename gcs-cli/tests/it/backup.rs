//! Backing up a home that is in use, and restoring it.

use gcs_testing::Postgres;
use serde_json::json;

use crate::crashes::{busy_shop, load};
use crate::fixtures::*;
use crate::mcp::client::Client;
use crate::mcp::eventually;

/// Writes `home.tgz` while a server makes calls.
async fn back_up_under_load(gcs: &Gcs, server: &gcs_testing::Server) {
    let mut client =
        Client::start(gcs, "serve --session a", crate::mcp::client::OLD, json!(null)).await;
    let backing_up = async {
        eventually("calls run", async || server.count() > 20).await;
        gcs.ok("backup home.tgz").await;
    };
    load(&mut client, "a", backing_up).await;
    client.process.kill().await.unwrap();
}

#[tokio::test]
async fn a_backup_of_a_busy_home_works_on_another_machine() {
    let (gcs, server) = busy_shop().await;
    std::fs::create_dir(gcs.path("home/policy")).unwrap();
    gcs.write(
        "home/policy/rules.cedar",
        r#"@id("guests") forbid (principal in Role::"guest", action, resource);"#,
    );
    back_up_under_load(&gcs, &server).await;
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&gcs.path("home.tgz").metadata().unwrap()) & 0o77,
        0
    );
    gcs.run("backup home.tgz").await.expect(1, "must be a new file");

    let other = Gcs::new();
    other
        .run(&format!("restore {}", gcs.path("home.tgz").display()))
        .await
        .expect(0, "what was revoked after the backup");
    assert!(other.ok("audit verify").await["records"].as_u64() > Some(20));
    assert_eq!(other.ok("audit key").await, gcs.ok("audit key").await);
    other.ok("call shop.list_items").await;
    other.run("policy explain shop.list_items --role guest").await.expect(0, "guests");
}

#[tokio::test]
async fn restoring_revives_nothing_and_a_wrong_file_changes_nothing() {
    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    gcs.ok("backup home.tgz").await;
    gcs.ok("revoke shop.list_items").await;

    let (stranger, _server) = Gcs::with_shop().await;
    stranger.ok(&format!("backup {}", gcs.path("other.tgz").display())).await;
    let whole = std::fs::read(gcs.path("home.tgz")).unwrap();
    gcs.write("cut.tgz", &whole[..whole.len() - 4]);
    gcs.write("empty.tgz", "");

    let before = gcs.ok("audit verify").await;
    for (file, words) in [
        ("other.tgz", "another home"),
        ("cut.tgz", "no whole backup"),
        ("empty.tgz", "no whole backup"),
        ("shop.json", "no whole backup"),
    ] {
        gcs.run(&format!("restore {file}")).await.expect(1, words);
    }
    let mut client = Client::plain(&gcs).await;
    gcs.run("restore home.tgz").await.expect(1, "another process");
    client.process.kill().await.unwrap();
    assert_eq!(gcs.ok("audit verify").await, before);

    let restored = gcs.ok("restore home.tgz").await;
    assert!(gcs.path(restored["displaced"].as_str().unwrap()).join("store.db").exists());
    gcs.run("call shop.list_items").await.expect(3, "");
    gcs.ok("audit verify").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn a_backup_has_the_store_from_postgres_and_fills_an_emptied_database() {
    let (gcs, server) = busy_shop().await;
    let postgres = Postgres::start();
    let pooler = postgres.behind_pooler();
    gcs.ok(&format!("store copy {}", pooler.url)).await;
    back_up_under_load(&gcs, &server).await;

    postgres.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    let other = Gcs::new();
    assert_eq!(
        other.ok(&format!("restore {}", gcs.path("home.tgz").display())).await["kept_database"],
        false
    );
    assert!(other.ok("audit verify").await["records"].as_u64() > Some(20));
    other.ok("call shop.list_items").await;
}

#[tokio::test]
async fn a_restored_copy_uses_and_deletes_its_own_secrets() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    crate::credentials::with_api(&gcs, &server.url()).await;
    gcs.feed("credentials set api --secret-store file", "a-token").await;
    gcs.ok("backup home.tgz").await;
    let secrets = |gcs: &Gcs| std::fs::read_dir(gcs.path("home/secrets")).unwrap().count();
    let restored = async || {
        let copy = Gcs::new();
        copy.ok(&format!("restore {}", gcs.path("home.tgz").display())).await;
        copy
    };

    let drill = restored().await;
    drill.ok("remove api").await;
    assert_eq!([secrets(&drill), secrets(&gcs)], [0, 1]);

    std::fs::remove_dir_all(gcs.path("home")).unwrap();
    let moved = restored().await;
    moved.ok("call api.me").await;
    moved.ok("doctor").await;
    let listed = moved.run("credentials list").await;
    listed.expect(0, &moved.path("home/secrets").display().to_string());
}

#[tokio::test]
async fn a_backup_is_not_written_where_an_agent_could_read_it() {
    let gcs = Gcs::new();
    std::fs::create_dir_all(gcs.path("docs/old")).unwrap();
    gcs.ok("add files docs docs").await;

    gcs.run("backup docs/old/home.tgz").await.expect(1, "docs can read");
    assert!(!gcs.path("docs/old/home.tgz").exists());
}
