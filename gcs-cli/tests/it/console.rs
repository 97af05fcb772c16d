use std::process::Stdio;

use gcs_testing::{Server, corpus};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::fixtures::*;
use crate::outside::{installed, succeed};
use crate::review_groups::{change_library, group, with_library};

/// `gcs console`, signed in to.
struct Console {
    _process: tokio::process::Child,
    host: String,
    ticket: String,
    path: String,
    cookie: String,
}

fn between<'a>(text: &'a str, start: &str, end: char) -> &'a str {
    text.split_once(start)
        .unwrap_or_else(|| panic!("no {start} in {text}"))
        .1
        .split(end)
        .next()
        .unwrap()
}

impl Console {
    async fn start(gcs: &Gcs) -> Self {
        let mut process = gcs
            .command("--json console")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        let url = line.parse::<Value>().unwrap()["url"].as_str().unwrap().to_owned();
        let (host, ticket) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        let mut console = Self {
            _process: process,
            host: host.into(),
            ticket: ticket.into(),
            path: String::new(),
            cookie: String::new(),
        };
        let response = console.get(ticket).await;
        console.cookie = between(&response, "set-cookie: ", ';').into();
        console.path = between(&response, "Path=/", ';').into();
        console
    }

    fn headers(&self) -> String {
        format!("host: {0}\r\norigin: http://{0}\r\ncookie: {1}", self.host, self.cookie)
    }

