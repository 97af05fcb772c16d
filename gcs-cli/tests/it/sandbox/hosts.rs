//! A program reaches the hosts that were named and no other, and never holds a secret that is bound.

use std::time::Duration;

use axum::http::StatusCode;
use gcs_testing::Server;

use super::*;
use crate::outside::*;

/// Answers `/away` with a redirect to `other`, and all else with the credentials that it got.
async fn api_beside(other: &Server) -> Server {
    let location = other.url();
    Server::start(move |request| {
        let status = if request.path() == "/away" { StatusCode::FOUND } else { StatusCode::OK };
        let seen = format!("{} {}", request.header("authorization"), request.uri);
        (
            status,
            [("location", location.clone()), ("x-seen", seen.clone())],
            format!("hello {seen}"),
        )
    })
    .await
}

#[tokio::test]
#[ignore = "needs curl"]
async fn a_second_mock_is_out_of_reach_by_name_by_address_and_by_redirect() {
    for machine in MACHINES {
        let gcs = bench(machine);
        let other = Server::start(|_| "reached").await;
        let api = api_beside(&other).await;
        let (named, unnamed) = (api.port, other.port);

        // The first passes any protocol, and the second has its requests read.
        gcs.add_shell("port", &format!("--allow-host localhost:{named}")).await;
        gcs.add_shell("web", &format!("--allow-host http://localhost:{named}")).await;

        for name in ["port", "web"] {
            for way in ["--noproxy '*'", "--noproxy ''", "--noproxy '' --proxytunnel"] {
                let curl =
                    async |rest: String| gcs.shell(name, &format!("curl -fsS {way} {rest}")).await;
                curl(format!("http://localhost:{named}/")).await.expect(0, "hello");
                curl(format!("http://127.0.0.1:{named}/")).await.expect(0, "hello");

                for host in
                    ["localhost", "127.0.0.1", "[::ffff:127.0.0.1]", "0.0.0.0", "2130706433"]
                {
                    curl(format!("http://{host}:{unnamed}/")).await.expect(1, "curl: (");
                }
                let redirected = curl(format!("--location http://localhost:{named}/away")).await;
                assert_eq!(
                    advised_options(&redirected.stderr),
                    [format!("--allow-host 127.0.0.1:{unnamed}")]
                );
            }
        }

        let disguised =
            format!("curl -fsS -H 'Host: 127.0.0.1:{unnamed}' http://localhost:{named}/");
        gcs.shell("web", &disguised).await.expect(1, "403");
        assert_eq!(other.count(), 0, "{machine:?}");
    }
}

