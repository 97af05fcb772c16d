//! A server that several people share.

use gcs_testing::Postgres;
use serde_json::json;

use crate::fixtures::*;
use crate::mcp::http::{listening, token};
use crate::outside::{installed, succeed};

#[tokio::test]
#[ignore = "needs Chromium, oidc-provider, PostgreSQL and PgBouncer"]
async fn in_a_browser_a_second_person_allows_a_call_that_a_third_cannot_see() {
    let gcs = Gcs::new();
    let postgres = Postgres::start();
    let pooler = postgres.behind_pooler();

    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/team.md");
    succeed(&gcs, &["node", &installed("node/team.mjs"), manual, &pooler.url]).await;

    let stored = postgres.sql("SELECT encode(value, 'escape') FROM gcs_records UNION ALL SELECT encode(value, 'escape') FROM gcs_log");
    let secrets = gcs.read("secrets.txt");
    assert!(secrets.lines().count() >= 4 && stored.contains("bo@example.com"));
    assert!(secrets.lines().chain([TOKEN]).all(|secret| !stored.contains(secret)));
}

#[tokio::test]
async fn settings_that_would_leave_a_team_open_are_refused() {
    let (gcs, _server) = Gcs::with_shop().await;
    let identity =
        "[identity]\nissuer = 'http://127.0.0.1:9'\naudience = 'gcs'\nroles_claim = 'groups'\n";
    let team = |url: &str, key: &str| {
        format!(
            "[team]\nurl = '{url}'\nclient_id = 'gcs'\nadmin_role = 'admins'\nkey = {{ {key} }}\n"
        )
    };
    gcs.write("home/team.key", "k".repeat(32));
    let sound = team("https://gcs.example", "file = 'team.key'");

    for (settings, line, code, words) in [
        (sound.clone(), "list", 1, "needs [identity]"),
        (
            identity.to_owned() + &team("http://gcs.example", "file = 'team.key'"),
            "list",
            1,
            "team.url must be like https://",
        ),
        (
            identity.to_owned() + &team("https://gcs.example", "env = 'USER'"),
            "serve --http 0",
            1,
            "at least 32 random characters",
        ),
        (identity.to_owned() + &sound, "serve --http 0 --no-auth", 2, "cannot do without tokens"),
    ] {
        gcs.write("home/gcs.toml", settings);
        gcs.run(line).await.expect(code, words);
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn the_server_ends_tls_itself_and_takes_up_a_renewed_certificate() {
    let gcs = Gcs::new();
    let issue = |name: &str| {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        gcs.write(name, issued.cert.pem());
        gcs.write("chain.pem", issued.cert.pem());
        gcs.write("key.pem", issued.signing_key.serialize_pem());
    };
    issue("old.pem");
    let bearer = token(&gcs, "ada").await;
    let (_server, url) = listening(&gcs, "--tls-cert chain.pem --tls-key key.pem").await;

    let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } } });
    let headers = json!({ "authorization": format!("Bearer {bearer}"), "content-type": "application/json", "accept": "application/json, text/event-stream" });
    let status_trusting = async |name: &str| {
        let script = format!(
            "require('https').request('{url}', {{ method: 'POST', headers: {headers}, ca: require('fs').readFileSync('{name}') }})
                .on('response', (answer) => (console.log(String(answer.statusCode)), process.exit()))
                .on('error', () => console.log('refused')).end(JSON.stringify({hello}))"
        );
        succeed(&gcs, &["node", "-e", &script]).await
    };
    assert_eq!(status_trusting("old.pem").await, "200\n");

    issue("new.pem");
    crate::mcp::eventually("the new certificate is shown", async || {
        status_trusting("new.pem").await == "200\n"
    })
    .await;
    assert_eq!(status_trusting("old.pem").await, "refused\n");
    gcs.run("serve --http 0 --tls-cert old.pem --tls-key key.pem").await.expect(1, "key.pem");
}
