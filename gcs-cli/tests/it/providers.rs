//! Signing in where a provider departs from the standards, against servers that depart in the same ways.

use std::collections::HashMap;
use std::process::Stdio;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use gcs_testing::{Received, Server};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use url::Url;

use crate::credentials::with_api;
use crate::fixtures::Gcs;

type Form = HashMap<String, String>;

fn answer(value: Value) -> Response {
    let status = if value["error"].is_null() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    (status, [("content-type", "application/json")], value.to_string()).into_response()
}

/// An API that is its own authorization server, and does as the standards say unless `departure` answers.
async fn provider(departure: fn(&Received, &str, &Form) -> Option<Response>) -> Server {
    Server::start(move |request| {
        let origin = format!("http://{}", request.header("host"));
        let form = url::form_urlencoded::parse(&request.body).into_owned().collect();

        departure(request, &origin, &form).unwrap_or_else(|| match request.path() {
            "/.well-known/oauth-protected-resource" => {
                answer(json!({ "resource": origin, "authorization_servers": [origin], "scopes_supported": ["read", "write"] }))
            }
            "/.well-known/oauth-authorization-server" => answer(metadata(&origin, &origin)),
            "/token" => answer(json!({ "access_token": "first", "token_type": "Bearer", "refresh_token": "again", "expires_in": 3600 })),
            "/me" => "dana".into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        })
    })
    .await
}

fn metadata(issuer: &str, base: &str) -> Value {
    json!({ "issuer": issuer, "authorization_endpoint": format!("{base}/authorize"), "token_endpoint": format!("{base}/token") })
}

async fn with_api_of(server: &Server) -> Gcs {
    let gcs = Gcs::new();
    with_api(&gcs, &server.url()).await;
    gcs
}

/// Signs in as a browser would. Gives what the sign-in page was asked, and all that the command said.
async fn log_in(gcs: &Gcs, options: &str) -> (Form, String) {
    let mut command = gcs.command(
        format!("login api --secret-store file --no-browser --client-id own {options}").trim(),
    );
    let mut login = command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines();

    let (mut asked, mut said) = (Form::new(), String::new());
    while let Some(line) = lines.next_line().await.unwrap() {
        if let Some(page) = line.strip_prefix("Sign in at ") {
            asked = Url::parse(page).unwrap().query_pairs().into_owned().collect();
            let back = Url::parse(&asked["redirect_uri"]).unwrap();
            let mut socket =
                tokio::net::TcpStream::connect(("127.0.0.1", back.port().unwrap())).await.unwrap();
            let request =
                format!("GET {}?code=c&state={} HTTP/1.1\r\n\r\n", back.path(), asked["state"]);
            socket.write_all(request.as_bytes()).await.unwrap();
            socket.read_to_end(&mut Vec::new()).await.unwrap();
        }
        said += &line;
    }
    login.wait().await.unwrap();
    (asked, said)
}

#[tokio::test]
async fn a_client_keeps_the_redirect_address_and_parameters_that_it_was_registered_with() {
    let server = provider(|_, _, _| None).await;
    let gcs = with_api_of(&server).await;
    let port = crate::outside::free_port();

    let registered = format!("http://localhost:{port}");
    let (asked, _) =
        log_in(&gcs, &format!("--redirect-uri {registered} --parameter audience=api.example"))
            .await;
    assert_eq!([&asked["redirect_uri"], &asked["audience"]], [&registered, "api.example"]);
    gcs.run("call api.me").await.expect(0, "dana");

    let (_, said) = log_in(&gcs, "--redirect-uri https://example.com/back").await;
    assert!(said.contains("must begin with http://localhost"), "{said}");
}

#[tokio::test]
async fn a_server_that_refuses_the_resource_on_renewal_is_asked_without_it() {
    let server =
        provider(|request, _, form| match (request.path(), form.contains_key("refresh_token")) {
            ("/token", true) if form.contains_key("resource") => {
                Some(answer(json!({ "error": "invalid_target" })))
            }
            ("/token", true) => Some(answer(json!({ "access_token": "second" }))),
            ("/me", _) if request.header("authorization") == "Bearer first" => {
                Some(StatusCode::UNAUTHORIZED.into_response())
            }
            _ => None,
        })
        .await;
    let gcs = with_api_of(&server).await;

    assert_eq!(log_in(&gcs, "").await.0["resource"], server.url());
    gcs.run("call api.me").await.expect(0, "dana");
}

