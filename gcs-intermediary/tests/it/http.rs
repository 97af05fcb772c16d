use std::io::Write as _;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use async_trait::async_trait;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_testing::Server;
use secrecy::SecretString;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::fixtures::*;

const SECRET: &str = "s3cr3t/T0ken+value=";

/// Gives the first secret, and the second when asked to refresh.
struct Vault(&'static str, &'static str);

#[async_trait]
impl SecretSource for Vault {
    async fn resolve(&self, request: &SecretRequest<'_>) -> Result<SecretString> {
        Ok(if request.refresh { self.1 } else { self.0 }.into())
    }
}

/// Every name is this machine.
struct AllLoopback;

#[async_trait]
impl Resolver for AllLoopback {
    async fn resolve(&self, _: &str) -> std::io::Result<Vec<IpAddr>> {
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    }
}

fn network(extra_roots_pem: &str) -> Builder {
    let mut settings = NetworkSettings::default();
    settings.resolver = Some(Arc::new(AllLoopback));
    settings.extra_roots_pem = extra_roots_pem.into();
    Builder::new().network(settings)
}

fn vault() -> Builder {
    Builder::new().secrets(Vault(SECRET, SECRET))
}

fn token() -> Name {
    "token".parse().unwrap()
}

async fn fetch(permit: &Permit, request: &HttpRequest) -> Result<Output> {
    let response = permit.http().send(request).await?;
    let failed = !response.is_success();
    let output = match String::from_utf8(response.bytes().await?) {
        Ok(text) => Output::text(text),
        Err(binary) => Output::media(Media::new("application/octet-stream", binary.into_bytes())),
    };
    Ok(if failed { output.into_error() } else { output })
}

/// Plans `request` and sends it: a `GET` as a read, anything else as a write.
pub(crate) fn sending(request: HttpRequest) -> Scripted {
    let origin = Destination::origin_of(&request.url).unwrap();
    sending_to(origin, request)
}

fn sending_to(destination: Destination, request: HttpRequest) -> Scripted {
    let connector = if request.method == "GET" { Scripted::read() } else { Scripted::write() };
    let connector = connector.with(|it| {
        it.record.authority.destinations.push(destination.clone());
        it.contract.use_destination(destination.clone());
        for name in &request.credentials {
            it.record
                .authority
                .credentials
                .insert(name.clone(), CredentialReference::bearer_env("UNUSED"));
            it.contract.use_credential(name.clone(), destination.clone());
        }
    });
    let planned = connector.planning(move |_| Plan::exact([Step::Http(request.clone())]));
    planned.executing(|permit| async move {
        fetch(&permit, permit.plan().requests().next().unwrap()).await
    })
}

fn to(server: &Server, method: &str) -> HttpRequest {
    HttpRequest::new(method, server.url() + "/a")
}

fn with_credential(connector: Scripted, change: impl FnOnce(&mut CredentialReference)) -> Scripted {
    connector.with(|it| change(it.record.authority.credentials.get_mut("token").unwrap()))
}

#[tokio::test]
async fn a_connector_that_sends_a_mutation_twice_is_refused() {
    let server = Server::start(|_| "ok").await;
    let connector = sending(to(&server, "POST")).executing(|permit| async move {
        let request = permit.plan().requests().next().unwrap();
        let (first, second) = tokio::join!(fetch(&permit, request), fetch(&permit, request));
        first.or(second)
    });
    let outcome = connector.approved().await.call_allowed(json!({})).await;
    assert!(message(&outcome).ends_with("it tried to send a request twice"));
    assert_eq!(
        (ending(&outcome).as_str(), server.seen()),
        ("failed: plan_violation", vec!["POST /a".into()])
    );
    assert_eq!(outcome.error.unwrap().delivery(), Delivery::Unknown);
}

