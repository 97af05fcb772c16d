use gcs_capability::contract::canonical;
use gcs_capability::host::BridgeAuthority;
use gcs_capability::*;
use gcs_testing::{Received, Server};
use serde_json::{Value, json};

use crate::fixtures::{Gcs, TOKEN};
use crate::outside::*;

/// A capability, its arguments, and text that its result and its last request must each hold.
type Case = (&'static str, Value, &'static str, &'static str);

/// What a provider answers to any request, and a case for each operation.
fn script(bridge: &str) -> (fn(&Received) -> Value, Vec<Case>) {
    let mail = json!({ "to": ["a@example.com"], "subject": "Café", "text": "Hi" });
    let (range, id) = (
        json!({ "from": "2030-01-01", "to": "2030-01-02T10:00:00+02:00", "query": "it's" }),
        json!({ "id": "a=1" }),
    );
    let (day, hour) = (
        json!({ "summary": "A", "start": "2030-01-01" }),
        json!({ "summary": "A", "start": "2030-01-01T10:00:00+01:00", "location": "B" }),
    );
    let search = json!({ "query": "tea", "sender": "Zoe Roy", "after": "1970-01-02" });
    let repo = |more: Value| {
        Value::Object(
            [json!({ "owner": "o", "repo": "r" }), more]
                .iter()
                .flat_map(|it| it.as_object().unwrap().clone())
                .collect(),
        )
    };
    let hash = json!({ "hash": format!("0x{}", "1".repeat(64)) });
    let address = format!("0x{}", "a".repeat(40));
    match bridge {
        "gmail" => (
            |_| {
                json!({ "id": "m", "messages": [{ "id": "m" }], "nextPageToken": "n", "internalDate": "86400000",
                "payload": { "headers": [{ "name": "subject", "value": "Tea" }] }, "raw": "U3ViamVjdDogVGVhCgpDYWbp" })
            },
            vec![
                (
                    "email.message.search",
                    search,
                    r#""subject":"Tea""#,
                    "messages/m?format=metadata",
                ),
                ("email.message.read", id, "Café", "messages/a%3D1?format=raw"),
                (
                    "email.draft.create",
                    mail.clone(),
                    r#""id":"m""#,
                    r#"{"message":{"raw":"VG86IGFAZXhhbXBsZS5jb20NClN1YmplY3Q6ID0_dXRmLTg_Qj9RMkZtdzZrPT89"#,
                ),
                ("email.message.send", mail, r#""id":"m""#, "messages/send"),
            ],
        ),
        "google-calendar" => (
            |_| json!({ "id": "e", "start": { "date": "2030-01-01" }, "attendees": [{ "email": "a@b" }], "items": [{ "start": { "dateTime": "2030-01-01T10:00:00+01:00" } }] }),
            vec![
                (
                    "calendar.event.search",
                    range,
                    "2030-01-01T09:00:00Z",
                    "timeMax=2030-01-02T08%3A00%3A00Z&timeMin=2030-01-01T00",
                ),
                ("calendar.event.read", id, "a@b", "events/a%3D1"),
                ("calendar.event.create", day, "e", r#""end":{"date":"2030-01-02"}"#),
                (
                    "calendar.event.create",
                    hour,
                    "e",
                    r#""end":{"dateTime":"2030-01-01T10:00:00Z"}"#,
                ),
            ],
        ),
        "google-drive" => (
            |it| json!({ "files": [{ "id": "f", "size": "7" }], "mimeType": if it.uri.contains("sheet") { "application/vnd.google-apps.spreadsheet" } else { "text/plain" } }),
            vec![
                ("filesystem.document.list", json!({}), r#""size":7"#, "%27root%27%20in%20parents"),
                (
                    "filesystem.document.search",
                    json!({ "query": "' or x" }),
                    r#""path":"f""#,
                    "contains%20%27%5C%27%20or%20x%27%20and",
                ),
                (
                    "filesystem.document.read",
                    json!({ "path": "f" }),
                    "text/plain",
                    "files/f?alt=media",
                ),
                (
                    "filesystem.document.read",
                    json!({ "path": "sheet" }),
                    "spreadsheet",
                    "export?mimeType=application%2Fvnd.openxmlformats",
                ),
            ],
        ),
        "outlook-mail" => (
            |_| json!({ "id": "m", "body": { "content": "Hi" }, "ccRecipients": [{ "emailAddress": { "address": "c@d" } }], "value": [{ "from": { "emailAddress": { "address": "a@b" } } }], "@odata.nextLink": "https://a/?%24skip=20" }),
            vec![
                (
                    "email.message.search",
                    search,
                    "skip:20",
                    "$search=%22tea%20AND%20from%3A%5C%22Zoe%20Roy%5C%22",
                ),
                (
                    "email.message.search",
                    json!({ "cursor": "skip:20" }),
                    "a@b",
                    "bodyPreview&$skip=20&$top=20",
                ),
                (
                    "email.message.search",
                    json!({ "after": "2030-01-01" }),
                    "a@b",
                    "$filter=receivedDateTime%20ge%202030",
                ),
                ("email.message.read", id, r#""cc":["c@d"]"#, "messages/a%3D1"),
                (
                    "email.draft.create",
                    mail.clone(),
                    "m",
                    r#""toRecipients":[{"emailAddress":{"address":"a@example.com"}}]"#,
                ),
                ("email.message.send", mail, "sent", r#"sendMail {"message":{"body""#),
            ],
        ),
        "outlook-calendar" => (
            |_| {
                json!({ "id": "e", "isAllDay": true, "start": { "dateTime": "2030-01-01T00:00:00.0000000" }, "end": { "dateTime": "2030-01-02T00:00:00.0000000" },
                "value": [{ "start": { "dateTime": "2030-01-01T09:00:00.0000000" } }] })
            },
            vec![
                ("calendar.event.search", range, "2030-01-01T09:00:00Z", "%27it%27%27s%27"),
                ("calendar.event.read", id, r#""start":"2030-01-01""#, "events/a%3D1"),
                (
                    "calendar.event.create",
                    day,
                    "e",
                    r#""end":{"dateTime":"2030-01-02T00:00:00","timeZone":"UTC"},"isAllDay":true"#,
                ),
            ],
        ),
        "github" => (
            |it| {
                let one = json!({ "number": 7, "full_name": "o/r", "user": { "login": "dana" }, "filename": "a.rs", "encoding": "base64", "content": "aG\nk=", "path": "src" });
                let is_list =
                    it.method == "GET" && ["s", "/"].iter().any(|end| it.path().ends_with(end));
                if is_list {
                    json!([one, { "pull_request": { "url": "u" }, "title": "a pull" }])
                } else if it.path().ends_with("comments") {
                    json!({ "id": 3, "html_url": "u" })
                } else {
                    one
                }
            },
            vec![
                (
                    "github.repository.list",
                    json!({ "limit": 2, "cursor": "3" }),
                    r#""next_cursor":"4""#,
                    "page=3&per_page=2",
                ),
                ("github.repository.read", repo(json!({})), "o/r", "/repos/o/r"),
                (
                    "github.file.read",
                    repo(json!({ "path": "a b.md", "ref": "v1" })),
                    r#""text":"hi""#,
                    "contents/a%20b.md?ref=v1",
                ),
                (
                    "github.file.read",
                    repo(json!({ "path": "docs" })),
                    r#""path":"src""#,
                    "contents/docs",
                ),
                ("github.issue.list", repo(json!({})), r#""url":null}]"#, "state=open"),
                ("github.issue.read", repo(json!({ "number": 7 })), "dana", "issues/7/comments"),
                (
                    "github.issue.create",
                    repo(json!({ "title": "=1+1" })),
                    "7",
                    r#"{"title":"=1+1"}"#,
                ),
                (
                    "github.issue.comment",
                    repo(json!({ "number": 7, "body": "b" })),
                    "url",
                    r#"comments {"body":"b"}"#,
                ),
                ("github.pull_request.list", repo(json!({})), "a pull", "pulls?"),
                ("github.pull_request.read", repo(json!({ "number": 7 })), "a.rs", "pulls/7/files"),
                (
                    "github.pull_request.create",
                    repo(json!({ "title": "t", "head": "h", "base": "b" })),
                    "7",
                    r#""head":"h""#,
                ),
            ],
        ),
        "ethereum" => (
            |it| json!({ "result": if it.text().contains("ByNumber") { json!({ "number": "0x10", "timestamp": "0x15180" }) } else { json!("0x100000000000000000000000000000000") } }),
            vec![
                (
                    "ethereum.chain.read",
                    json!({}),
                    "chain_id",
                    r#""method":"eth_chainId","params":[]"#,
                ),
                ("ethereum.block.read", json!({}), "1970-01-02", r#"["latest",false]"#),
                (
                    "ethereum.balance.read",
                    json!({ "address": address }),
                    "340282366920938463463374607431768211456",
                    "eth_getBalance",
                ),
                ("ethereum.transaction.read", hash.clone(), "0x1", "ByHash"),
                ("ethereum.receipt.read", hash, "0x1", "Receipt"),
                (
                    "ethereum.contract.read",
                    json!({ "to": address, "data": "0x00" }),
                    "0x1",
                    r#"[{"data":"0x00","input":"0x00","to""#,
                ),
            ],
        ),
        _ => (
            |_| json!({ "data": [{ "id": "small", "embedding": [0.5] }], "choices": [{ "message": { "content": "Yes" } }] }),
            vec![
                ("inference.model.list", json!({}), "small", "/models"),
                (
                    "inference.chat.complete",
                    json!({ "model": "m", "prompt": "p" }),
                    "Yes",
                    r#"{"messages":[{"content":"p","role":"user"}],"model":"m"}"#,
                ),
                (
                    "inference.embedding.create",
                    json!({ "model": "m", "input": ["a"] }),
                    "[[0.5]]",
                    "/embeddings",
                ),
            ],
        ),
    }
}

struct Token;

#[async_trait]
impl SecretSource for Token {
    async fn resolve(&self, _: &SecretRequest<'_>) -> Result<SecretString> {
        Ok(TOKEN.into())
    }
}

/// Runs every operation, and returns all that was sent.
async fn exercise(bridge: &Bridge) -> Vec<Received> {
    let (answer, cases) = script(&bridge.id);
    let server =
        Server::start(move |it| ([("content-type", "application/json")], answer(it).to_string()))
            .await;
    let mut settings = BridgeSettings::builtin(&bridge.id);
    settings.base_url = Some(server.url());
    settings.credential = (bridge.authority != BridgeAuthority::None)
        .then(|| CredentialReference::bearer_env("TOKEN"));
    let (tools, admin) = Builder::new().secrets(Token).build().unwrap();
    assert_eq!(
        admin.add_connector(BridgeConnector::new("b", settings).unwrap()).await.unwrap().skipped,
        []
    );
    let entries = admin.proposed(&Pattern::all()).await.unwrap();
    admin.approve(&entries, &Reviewer::admin("owner")).await.unwrap();
    assert!(
        entries
            .iter()
            .all(|it| cases.iter().any(|case| it.contract.capability_id.as_str() == case.0)),
        "{}",
        bridge.id
    );
    for (id, arguments, in_result, in_request) in cases {
        let outcome = tools
            .call(
                CallRequest::new(Caller::new("agent"), ToolProposal::new(id, arguments))
                    .with_approver(&admin.right_to_answer(), Answer::allow("owner")),
            )
            .await;
        assert_eq!(outcome.error, None, "{id} of {}", bridge.id);
        let (result, sent) = (outcome.result.unwrap(), server.last());
        let (result, sent) = (
            canonical::to_string(&result.structured_fields).unwrap() + &result.plain_text,
            format!("{} {}", sent.uri, sent.text()),
        );
        assert!(
            result.contains(in_result) && sent.contains(in_request),
            "{id}: {result} after {sent}"
        );
    }
    server.received()
}

#[tokio::test]
async fn every_operation_builds_its_request_and_shapes_its_result() {
    for bridge in Bridge::builtin().unwrap() {
        let has_token = |it: &Received| it.header("authorization").ends_with(TOKEN);
        assert!(
            exercise(&bridge)
                .await
                .iter()
                .all(|it| has_token(it) == (bridge.authority != BridgeAuthority::None))
        );
    }
}

#[tokio::test]
#[ignore = "needs the corpus and Prism"]
async fn the_publishers_descriptions_accept_every_request() {
    for (id, file, paths) in [
        ("gmail", "google-gmail.yaml", ""),
        ("google-calendar", "google-calendar.yaml", ""),
        ("google-drive", "google-drive.yaml", ""),
        (
            "github",
            "github-rest.json",
            r"^/user/repos|^/repos/.owner./.repo.($|/contents|/issues|/pulls)",
        ),
    ] {
        let (gcs, port) = (Gcs::new(), free_port());
        let sent = exercise(&Bridge::find(id).unwrap()).await;
        let mut requests: Vec<_> = sent
            .iter()
            .map(|it| json!({ "method": it.method, "uri": it.uri, "body": it.text() }))
            .collect();
        let paged = sent.iter().find(|it| it.uri.contains("=2") || it.uri.contains("=50")).unwrap();
        requests.push(json!({ "method": "GET", "uri": paged.uri.replace("=2", "=wrong").replace("=50", "=wrong") }));
        gcs.write("requests.json", json!(requests).to_string());
        let description = gcs_testing::corpus("openapi").join(file).display().to_string();
        succeed(&gcs, &["node", &installed("node/for_prism.mjs"), &description, "api.json", paths])
            .await;
        let prism = installed("node/node_modules/.bin/prism");
        let _prism = start(
            &gcs,
            &[&prism, "mock", "--multiprocess=false", "-h", "127.0.0.1", "-p", &port, "api.json"],
            &port,
        )
        .await;
        succeed(&gcs, &["node", &installed("node/replay.mjs"), "api.json", "requests.json", &port])
            .await;
        crate::mcp::eventually("Prism refuses the wrong one", async || {
            gcs.read("server.log").contains("must be integer")
        })
        .await;
        let log = gcs.read("server.log");
        assert_eq!(
            log.matches("The request passed the validation rules").count(),
            sent.len(),
            "{log}"
        );
    }
}

#[tokio::test]
async fn a_bridge_asks_for_least_scopes_shows_what_it_sends_and_keeps_values_in_place() {
    let gcs = Gcs::new();
    gcs.run("add bridge g https://www.googleapis.com")
        .await
        .expect(1, "google-calendar, google-drive");
    gcs.run("add bridge g gmail --base-url http://mail.example").await.expect(1, "HTTPS");
    let mut settings = BridgeSettings::builtin("gmail");
    settings.read_only = true;
    let credentials = BridgeConnector::new("g", settings).unwrap().record().authority.credentials;
    assert_eq!(
        json!(credentials["token"].oauth.as_ref().unwrap().scopes),
        json!(["https://www.googleapis.com/auth/gmail.readonly"])
    );
    gcs.ok("add bridge g gmail").await;
    gcs.ok("add bridge h github").await;
    gcs.ok("add bridge c google-calendar").await;
    gcs.ok("approve *").await;
    gcs.run("call email.message.search").await.expect(1, "gcs login g");
    for (call, code, words) in [
        (
            r#"email.message.send --args {"to":["a@b"],"subject":"s","text":"legible"}"#,
            0,
            "legible",
        ),
        (
            r#"email.message.send --args {"to":["a@b"],"subject":"s\r\nBcc:c@d","text":""}"#,
            1,
            "one line",
        ),
        (
            r#"email.message.search --args {"sender":"a\"b","after":"1970-01-02"}"#,
            0,
            "q=from%3A%22a%20b%22%20after%3A86400",
        ),
        (r#"email.message.search --args {"after":"soon"}"#, 1, "must be a date"),
        (
            r#"calendar.event.create --args {"summary":"a","start":"2030-01-01","end":"2030-01-02T09:00Z"}"#,
            1,
            "both be dates",
        ),
        (r#"email.message.read --args {"id":".."}"#, 1, "part of a path"),
        (
            r#"github.file.read --args {"owner":"o","repo":"r","path":"a/../../../x"}"#,
            1,
            "part of a path",
        ),
    ] {
        gcs.run(&format!("call --dry-run {call}")).await.expect(code, words);
    }
}

#[tokio::test]
async fn the_manuals_manifest_works_and_a_loose_one_is_refused() {
    let (gcs, server) = (
        Gcs::new(),
        Server::start(|_| ([("content-type", "application/json")], r#"{"hits":[{"name":"Tea"}]}"#))
            .await,
    );
    let manifest = include_str!("../../../docs/bridges.md")
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    gcs.write("shop.toml", manifest);
    gcs.ok(&format!(
        "add bridge shop shop.toml --bearer-env API_TOKEN --base-url {}",
        server.url()
    ))
    .await;
    gcs.ok("approve *").await;
    gcs.run(r#"call shop.item.search --args {"shelf":"a","query":"b"}"#).await.expect(0, "Tea");
    assert_eq!(
        (&*server.last().uri, server.last().header("x-api-key")),
        ("/shelves/a/items?limit=20&q=b", TOKEN)
    );
    for (own, loose, words) in [
        ("https://", "http://", "HTTPS"),
        ("https://", "https://*.", "exact"),
        ("reads_only", "always", "reads_only"),
    ] {
        gcs.write("loose.toml", manifest.replace(own, loose));
        gcs.run("add bridge loose loose.toml").await.expect(1, words);
    }
}