#[tokio::test]
async fn metadata_may_lie_behind_a_redirect_and_scopes_that_were_withheld_are_named() {
    let server = provider(|request, origin, _| match request.path() {
        "/.well-known/oauth-authorization-server" => {
            Some(Redirect::permanent("/auth/metadata").into_response())
        }
        "/auth/metadata" => Some(answer(metadata(origin, origin))),
        "/token" => Some(answer(json!({ "access_token": "first", "scope": "read" }))),
        _ => None,
    })
    .await;

    let (_, said) = log_in(&with_api_of(&server).await, "").await;
    assert!(said.contains("were not granted, so calls that need them will fail: write"), "{said}");
}

#[tokio::test]
async fn entras_issuer_for_any_tenant_is_taken_and_its_errors_are_explained() {
    let server = provider(|request, origin, _| match request.path() {
        "/common/v2.0/.well-known/openid-configuration" => {
            Some(answer(metadata(&format!("{origin}/{{tenantid}}/v2.0"), &format!("{origin}/common/oauth2/v2.0"))))
        }
        "/common/oauth2/v2.0/token" => {
            Some(answer(json!({ "error": "invalid_request", "error_description": "AADSTS50194: private words" })))
        }
        _ => None,
    })
    .await;

    let (_, said) =
        log_in(&with_api_of(&server).await, &format!("--issuer {}/common/v2.0", server.url()))
            .await;
    assert!(
        said.contains("AADSTS50194: the client is for one tenant") && !said.contains("private"),
        "{said}"
    );
}

#[tokio::test]
async fn naming_the_issuer_of_an_mcp_server_keeps_its_resource_and_scopes() {
    let server = provider(|request, _, _| {
        (request.path() == "/").then(|| StatusCode::UNAUTHORIZED.into_response())
    })
    .await;
    let gcs = Gcs::new();
    gcs.ok(&format!("add mcp api {} --login", server.url())).await;

    let (asked, _) = log_in(&gcs, &format!("--issuer {}", server.url())).await;
    assert_eq!([&asked["resource"], &asked["scope"]], [&server.url(), "read write"]);
}

#[tokio::test]
async fn github_enterprise_signs_in_at_its_own_address() {
    let server = provider(|request, _, _| match request.path() {
        "/login/oauth/access_token" => Some(answer(json!({ "access_token": "own", "scope": "" }))),
        _ => None,
    })
    .await;
    let gcs = Gcs::new();
    gcs.ok(&format!("add bridge api github --base-url {}/api/v3", server.url())).await;

    let (_, said) = log_in(&gcs, "").await;
    assert!(said.contains(&format!("Sign in at {}/login/oauth/authorize", server.url())), "{said}");
    // A GitHub App's token has permissions in place of scopes, and so lists none.
    assert!(!said.contains("will fail"), "{said}");
}

#[tokio::test]
async fn a_token_of_the_usual_service_is_not_sent_to_an_installation_elsewhere() {
    let (usual, elsewhere) = (provider(|_, _, _| None).await, provider(|_, _, _| None).await);
    let endpoints = format!(
        "endpoints = {{ authorization_endpoint = '{0}/authorize', token_endpoint = '{0}/token' }}",
        usual.url()
    );
    let manifest = format!(
        "id = 'shop'\ndescription = 'A shop.'\nauthority = 'connection'\nreplay = 'reads_only'\ndestinations = ['https://shop.example']\n\
         oauth = {{ {endpoints} }}\n[operations.'shop.me.read']\ndescription = 'Says who you are.'\nclass = 'read'\nrequest.path = '/me'\n"
    );
    let gcs = Gcs::new();
    gcs.write("shop.toml", manifest);
    gcs.ok(&format!("add bridge api shop.toml --base-url {}", elsewhere.url())).await;
    gcs.ok("approve *").await;

    // While the settings name that sign-in for this address, its token goes there.
    let plain = gcs.read("home/gcs.toml");
    let credential = format!(
        "credential = {{ location = 'broker', placement = 'declared', oauth = {{ {endpoints} }} }}\n"
    );
    gcs.write("home/gcs.toml", format!("{plain}{credential}"));
    log_in(&gcs, "").await;
    gcs.run("call shop.me.read").await.expect(0, "dana");

    gcs.write("home/gcs.toml", plain);
    gcs.run("call shop.me.read").await.expect(1, "issued for the usual service");
    assert_eq!(elsewhere.count(), 1);
}