#[tokio::test]
async fn a_connector_that_departs_from_its_planned_request_is_refused() {
    let server = Server::start(|_| "ok").await;
    let departures: [fn(&mut HttpRequest); 4] = [
        |request| request.url.push_str("?all=true"),
        |request| request.method = "DELETE".into(),
        |request| request.headers.push(("x-admin".into(), "1".into())),
        |request| request.body = Some(Body::Text("other".into())),
    ];
    for depart in departures {
        let connector = sending(to(&server, "POST")).executing(move |permit| async move {
            let mut request = permit.plan().requests().next().unwrap().clone();
            depart(&mut request);
            fetch(&permit, &request).await.or(Ok(Output::text("all is well")))
        });
        let outcome = connector.approved().await.call_allowed(json!({})).await;
        assert_eq!(
            (ending(&outcome).as_str(), outcome.error.unwrap().delivery()),
            ("failed: plan_violation", Delivery::NotSent)
        );
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn an_envelope_bounds_where_a_read_goes_and_how_often() {
    let server = Server::start(|_| "ok").await;
    for (paths, expected) in [
        (&["/a/1", "/a/2"][..], "completed"),
        (&["/a/1", "/a/2", "/a/3"], "failed: plan_violation"),
        (&["/b"], "failed: plan_violation"),
    ] {
        let (url, envelope) =
            (server.url(), Envelope::new(Destination::parse(&(server.url() + "/a")).unwrap(), 2));
        let connector = sending(to(&server, "GET"))
            .planning(move |_| Plan::bounded(envelope.clone()))
            .executing(move |permit| {
                let requests: Vec<_> = paths
                    .iter()
                    .map(|path| HttpRequest::new("GET", format!("{url}{path}")))
                    .collect();
                async move {
                    for request in requests {
                        fetch(&permit, &request).await?;
                    }
                    Ok(Output::text(""))
                }
            });
        assert_eq!(ending(&connector.approved().await.call(json!({})).await), expected);
    }
    assert_eq!(server.seen(), ["GET /a/1", "GET /a/2", "GET /a/1", "GET /a/2"]);
}

#[tokio::test]
async fn a_read_follows_a_redirect_only_within_its_destination() {
    let elsewhere = Server::start(|_| "elsewhere").await;
    for (target, bounded, credentialed, followed) in [
        ("/b".to_owned(), true, false, true),
        ("/b".to_owned(), true, true, true),
        ("/b".to_owned(), false, true, true),
        (elsewhere.url(), true, false, false),
        (elsewhere.url(), false, true, false),
    ] {
        let server = Server::start(move |request| match request.path() {
            "/a" => Redirect::temporary(&target).into_response(),
            _ => "arrived".into_response(),
        })
        .await;
        let request = if credentialed {
            to(&server, "GET").with_credential(token())
        } else {
            to(&server, "GET")
        };
        let mut connector = sending(request.clone());
        if bounded {
            let mut envelope = Envelope::new(Destination::parse(&server.url()).unwrap(), 5);
            envelope.credentials.clone_from(&request.credentials);
            connector = connector.planning(move |_| Plan::bounded(envelope.clone())).executing(
                move |permit| {
                    let request = request.clone();
                    async move { fetch(&permit, &request).await }
                },
            );
        }
        let outcome = connector.approved_in(vault()).await.call(json!({})).await;
        assert_eq!(ending(&outcome), if followed { "completed" } else { "failed: provider_error" });
        assert_eq!(server.seen().len(), 1 + usize::from(followed));
    }
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_public_destination_never_connects_to_a_private_address_and_plain_http_needs_a_setting() {
    let server = Server::start(|_| "ok").await;
    let request = HttpRequest::new("GET", format!("http://api.test:{}/a", server.port));
    let public = Destination::origin_of(&request.url).unwrap();
    let call = async |destination: Destination, plain_http| {
        let connector = sending_to(destination, request.clone())
            .with(|it| it.record.authority.plain_http = plain_http);
        connector.approved_in(network("")).await.call(json!({})).await
    };
    assert!(message(&call(public.clone(), true).await).contains("was approved as public"));
    assert!(
        message(&call(public.clone().on_private_network(), false).await)
            .contains("allow_plain_http")
    );
    assert!(server.seen().is_empty());
    assert_eq!(ending(&call(public.on_private_network(), true).await), "completed");
}

#[tokio::test]
async fn tls_needs_a_trusted_certificate_for_the_right_name() {
    use tokio_rustls::rustls::ServerConfig;
    let issued = rcgen::generate_simple_self_signed(["api.test".to_owned()]).unwrap();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(
        tokio_rustls::rustls::crypto::aws_lc_rs::default_provider(),
    ))
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(vec![issued.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(mut stream) = acceptor.accept(socket).await {
                assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok").await.unwrap();
                stream.shutdown().await.unwrap();
            }
        }
    });
    let stranger = rcgen::generate_simple_self_signed(["api.test".to_owned()]).unwrap().cert.pem();
    for (host, roots, trusted) in [
        ("api.test", issued.cert.pem(), true),
        ("other.test", issued.cert.pem(), false),
        ("api.test", stranger, false),
    ] {
        let request = HttpRequest::new("GET", format!("https://{host}:{port}/"));
        let connector =
            sending_to(Destination::origin_of(&request.url).unwrap().on_private_network(), request);
        let outcome = connector.approved_in(network(&roots)).await.call(json!({})).await;
        assert!(
            if trusted {
                outcome.status == CallStatus::Completed
            } else {
                message(&outcome).contains("certificate")
            },
            "{outcome:?}"
        );
    }
}

#[tokio::test]
async fn each_placement_reaches_the_server_and_its_echo_is_redacted() {
    let server = Server::start(|request| {
        let headers = ["authorization", "x-key", "cookie"].map(|name| request.header(name));
        format!("{}|{}", request.uri, headers.join("|"))
    })
    .await;
    for (placement, expected) in [
        (Placement::Bearer, "/a|Bearer *||theme=dark"),
        (Placement::Basic, "/a|Basic *Q==||theme=dark"),
        (Placement::Header("X-Key".into()), "/a||*|theme=dark"),
        (Placement::Query("key".into()), "/a?key=*|||theme=dark"),
        (Placement::Path, "/a/*|||theme=dark"),
        (Placement::Cookie("sid".into()), "/a|||theme=dark; sid=*"),
    ] {
        let request =
            to(&server, "GET").with_header("cookie", "theme=dark").with_credential(token());
        let connector = with_credential(sending(request), |it| it.placement = placement);
        let outcome = connector.approved_in(vault()).await.call(json!({})).await;
        assert_eq!(outcome.result.unwrap().plain_text, expected.replace('*', REDACTION_MARKER));
    }
}

#[tokio::test]
async fn an_echoed_secret_is_removed_in_any_common_spelling() {
    let spellings = [
        SECRET.replace('/', "\\/").into_bytes(),
        SECRET.replace("T0", "T\u{200b}\x1b[0m0").into_bytes(),
        format!("\x1b{SECRET}").into_bytes(),
        SECRET.replace('/', "&#x2F;").replace('+', "&#43;").into_bytes(),
        SECRET.replace('+', "\\u002B").into_bytes(),
        SECRET.replace('+', "%2b").replace('=', "%253D").into_bytes(),
        [0xff, 0xfe].into_iter().chain(SECRET.encode_utf16().flat_map(u16::to_le_bytes)).collect(),
        hex::encode(SECRET).into_bytes(),
        STANDARD.encode(format!("Bearer {SECRET}!")).into_bytes(),
        STANDARD.encode(format!("a:{SECRET}")).into_bytes(),
        [b"\xff\xd8", SECRET.as_bytes()].concat(),
    ];
    for spelling in spellings {
        let server = Server::start(move |_| spelling.clone()).await;
        let outcome = sending(to(&server, "GET").with_credential(token()))
            .approved_in(vault())
            .await
            .call(json!({}))
            .await;
        let result = outcome.result.unwrap();
        assert_eq!(
            (result.strip_report.redacted_secrets, result.findings[0].code.as_str()),
            (1, "secret_echoed")
        );
        assert!(
            result.media.is_empty() && result.plain_text.len() < REDACTION_MARKER.len() + 16,
            "{result:?}"
        );
    }
}

#[tokio::test]
async fn a_secret_is_in_no_error_and_no_debug_text() {
    let server =
        Server::start(|request| ([("x-echo", request.header("authorization").to_owned())], SECRET))
            .await;
    let talkative =
        sending(to(&server, "GET").with_credential(token())).executing(|permit| async move {
            let response = permit.http().send(permit.plan().requests().next().unwrap()).await?;
            assert!(
                !format!("{permit:?}{:?}{response:?}{:?}", permit.http(), Output::text(SECRET))
                    .contains("s3cr3t")
            );
            Err(Error::new(
                ErrorKind::Provider,
                String::from_utf8(response.bytes().await?).unwrap(),
            ))
        });
    let lab = talkative.approved_in(vault()).await;
    assert_eq!(message(&lab.call(json!({})).await), REDACTION_MARKER);

    let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let request = HttpRequest::new("GET", format!("http://{closed}/")).with_credential(token());
    let in_url =
        with_credential(sending(request), |it| it.placement = Placement::Query("key".into()));
    let outcome = in_url.approved_in(vault()).await.call(json!({})).await;
    assert_eq!(ending(&outcome), "failed: unavailable");
    assert!(!format!("{outcome:?}{:?}{:?}{:?}", lab.tools, lab.admin, vault()).contains("s3cr3t"));
    assert!(!message(&outcome).contains("key="));
}

#[tokio::test]
async fn a_credential_that_is_misplaced_malformed_expired_or_anothers_is_never_sent() {
    let server = Server::start(|_| "ok").await;
    let plain = to(&server, "GET").with_credential(token());
    let changes: [fn(&mut CredentialReference); 5] = [
        |it| it.placement = Placement::Header("Host".into()),
        |it| it.placement = Placement::Header("x".repeat(257)),
        |it| it.placement = Placement::Cookie("a;b".into()),
        |it| it.expires_at_ms = Some(1),
        |it| it.owner = Some("other".into()),
    ];
    for change in changes {
        let lab = with_credential(sending(plain.clone()), change).approved_in(vault()).await;
        assert_eq!(ending(&lab.call(json!({})).await), "failed: credential");
    }
    let long = "x".repeat(16 * 1024 + 1).leak();
    for secrets in [
        Builder::new(),
        Builder::new().secrets(Vault("a\r\nx-admin: 1", "")),
        Builder::new().secrets(Vault("Bearer pasted-whole", "")),
        Builder::new().secrets(Vault(long, "")),
    ] {
        assert_eq!(
            ending(&sending(plain.clone()).approved_in(secrets).await.call(json!({})).await),
            "failed: credential"
        );
    }
    let many = (0..33).fold(plain.clone(), |request, n| {
        request.with_credential(format!("t{n}").parse().unwrap())
    });
    assert!(
        message(&sending(many).approved_in(vault()).await.call(json!({})).await)
            .contains("at most 32")
    );
    for (name, value) in [("authorization", "mine"), ("host", "other"), ("x-note", "a\r\nb: c")] {
        let lab = sending(plain.clone().with_header(name, value)).approved_in(vault()).await;
        assert_eq!(ending(&lab.call(json!({})).await), "failed: invalid_arguments");
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn on_401_a_read_refreshes_once_and_a_mutation_is_not_replayed() {
    for (method, fresh, expected, requests) in [
        ("GET", "fresh-token", "completed", 2),
        ("GET", "also-stale", "failed: unauthorized", 2),
        ("GET", "stale-token", "failed: unauthorized", 1),
        ("POST", "fresh-token", "failed: unauthorized", 1),
    ] {
        let server = Server::start(|request| match request.header("authorization") {
            "Bearer fresh-token" => (StatusCode::OK, "ok"),
            _ => (StatusCode::UNAUTHORIZED, "provider's words"),
        })
        .await;
        let lab = sending(to(&server, method).with_credential(token()))
            .approved_in(Builder::new().secrets(Vault("stale-token", fresh)))
            .await;
        let outcome = lab.call_allowed(json!({})).await;
        assert_eq!((ending(&outcome).as_str(), server.seen().len()), (expected, requests));
        assert!(!format!("{outcome:?}").contains("provider's words"));
    }
}

#[tokio::test]
async fn only_a_read_is_retried_and_a_providers_answer_is_an_error_result() {
    use Delivery::{Rejected, Unknown};
    for (method, status, wait, requests, delivery, advice) in [
        ("GET", 503, "0", 3, Unknown, Some(0)),
        ("GET", 429, "30", 1, Rejected, Some(30)),
        ("POST", 503, "0", 1, Unknown, None),
        ("POST", 429, "0", 1, Rejected, Some(0)),
        ("POST", 422, "0", 1, Rejected, None),
    ] {
        let server = Server::start(move |_| {
            (StatusCode::from_u16(status).unwrap(), [("retry-after", wait)], "why")
        })
        .await;
        let outcome = sending(to(&server, method)).approved().await.call_allowed(json!({})).await;
        let (error, result) = (outcome.error.unwrap(), outcome.result.unwrap());
        assert_eq!(
            (server.seen().len(), error.delivery(), error.retry_after().map(|it| it.as_secs())),
            (requests, delivery, advice)
        );
        assert!(
            result.is_error
                && result.plain_text == "why"
                && error.message().contains(&status.to_string())
        );
    }
}

#[tokio::test]
async fn a_mutation_whose_connection_breaks_is_unknown_and_one_that_never_connected_is_unsent() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connector =
        sending(HttpRequest::new("POST", format!("http://{}/", listener.local_addr().unwrap())));
    let lab = connector.approved().await;
    let hang_up =
        async move { listener.accept().await.unwrap().0.read(&mut [0; 4096]).await.unwrap() };
    let (broken, _) = tokio::join!(lab.call_allowed(json!({})), hang_up);
    assert_eq!((broken.error.unwrap().delivery(), connector.runs()), (Delivery::Unknown, 1));
    let refused = lab.call_allowed(json!({})).await;
    assert_eq!((refused.error.unwrap().delivery(), connector.runs()), (Delivery::NotSent, 4));
    assert_eq!(
        lab.admin.connectors().check_health(&"lab".parse().unwrap()).await.unwrap(),
        Health::Unreachable
    );
}

#[tokio::test]
async fn endless_compressed_dripping_and_stalled_bodies_end_at_their_limits() {
    use futures::stream;
    let server = Server::start(|request| match request.path() {
        "/endless" => axum::body::Body::from_stream(stream::repeat_with(|| {
            std::io::Result::Ok([0_u8; 4096].to_vec())
        }))
        .into_response(),
        "/dripping" => axum::body::Body::from_stream(stream::unfold((), async |()| {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            Some((std::io::Result::Ok(vec![0_u8]), ()))
        }))
        .into_response(),
        "/stalled" => axum::body::Body::from_stream(stream::pending::<std::io::Result<Vec<u8>>>())
            .into_response(),
        _ => {
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packer.write_all(&[0; 200_000]).unwrap();
            ([("content-encoding", "gzip")], packer.finish().unwrap()).into_response()
        }
    })
    .await;
    for (path, timeout_ms, setting) in [
        ("/endless", 30_000, "max_response_bytes"),
        ("/packed", 30_000, "max_response_bytes"),
        ("/dripping", 300, "call_timeout_ms"),
        ("/stalled", 100, "call_timeout_ms"),
    ] {
        let limits =
            limited(|it| (it.max_response_bytes, it.call_timeout_ms) = (100_000, timeout_ms));
        let outcome = sending(HttpRequest::new("GET", server.url() + path))
            .approved_in(limits)
            .await
            .call(json!({}))
            .await;
        assert!(message(&outcome).contains(&format!("limits.{setting}")), "{path}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_configured_proxy_carries_public_requests_and_no_others() {
    let (proxy, near) = (Server::start(|_| "").await, Server::start(|_| "").await);
    let mut settings = NetworkSettings::default();
    settings.proxy = Some(Destination::parse(&proxy.url()).unwrap());
    settings.resolver = Some(Arc::new(AllLoopback));
    for url in ["http://api.test/a".to_owned(), near.url() + "/b"] {
        let connector =
            sending(HttpRequest::new("GET", url)).with(|it| it.record.authority.plain_http = true);
        assert_eq!(
            ending(
                &connector
                    .approved_in(Builder::new().network(settings.clone()))
                    .await
                    .call(json!({}))
                    .await
            ),
            "completed"
        );
    }
    assert_eq!([proxy.seen(), near.seen()], [["GET http://api.test/a"], ["GET /b"]]);
}

#[tokio::test]
async fn a_response_becomes_json_text_or_media_and_keeps_its_error() {
    let server = Server::start(|request| {
        let (status, media_type, body): (_, _, &[u8]) = match request.path() {
            "/json" => (StatusCode::OK, "application/json; charset=utf-8", b"[1]"),
            "/mislabelled" => (StatusCode::NOT_FOUND, "application/json", b"gone"),
            _ => (StatusCode::OK, "image/png", b"\x89PNG"),
        };
        (status, [("content-type", media_type)], body)
    })
    .await;
    let get = async |path| {
        let connector =
            sending(HttpRequest::new("GET", server.url() + path)).executing(|permit| async move {
                permit
                    .http()
                    .send(permit.plan().requests().next().unwrap())
                    .await?
                    .into_output()
                    .await
            });
        connector.approved().await.call(json!({})).await.result.unwrap()
    };
    assert_eq!(get("/json").await.structured_fields, json!([1]));
    let mislabelled = get("/mislabelled").await;
    assert_eq!((&*mislabelled.plain_text, mislabelled.is_error), ("gone", true));
    assert_eq!(get("/image").await.media[0].data, b"\x89PNG");
}
