//! OAuth, against oidc-provider.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::credentials::with_api;
use crate::fixtures::*;
use crate::mcp::client::{Client, status};
use crate::mcp::http::{listening, post};
use crate::outside::*;

async fn with_server() -> (Gcs, String, tokio::process::Child) {
    let (gcs, port) = (Gcs::new(), free_port());
    let server =
        start(&gcs, &["node", &installed("node/authorization_server.mjs"), &port, TOKEN], &port)
            .await;
    let origin = format!("http://127.0.0.1:{port}");
    with_api(&gcs, &format!("{origin}/api")).await;
    (gcs, origin, server)
}

async fn log_in(gcs: &Gcs, options: &str) {
    let mut login = gcs
        .command(format!("login api --secret-store file {options}").trim())
        .stderr(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (mut lines, mut said) =
        (BufReader::new(login.stderr.take().unwrap()).lines(), String::new());
    while let Some(line) = lines.next_line().await.unwrap() {
        if let Some(url) = line.strip_prefix("Sign in at ") {
            succeed(gcs, &["node", &installed("node/browse.mjs"), url]).await;
        }
        said += &line;
    }
    assert!(login.wait().await.unwrap().success(), "{said}\n{}", gcs.read("server.log"));
}

async fn fetch(gcs: &Gcs, url: &str, options: &str) -> Value {
    let script = format!("console.log(await (await fetch('{url}', {{ {options} }})).text())");
    succeed(gcs, &["node", "--input-type=module", "-e", &script]).await.parse().unwrap()
}

#[tokio::test]
#[ignore = "needs oidc-provider"]
async fn a_sign_in_is_renewed_once_stepped_up_and_revoked() {
    let (gcs, origin, _server) = with_server().await;
    let counts = async || fetch(&gcs, &format!("{origin}/counts"), "").await;
    let mut client = Client::plain(&gcs).await;
    log_in(&gcs, "").await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;

    // Forty calls in one process and ten in others, on a token that has lapsed.
    let others: Vec<_> = (0..10)
        .map(|_| gcs.command("call api.me").stdout(Stdio::null()).spawn().unwrap())
        .collect();
    let mut sent = Vec::new();
    for _ in 0..40 {
        sent.push(client.send("tools/call", json!({ "name": "api_me", "arguments": {} })).await);
    }
    for id in sent {
        assert_eq!(status(&client.response(id).await), "completed");
    }
    for mut other in others {
        assert!(other.wait().await.unwrap().success());
    }
    assert_eq!(counts().await["refreshes"], 1);

    fetch(&gcs, &format!("{origin}/forget"), "").await;
    gcs.run("call api.me")
        .await
        .expect(0, "dana")
        .expect(0, gcs_capability::policy::REDACTION_MARKER);
    fetch(&gcs, &format!("{origin}/forget"), "").await;
    gcs.run("call api.change --yes").await.expect(1, "401");
    assert_eq!(counts().await, json!({ "refreshes": 3, "writes": 1 }));

    gcs.run("call api.change --yes").await.expect(1, "further scope");
    let before = fetch(&gcs, &format!("{origin}/live"), "").await;
    log_in(&gcs, "").await;
    gcs.ok("call api.change --yes").await;
    assert_eq!(gcs.run("credentials revoke api").await.expect(0, "Revoked").stderr, "");
    assert_eq!(fetch(&gcs, &format!("{origin}/live"), "").await, before);
    assert!(client.text("api_me").await.contains("gcs login api"));
}

#[tokio::test]
#[ignore = "needs oidc-provider"]
async fn a_device_and_a_client_sign_in() {
    let (gcs, _, _server) = with_server().await;
    log_in(&gcs, "--device").await;
    gcs.run("call api.me").await.expect(0, "dana");
    gcs.run("login api --secret-store file --client-credentials --client-id robot --client-secret-env USER").await.expect(1, "invalid_client");
    log_in(&gcs, "--client-credentials --client-id robot --client-secret-env API_TOKEN").await;
    gcs.run("call api.me").await.expect(0, "robot");
    gcs.assert_no_token_is_stored();
}

#[tokio::test]
#[ignore = "needs oidc-provider"]
async fn the_server_takes_a_jwt_for_its_own_audience_and_never_passes_it_on() {
    let (gcs, origin, _server) = with_server().await;
    let upstream = echoing_server().await;
    gcs.ok(&format!("--tenant acme add openapi shop api.json --base-url {}", upstream.url())).await;
    gcs.ok("--tenant acme approve *").await;
    let identity = format!(
        "[identity]\nissuer = '{origin}'\naudience = 'https://gcs.example/mcp'\ntenant_claim = 'org.id'\nroles_claim = 'org.roles'\n"
    );
    gcs.write("home/gcs.toml", gcs.read("home/gcs.toml") + &identity);
    let (_serving, url) = listening(&gcs, "").await;
    let token_for = async |resource: &str| {
        let request = format!(
            "method: 'POST', headers: {{ authorization: 'Basic ' + btoa('robot:' + encodeURIComponent('{TOKEN}')) }},
            body: new URLSearchParams({{ grant_type: 'client_credentials', resource: '{resource}' }})"
        );
        fetch(&gcs, &format!("{origin}/token"), &request).await["access_token"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let call = async |token: &str| {
        let headers = format!(
            "host: localhost\r\nauthorization: Bearer {token}\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: shop_me"
        );
        let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
        post(
            &url,
            &headers,
            "tools/call",
            json!({ "name": "shop_me", "arguments": {}, "_meta": meta }),
        )
        .await
    };
    let own = token_for("https://gcs.example/mcp").await;
    let answer = call(&own).await;
    assert!(
        ["completed", r#""user":"robot""#, r#""tenant":"acme""#, "clerk"]
            .iter()
            .all(|it| answer.contains(it)),
        "{answer}"
    );
    assert_eq!(upstream.last().header("authorization"), "");
    let other = token_for("https://other.example/mcp").await;
    let [head, claims, _] = own.split('.').collect::<Vec<_>>()[..] else { panic!() };
    for wrong in [
        other.clone(),
        format!("{head}.{claims}.{}", other.rsplit('.').next().unwrap()),
        format!("eyJhbGciOiJub25lIn0.{claims}."),
    ] {
        let answer = call(&wrong).await;
        assert!(
            answer.contains(" 401 ")
                && answer.contains("https://gcs.example/.well-known/oauth-protected-resource/mcp"),
            "{answer}"
        );
    }
    let published =
        fetch(&gcs, &url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp"), "").await;
    assert_eq!(published["authorization_servers"], json!([origin]));
}