#[tokio::test]
async fn going_around_the_proxy_fails_and_a_programs_own_server_is_its_own() {
    for machine in MACHINES {
        let gcs = bench(machine);
        let named = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = std::net::UdpSocket::bind(named.local_addr().unwrap()).unwrap();
        let [address, other_address] =
            [&named, &other].map(|mock| mock.local_addr().unwrap().to_string());
        gcs.add_probe("p", &format!("--allow-host {address}")).await;

        gcs.attempt("p.try", "tcp", &address).await.expect(0, "done");
        gcs.attempt("p.try", "tcp", &other_address).await.expect(1, "refused");
        gcs.attempt("p.try", "udp", &address).await;
        other.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
        assert!(other.accept().is_err() && udp.recv(&mut [0]).is_err(), "{machine:?}");

        let own = format!("127.0.0.1:{}", free_port());
        let serving = gcs.attempt("p.try", "serve", &own);
        tokio::pin!(serving);
        let mut was_reached = false;
        let served = loop {
            let knocking = tokio::time::timeout(
                Duration::from_millis(50),
                tokio::net::TcpStream::connect(&own),
            );
            tokio::select! {
                served = &mut serving => break served,
                answer = knocking => was_reached |= answer.is_ok_and(|connected| connected.is_ok()),
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        };
        served.expect(0, "done");
        assert!(!was_reached, "{machine:?}");
    }
}

#[tokio::test]
async fn hosts_are_in_the_contract_the_plan_the_attestation_and_a_mandate() {
    let gcs = bench(Machine::AsItIs);
    gcs.add_probe("p", "--allow-host localhost:5432 --allow-host *.Shop.test").await;
    let hosts = ["https://*.shop.test", "tcp://localhost:5432"];

    let attested = gcs.confinement("p").await["hosts"].take();
    assert_eq!([&attested[0]["url"], &attested[1]["url"]], hosts);
    let shown = gcs.run("show p.try").await;
    let planned = gcs.run(r#"call p.try --dry-run --args {"action":"env"}"#).await;
    for host in hosts {
        shown.expect(0, host);
        planned.expect(0, host);
    }

    for (destinations, code) in [(&hosts[..], 0), (&hosts[1..], 3)] {
        let terms = format!(
            "purpose = 'Try.'\ndestinations = {destinations:?}\n[[allow]]\ncapability = 'p.*'"
        );
        gcs.write("job.toml", terms);
        let made = gcs.ok("mandate create job.toml").await;
        let id = made["mandate_id"].as_str().unwrap();
        gcs.run(&format!(r#"call p.try --yes --mandate {id} --args {{"action":"env"}}"#))
            .await
            .expect(code, "");
    }

    for (host, why) in
        [("*.test", "before a domain"), ("shop.test/path", "has a path"), ("shop.test:0", "port")]
    {
        gcs.run(&format!("allow p --allow-host {host}")).await.expect(2, why);
    }
}

#[tokio::test]
async fn a_program_with_a_named_host_is_no_open_destination() {
    let gcs = bench(Machine::AsItIs);
    gcs.add_probe("named", "--allow-host localhost:5432").await;
    gcs.add_probe("open", "--allow-network").await;
    let look = async |name: &str, session: &str| {
        gcs.run(&format!(r#"call {name}.look --session {session} --args {{"action":"argv"}}"#))
            .await
    };

    // Its own results may go back to its one host, but not to any address.
    for (name, code) in [("named", 0), ("open", 4)] {
        look(name, name).await.expect(0, "done");
        look(name, name).await.expect(code, "");
    }

    look("named", "open").await.expect(4, "");
    gcs.ok("grant --from open --to tcp://localhost:5432").await;
    look("named", "open").await.expect(0, "done");
}

#[tokio::test]
#[ignore = "needs curl"]
async fn a_bound_token_reaches_its_host_and_is_nowhere_that_the_program_can_read() {
    for machine in MACHINES {
        let gcs = bench(machine);
        let other = Server::start(|_| "reached").await;
        let api = api_beside(&other).await;
        let (url, other_url) = (api.url(), other.url());
        let options = format!(
            "--secret-env API_TOKEN --secret-host API_TOKEN={url} --allow-host {other_url}"
        );
        gcs.add_shell("p", &format!("{options} --allow-write inside")).await;

        // A result would be cleared of the token, so all that the program finds goes to a file.
        let script = format!(
            r#"curl -isS -H "Authorization: Bearer $API_TOKEN" "{url}/?key=$API_TOKEN" > found
            curl -isS -u "me:$API_TOKEN" -d "$API_TOKEN" {url}/ >> found
            curl -isS -H "Authorization: Bearer $API_TOKEN" {other_url}/ >> found
            set +e
            env >> found
            cat /proc/self/environ /proc/[0-9]*/environ /proc/[0-9]*/cmdline >> found
            find $HOME $TMPDIR /dev/shm $(dirname $SSL_CERT_FILE) ../home -type f -exec cat {{}} + >> found
            true"#
        );
        gcs.shell("p", &script).await.expect(0, "");

        let [bearer, basic] = &api.received()[..] else { panic!("{:?}", api.seen()) };
        assert_eq!(bearer.header("authorization"), format!("Bearer {TOKEN}"));
        assert_eq!(bearer.uri, "/?key=tok_4f9Zq%2F81%2BxLm");
        assert_eq!(basic.header("authorization"), "Basic bWU6dG9rXzRmOVpxLzgxK3hMbQ==");
        assert!(basic.text().starts_with("gcsplaceholder"));
        assert!(other.last().header("authorization").starts_with("Bearer gcsplaceholder"));

        let found =
            String::from_utf8_lossy(&std::fs::read(gcs.path("inside/found")).unwrap()).into_owned();
        assert!(
            found.contains("hello Bearer gcsplaceholder")
                && found.contains("API_TOKEN=gcsplaceholder")
        );
        for spelling in ["tok_4f9Zq", "bWU6dG9rXzRmOVpx", "PRIVATE KEY"] {
            assert!(!found.contains(spelling), "{machine:?} has {spelling}");
        }
        gcs.assert_no_token_is_stored();
    }
}

const TLS_MOCK: &str = "
import http.server, ssl, sys
class Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header('content-length', 7)
        self.end_headers()
        self.wfile.write(b'welcome' if self.headers['authorization'] == 'Bearer ' + sys.argv[2] else b'go away')
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('mock.pem', 'mock.key')
server = http.server.HTTPServer(('127.0.0.1', int(sys.argv[1])), Api)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
";

#[tokio::test]
#[ignore = "needs curl, Python and Node.js"]
async fn real_clients_reach_a_host_over_tls_with_and_without_a_bound_token() {
    for machine in [Machine::AsItIs, Machine::WithoutNamespaces] {
        let mut gcs = bench(machine);
        let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        gcs.write("mock.pem", issued.cert.pem());
        gcs.write("mock.key", issued.signing_key.serialize_pem());
        let port = free_port();
        let _mock = start(&gcs, &["python3", "-c", TLS_MOCK, &port, TOKEN], &port).await;

        let url = format!("https://localhost:{port}");
        let clients = [
            format!(r#"curl -sS -H "Authorization: Bearer $API_TOKEN" {url}"#),
            format!(r#"curl -sS --noproxy '' -H "Authorization: Bearer $API_TOKEN" {url}"#),
            format!(
                r#"python3 -c "from urllib.request import *; print(urlopen(Request('{url}', headers={{'Authorization': 'Bearer $API_TOKEN'}})).read())""#
            ),
            format!(
                r#"node -e "fetch('{url}', {{ headers: {{ authorization: 'Bearer $API_TOKEN' }} }}).then(r => r.text()).then(console.log)""#
            ),
        ];

        gcs.variables.push(("PATH", system_first()));
        gcs.add_shell("bound", &format!("--secret-env API_TOKEN --secret-host API_TOKEN={url}"))
            .await;
        gcs.add_shell("given", &format!("--secret-env API_TOKEN --allow-host {url}")).await;

        // The proxy checks the host's certificate in the program's place.
        gcs.shell("bound", &clients[0]).await.expect(0, "certificate");
        gcs.variables.push(("SSL_CERT_FILE", gcs.text_of_path("mock.pem")));
        for client in &clients {
            gcs.shell("bound", client).await.expect(0, "welcome");
            gcs.shell("given", client).await.expect(0, "welcome");
        }
    }
}