    async fn send(&self, line: &str, headers: &str, body: &str) -> String {
        let mut socket = tokio::net::TcpStream::connect(&self.host).await.unwrap();
        let request = format!(
            "{line} HTTP/1.1\r\n{headers}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).await.unwrap();
        response
    }

    async fn get(&self, page: &str) -> String {
        self.send(&format!("GET /{}{page}", self.path), &self.headers(), "").await
    }

    /// The status.
    async fn post(&self, page: &str, form: &str) -> String {
        self.send(&format!("POST /{}{page}", self.path), &self.headers(), form).await[9..12].into()
    }
}

fn shown(page: &str) -> &str {
    between(page, r#"name="shown" value=""#, '"')
}

#[tokio::test]
async fn only_a_signed_in_request_from_the_consoles_own_page_answers_a_call() {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve shop.*").await;
    let pending =
        gcs.run("--json call shop.create_item --reason <script>").await.expect(4, "").json();
    let (console, call) =
        (Console::start(&gcs).await, format!("calls/{}", pending["approval_id"].as_str().unwrap()));
    let page = console.get(&call).await;
    assert!(
        page.contains("default-src 'none'")
            && page.contains("frame-ancestors 'none'")
            && !page.contains("<script>")
    );
    let (form, own, good) = (
        format!("answer=0&shown={}", shown(&page)),
        format!("{}{call}", console.path),
        console.headers(),
    );
    let token = gcs.ok("token create").await["token"].as_str().unwrap().to_owned();
    let origin = format!("origin: http://{}", console.host);
    for (path, headers, expected) in [
        (&own, good.replace("cookie", "other"), "401"),
        (&own, format!("{good}0"), "401"),
        (
            &own,
            good.replace(
                &console.cookie,
                &format!("gcs_console={token}\r\nauthorization: Bearer {token}"),
            ),
            "401",
        ),
        (&call, good.clone(), "401"),
        (&own, good.replace(&origin, "other: none"), "403"),
        (&own, good.replace(&origin, "origin: null"), "403"),
        (&own, good.replace(&origin, "origin: http://127.0.0.1:1"), "403"),
        (&own, good.replace("127.0.0.1", "rebound.example"), "403"),
    ] {
        let response = console.send(&format!("POST /{path}"), &headers, &form).await;
        assert_eq!(&response[9..12], expected, "{path} {headers}");
        assert!(!response.contains(&console.path));
    }
    let again = console.send(&format!("GET /{}", console.ticket), &good, "").await;
    assert!(again.contains("401") && !again.contains("set-cookie"));
    assert_eq!(console.post(&call, "answer=0&shown=sha256:0").await, "409");
    assert_eq!(gcs.ok("approvals").await[0]["state"], "pending");
    assert_eq!(console.post(&call, &form).await, "303");
    assert_eq!((&gcs.ok("approvals").await[0]["state"], server.count()), (&"allowed".into(), 0));
}

#[tokio::test]
async fn an_old_page_approves_nothing_that_has_changed_or_was_revoked_since() {
    let (gcs, _server) = Gcs::with_shop().await;
    let (console, one) = (Console::start(&gcs).await, "contracts/shop.list_items@shop");
    let (list, own) = (console.get("review?class=read").await, console.get(one).await);
    gcs.replace("shop.json", gcs.read("shop.json").replace("/items", "/goods"));
    gcs.ok("refresh").await;
    for (page, form) in [
        ("review?class=read", format!("action=reads&connector=shop&shown={}", shown(&list))),
        (
            "review",
            format!("action=approve&chosen={}", between(&list, r#"name="chosen" value=""#, '"')),
        ),
        (one, format!("action=approve&shown={}", shown(&own))),
    ] {
        assert_eq!(console.post(page, &form).await, "409", "{form}");
    }
    let approval = async || format!("action=approve&shown={}", shown(&console.get(one).await));
    let before = approval().await;
    gcs.ok("revoke shop.list_items").await;
    assert_eq!(console.post(one, &before).await, "409");
    assert_eq!(gcs.ok("list --state approved").await, Value::Array(Vec::new()));
    assert_eq!(console.post(one, &approval().await).await, "303");
    assert_eq!(gcs.ok("list shop.list_items").await[0]["state"], "approved");
}

#[tokio::test]
async fn a_groups_button_approves_what_its_page_showed() {
    let gcs = with_library().await;
    let console = Console::start(&gcs).await;
    let page = console.get("review").await;
    assert_eq!(page.matches("Approve group").count(), 12);

    let form = |name: &str| {
        let hash =
            between(&page, &format!(r#"{name}"><input type="hidden" name="hash" value=""#), '"');
        format!("action=group&group={name}&hash={hash}")
    };
    let opened = console.get("review?group=library/loans/write").await;
    assert!(opened.contains("1–2 of 2") && opened.matches("Approve group").count() == 1);

    change_library(&gcs, |paths| paths["/api/v1/books"]["put"]["summary"] = "Other.".into()).await;
    assert_eq!(console.post("review", &form("library/books/write")).await, "409");

    let members = group(&gcs, "library/loans/write").await["contracts"].as_array().unwrap().len();
    assert_eq!(console.post("review", &form("library/loans/write")).await, "303");
    assert_eq!(gcs.ok("list --state approved").await.as_array().unwrap().len(), members);
}

#[tokio::test]
#[ignore = "needs Chromium and the corpus"]
async fn a_browser_reviews_answers_and_audits() {
    let (gcs, server) = (Gcs::new(), Server::start(|_| "Done.").await);
    std::fs::copy(corpus("openapi/github-rest.json"), gcs.path("github.json")).unwrap();
    std::fs::create_dir(gcs.path("diary")).unwrap();
    gcs.write("diary/today.md", "The release has a bug in checkout.");
    succeed(&gcs, &["node", &installed("node/console.mjs"), &server.url()]).await;
    assert_eq!(server.seen().iter().filter(|it| it.starts_with("POST")).count(), 3);
}

#[tokio::test]
async fn a_double_click_a_pattern_an_id_and_an_edited_record_each_do_what_is_meant() {
    let (gcs, _server) = Gcs::with_shop().await;
    let console = Console::start(&gcs).await;
    assert!(console.get("review?q=shop.list_*").await.contains("1–1 of 1"));
    gcs.ok("approve *").await;

    let waiting = gcs.run("--json call shop.create_item").await.json();
    let id = waiting["approval_id"].as_str().unwrap();
    let call = format!("calls/{id}");
    let form = format!("answer=0&shown={}", shown(&console.get(&call).await));
    for _ in 0..2 {
        assert_eq!(console.post(&call, &form).await, "303");
    }
    assert_eq!(gcs.ok(&format!("audit list --approval {id}")).await.as_array().unwrap().len(), 2);

    let rows = async |query: &str| {
        console.get(&format!("audit?{query}")).await.matches(r#"class="when""#).count()
    };
    for (query, expected) in [
        (format!("capability={id}"), 2),
        ("caller=OWNER&since=1h".into(), 3),
        ("until=2020-01-01".into(), 0),
    ] {
        assert_eq!(rows(&query).await, expected, "{query}");
    }

    let store = rusqlite::Connection::open(gcs.path("home/store.db")).unwrap();
    store
        .execute_batch("UPDATE log SET value = replace(value, 'owner', 'other') WHERE sequence = 2")
        .unwrap();
    assert!(console.get("audit").await.contains("A record is left out"));
    assert_eq!(rows("").await, 2);
}
