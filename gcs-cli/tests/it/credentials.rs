use gcs_testing::Server;
use serde_json::json;

use crate::fixtures::*;

/// With `api.me` and `api.change` approved, which take each user's own credential.
pub(crate) async fn with_api(gcs: &Gcs, base: &str) {
    let api = json!({ "openapi": "3.0.3", "paths": { "/me": { "get": { "operationId": "me" }, "post": { "operationId": "change" } } } });
    gcs.write("api.json", api.to_string());
    gcs.ok(&format!("add openapi api api.json --login --base-url {base}")).await;
    gcs.ok("approve *").await;
}

async fn token_of(gcs: &Gcs, server: &Server, user: &str) -> Option<String> {
    let succeeded =
        gcs.command("call api.me").env("USER", user).output().await.unwrap().status.success();
    succeeded.then(|| server.last().header("authorization").replace("Bearer ", ""))
}

#[tokio::test]
async fn each_user_has_their_own_until_it_is_revoked() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    with_api(&gcs, &server.url()).await;
    let refused = gcs.run("--json call api.change").await;
    assert_eq!(refused.expect(1, "gcs login api").json()["error"]["kind"], "authorization_needed");
    gcs.feed("credentials set api --secret-store file", &format!("{TOKEN}\n")).await;
    gcs.feed("credentials set api --secret-store file --user bob", "bobs-own-token").await;
    for (user, expected) in [("owner", Some(TOKEN)), ("bob", Some("bobs-own-token")), ("eve", None)]
    {
        assert_eq!(token_of(&gcs, &server, user).await.as_deref(), expected);
    }
    gcs.run("credentials").await.expect(0, "bob");
    gcs.run("call api.me").await.expect(0, "you_sent");
    gcs.assert_no_token_is_stored();
    #[cfg(unix)]
    for file in std::fs::read_dir(gcs.path("home/secrets")).unwrap() {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&file.unwrap().metadata().unwrap()) & 0o77,
            0
        );
    }
    gcs.ok("credentials revoke api --user bob").await;
    assert_eq!(token_of(&gcs, &server, "bob").await, None);
    gcs.ok("remove api").await;
    assert_eq!(std::fs::read_dir(gcs.path("home/secrets")).unwrap().count(), 0);
    gcs.run("audit list").await.expect(0, "token@api");
    gcs.ok("audit verify").await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_secret_may_stay_in_a_variable_a_file_or_a_command() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    with_api(&gcs, &server.url()).await;
    gcs.write("wide", b"\xff\xfew\0i\0d\0e\0\r\0\n\0");
    gcs.write("entry", "from-pass\nlogin: dana\n");
    for (place, expected) in [
        ("--from-env API_TOKEN", Some(TOKEN)),
        ("--from-file wide", Some("wide")),
        ("-- cat entry", Some("from-pass")),
        ("-- false", None),
    ] {
        gcs.ok(&format!("credentials set api --everyone {place}")).await;
        assert_eq!(token_of(&gcs, &server, "anybody").await.as_deref(), expected);
    }
    gcs.ok("credentials revoke api").await;
    assert!(gcs.path("wide").exists());
}

#[tokio::test]
async fn a_credential_stays_within_its_terms_tenant_and_address() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    with_api(&gcs, &format!("{}/v1", server.url())).await;
    for (terms, words) in [
        ("--only api.change", "this capability"),
        ("--workspace w", "workspace"),
        ("--scope other", "scope"),
        ("--expires-in 0", "expired"),
    ] {
        gcs.ok(&format!("credentials set api --from-env API_TOKEN {terms}")).await;
        gcs.run("call api.me").await.expect(1, words);
    }
    gcs.ok("credentials set api --from-env API_TOKEN").await;
    let own = gcs.read("home/gcs.toml");
    for (tenant, moved) in [
        ("default", own.replace("/v1", "/v10")),
        ("default", own.replace("127.0.0.1", "localhost")),
        ("default", own.replace("/v1", "/v1/../v2")),
        ("acme", own.replace("kind =", "tenant = 'acme'\nkind =")),
    ] {
        gcs.write("home/gcs.toml", moved);
        gcs.ok(&format!("--tenant {tenant} refresh")).await;
        gcs.ok(&format!("--tenant {tenant} approve *")).await;
        gcs.run(&format!("--tenant {tenant} call api.me")).await.expect(1, "needs authorization");
    }
    assert_eq!(server.seen(), [""; 0]);
}

#[tokio::test]
async fn neither_a_redirect_nor_a_failover_carries_a_token_elsewhere() {
    let (gcs, other) = (Gcs::new(), echoing_server().await);
    let elsewhere = other.url();
    let first = Server::start(move |it| {
        let status = if it.method == "GET" { 503 } else { 307 };
        (axum::http::StatusCode::from_u16(status).unwrap(), [("location", elsewhere.clone())])
    })
    .await;
    with_api(&gcs, &first.url()).await;
    gcs.ok("credentials set api --from-env API_TOKEN").await;
    gcs.ok(&format!(
        "add openapi spare api.json --provider api --bearer-env USER --base-url {}",
        other.url()
    ))
    .await;
    gcs.ok("approve *").await;
    gcs.write(
        "home/gcs.toml",
        gcs.read("home/gcs.toml")
            + "[groups.\"either.me\"]\nmembers = [{ route = 'api.me@api' }, { route = 'api.me@spare' }]\n",
    );
    gcs.ok("call either.me --yes").await;
    gcs.run("call api.change@api --yes").await.expect(1, "not followed");
    assert_eq!(
        (first.seen().len(), other.seen().len(), other.last().header("authorization")),
        (2, 1, "Bearer owner")
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs gnome-keyring"]
async fn the_keychain_keeps_a_secret_and_its_absence_is_explained() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    with_api(&gcs, &server.url()).await;
    let script = r#"set -e; export HOME=$PWD XDG_DATA_HOME=$PWD XDG_RUNTIME_DIR=$PWD
        echo secret | DBUS_SESSION_BUS_ADDRESS=unix:path=$PWD/none $GCS credentials set api 2>&1 | grep -- --secret-store
        printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
        trap "kill $!" EXIT
        until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames | grep -q secrets; do sleep 0.1; done
        count() { dbus-send --session --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets \
            org.freedesktop.Secret.Service.SearchItems dict:string:string:service,gcs | grep -c 'object path' || true; }
        echo "$1" | $GCS credentials set api; $GCS call api.me; test $(count) = 1
        $GCS credentials revoke api; test $(count) = 0"#;
    crate::outside::succeed(&gcs, &["dbus-run-session", "--", "sh", "-c", script, "sh", TOKEN])
        .await;
    assert_eq!(server.last().header("authorization"), format!("Bearer {TOKEN}"));
    assert!(!gcs.path("home/secrets").exists());
    gcs.assert_no_token_is_stored();
}
