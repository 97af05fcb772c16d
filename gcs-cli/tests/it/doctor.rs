//! `gcs doctor`, on set-ups that are each broken in one way.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::http::StatusCode;
use gcs_capability::audit::ConnectorChange;
use gcs_capability::{Clock, Home, Reviewer, SystemClock};
use gcs_testing::Server;
use serde_json::Value;

use crate::fixtures::*;
use crate::outside::free_port;

async fn sound() -> (Gcs, Server) {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    (gcs, server)
}

fn append(gcs: &Gcs, settings: &str) {
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + settings);
}

/// It must find this one `fault`, name its `cause`, and give a `remedy`.
async fn assert_finds(gcs: &Gcs, fault: &str, cause: &str, remedy: &str) {
    let report = gcs.run("--json doctor").await.expect(1, "").json();
    let checks = report["checks"].as_array().unwrap();
    let failed: Vec<_> = checks.iter().filter(|check| !check["fault"].is_null()).collect();

    let [only] = failed[..] else { panic!("{report:#}") };
    let has =
        |member: &str, words: &str| only[member].as_str().is_some_and(|text| text.contains(words));
    assert!(only["fault"] == fault && has("detail", cause) && has("remedy", remedy), "{only:#}");
}

#[tokio::test]
async fn a_sound_home_passes_and_no_operation_runs() {
    let (gcs, server) = sound().await;
    gcs.add_fixture("lab", "modern").await;

    let ran = gcs.run("doctor").await;
    for subject in [
        "home",
        "settings",
        "store",
        "policy",
        "sandbox",
        "clock",
        "connector shop",
        "connector lab",
    ] {
        ran.expect(0, &format!("ok    {subject}: "));
    }
    assert_eq!(server.seen(), ["OPTIONS /"]);
}

#[tokio::test]
async fn it_names_what_is_wrong_with_a_home() {
    let gcs = Gcs::new();
    assert_finds(&gcs, "no_home", "home cannot be used", "GCS_HOME").await;
    assert!(!gcs.path("home").exists());

    let (gcs, _server) = sound().await;
    let set_mode =
        |mode| fs::set_permissions(gcs.path("home"), fs::Permissions::from_mode(mode)).unwrap();
    set_mode(0o777);
    assert_finds(&gcs, "home_exposed", "other users can change", "chmod").await;
    set_mode(0o700);

    let settings = gcs.read("home/gcs.toml");
    append(&gcs, "[limits]\ncall_timout_ms = 5\n");
    assert_finds(&gcs, "settings", "call_timout_ms", "gcs.toml").await;
    gcs.write("home/gcs.toml", settings);

    fs::create_dir(gcs.path("home/policy")).unwrap();
    gcs.write("home/policy/rules.cedar", "\nforbid (principal, action, resource)");
    assert_finds(&gcs, "policy", "rules.cedar, line 2", "gcs policy check").await;

    fs::remove_file(gcs.path("home/node.key")).unwrap();
    assert_finds(&gcs, "key_lost", "node.key", "gcs restore").await;
}

#[tokio::test]
async fn it_names_what_is_wrong_with_a_store() {
    let (gcs, _server) = sound().await;
    let settings = gcs.read("home/gcs.toml");
    append(&gcs, &format!("[store]\nurl = 'postgres://gcs@127.0.0.1:{}/gcs'\n", free_port()));
    assert_finds(&gcs, "store_unusable", "refused", "see that the database runs").await;
    gcs.write("home/gcs.toml", settings);

    let store = rusqlite::Connection::open(gcs.path("home/store.db")).unwrap();
    store.execute("VACUUM INTO ?1", [gcs.path("older.db").to_str()]).unwrap();
    drop(store);
    gcs.ok("revoke shop.create_item").await;
    for journal in ["home/store.db-wal", "home/store.db-shm"] {
        let _ = fs::remove_file(gcs.path(journal));
    }
    fs::rename(gcs.path("older.db"), gcs.path("home/store.db")).unwrap();
    assert_finds(&gcs, "store_damaged", "older", "gcs store restore").await;
}

#[tokio::test]
async fn it_names_a_clock_that_disagrees_with_the_log_or_the_identity_provider() {
    struct AnHourAhead;
    impl Clock for AnHourAhead {
        fn now_ms(&self) -> u64 {
            SystemClock.now_ms() + 3_600_000
        }
    }

    let (gcs, _server) = sound().await;
    {
        let home = Home::open(gcs.path("home")).unwrap();
        let (_, admin) = home.builder().unwrap().clock(AnHourAhead).build().unwrap();
        admin
            .connectors()
            .log_change(
                &"shop".parse().unwrap(),
                ConnectorChange::Enabled,
                &Reviewer::admin("owner"),
            )
            .await
            .unwrap();
    }
    assert_finds(&gcs, "clock", "s in the future", "NTP").await;

    let (gcs, _server) = sound().await;
    let provider = Server::start(|_| ([("date", "Mon, 01 Jan 2024 00:00:00 GMT")], "{}")).await;
    append(&gcs, &format!("[identity]\nissuer = '{}'\naudience = 'gcs'\n", provider.url()));
    assert_finds(&gcs, "clock", "the identity provider's differ", "NTP").await;
}

#[tokio::test]
async fn it_names_what_is_wrong_with_a_connector() {
    let (mut gcs, _server) = Gcs::with_shop().await;
    assert_finds(&gcs, "unapproved", "none of its contracts is approved", "gcs review '*@shop'")
        .await;
    gcs.ok("approve *").await;

    let settings = gcs.read("home/gcs.toml");
    gcs.write("home/gcs.toml", settings.replace("API_TOKEN", "USER"));
    assert_finds(&gcs, "undiscovered", "have changed", "gcs refresh shop").await;
    gcs.write("home/gcs.toml", settings);

    fs::rename(gcs.path("shop.json"), gcs.path("moved.json")).unwrap();
    assert_finds(&gcs, "connector_settings", "shop.json", "gcs set shop").await;
    fs::rename(gcs.path("moved.json"), gcs.path("shop.json")).unwrap();

    gcs.variables.push(("API_TOKEN", String::new()));
    assert_finds(&gcs, "secret_missing", "API_TOKEN", "put the right secret there").await;
    gcs.variables.clear();

    gcs.ok(&format!("set shop base_url=http://127.0.0.1:{}", free_port())).await;
    gcs.ok("approve *").await;
    assert_finds(&gcs, "connector_unreachable", "refused", "gcs logs shop").await;
}

#[tokio::test]
async fn it_names_a_program_that_is_gone_or_fails() {
    let gcs = Gcs::new();
    gcs.write("server", format!("#!/bin/sh\nexec {} modern\n", gcs_testing::mcp_fixture()));
    fs::set_permissions(gcs.path("server"), fs::Permissions::from_mode(0o755)).unwrap();
    gcs.ok(&format!("add mcp lab --no-sandbox -- {}", gcs.path("server").display())).await;
    gcs.ok("approve *").await;

    gcs.write("server", "#!/bin/sh\necho 'No module named requests' >&2; exit 3\n");
    assert_finds(&gcs, "connector_unreachable", "No module named requests", "gcs logs lab").await;

    fs::remove_file(gcs.path("server")).unwrap();
    assert_finds(&gcs, "connector_settings", "server", "put back what is missing").await;
}

#[tokio::test]
async fn it_names_a_credential_that_was_never_given_or_is_lost() {
    let gcs = Gcs::new();
    let server = echoing_server().await;
    crate::credentials::with_api(&gcs, &server.url()).await;
    assert_finds(&gcs, "credential_refused", "api", "gcs login api").await;

    gcs.feed("credentials set api --secret-store file", TOKEN).await;
    assert_eq!(gcs.ok("doctor").await["ok"], Value::Bool(true));

    fs::remove_dir_all(gcs.path("home/secrets")).unwrap();
    gcs.run("doctor")
        .await
        .expect(1, "FAIL  credential of api for owner")
        .expect(1, "gcs credentials set api");
}

#[tokio::test]
async fn it_names_what_is_wrong_with_a_service() {
    let (gcs, _server) = sound().await;
    let settings = gcs.read("home/gcs.toml");
    let other = Server::start(|request| match request.method.as_str() {
        "GET" => (StatusCode::OK, r#"{"issuer": "https://login.example/v2"}"#),
        _ => (StatusCode::NOT_FOUND, ""),
    })
    .await;

    for (table, fault, cause, remedy) in [
        (
            "[identity]\nissuer = 'URL'\naudience = 'gcs'",
            "identity",
            "calls itself https://login.example/v2",
            "[identity]",
        ),
        ("[telemetry]\nendpoint = 'URL'", "telemetry", "HTTP 404", "4318"),
        (
            "[alerts.hook]\nkind = 'webhook'\nurl = 'URL'\nsecret = { env = 'USER' }",
            "secret_missing",
            "at least 24 random bytes",
            "the right secret",
        ),
    ] {
        gcs.write("home/gcs.toml", settings.clone() + &table.replace("URL", &other.url()));
        assert_finds(&gcs, fault, cause, remedy).await;
    }
}

#[tokio::test]
async fn it_names_a_store_that_is_gone_and_a_secret_in_the_settings_without_quoting_it() {
    let (gcs, _server) = sound().await;
    fs::remove_file(gcs.path("home/store.db")).unwrap();
    assert_finds(&gcs, "store_lost", "store.db is missing", "gcs restore").await;
    assert!(!gcs.path("home/store.db").exists());

    let (gcs, _server) = sound().await;
    append(
        &gcs,
        "[alerts.ops]\nkind = 'webhook'\nurl = 'http://127.0.0.1:9'\nsecret = 'whsec_pasted'\n",
    );
    assert_finds(&gcs, "settings", "{ env = ", "gcs.toml").await;
    assert!(!gcs.run("--json doctor").await.json().to_string().contains("whsec_pasted"));
}
