//! Real MCP servers do a job behind `gcs serve`, with only the options that `gcs` proposed.
//!
//! `docs/sandbox.md` lists them, and each test checks its row.

use gcs_testing::{Postgres, Server, provided};
use serde_json::{Value, json};

use super::*;
use crate::mcp::client::{Client, OLD};
use crate::outside::*;

const MANUAL: &str = include_str!("../../../../docs/sandbox.md");

struct Trial {
    gcs: Gcs,
    package: &'static str,
    /// The options that `gcs` must come to propose. It is allowed no others.
    expected: Vec<String>,
    allowed: Vec<String>,
}

impl Trial {
    fn new(package: &'static str) -> Self {
        let mut gcs = bench(Machine::AsItIs);
        let uv = installed("python/bin");
        gcs.variables.push(("PATH", format!("{}:{uv}", system_first())));
        Self { gcs, package, expected: Vec::new(), allowed: Vec::new() }
    }

    fn expecting(mut self, option: &str, value: &str) -> Self {
        let is_folder = matches!(option, "--allow-read" | "--allow-write");
        let value = if is_folder { self.gcs.text_of_path(value) } else { value.to_owned() };
        self.expected.push(format!("{option} {value}"));
        self
    }

    /// Adds it as `s`. `{}` in `line` is the package, and `INSIDE` that folder.
    async fn add(&mut self, line: &str) {
        let line =
            line.replace("{}", self.package).replace("INSIDE", &self.gcs.text_of_path("inside"));
        let mut added = self.gcs.run(&format!("add mcp s {line}")).await;

        if let Some((_, rest)) = added.stderr.split_once("--yes would allow it:\n") {
            let options = self.accept(rest.lines().next().unwrap().trim());
            added = self.gcs.run(&format!("add mcp s {options} {line}")).await;
        }
        self.follow_advice(&added.expect(0, "Added").stderr).await;
    }

    fn accept(&mut self, options: &str) -> String {
        let words = shlex::split(options).unwrap();
        for option in words.chunks(2).map(|pair| pair.join(" ")) {
            assert!(self.expected.contains(&option), "{option} is proposed");
            self.allowed.push(option);
        }
        words.join(" ")
    }

    async fn follow_advice(&mut self, output: &str) {
        for options in advised_options(output) {
            let options = self.accept(&options);
            self.gcs.ok(&format!("allow s {options}")).await;
        }
        self.gcs.ok("approve *").await;
    }

    async fn client(&self) -> Client {
        let yes = json!({ "action": "accept", "content": { "decision": "allow" } });
        Client::start(&self.gcs, "serve --tools all", OLD, yes).await
    }

    /// Makes a call that is refused something, and allows what `gcs serve` then advises.
    async fn learn_from(&mut self, tool: &str, arguments: Value) {
        let mut client = self.client().await;
        let result = client.call(&format!("s_{tool}"), arguments).await;
        assert!(result.to_string().contains("the sandbox did not allow"), "{result}");

        let is_advised = async || self.gcs.read("stderr").contains("gcs allow");
        crate::mcp::eventually("the person is told", is_advised).await;
        drop(client);
        self.follow_advice(&self.gcs.read("stderr")).await;
    }

    /// Makes the calls in one session, and returns what the last gave.
    async fn work<const N: usize>(&self, calls: [(&str, Value); N]) -> String {
        assert_eq!(self.allowed, self.expected);
        let name = self.package.rsplit_once('@').unwrap().0;
        let row = MANUAL.lines().find(|line| line.starts_with('|') && line.contains(name)).unwrap();
        let listed = row.rsplit('|').nth(1).unwrap().matches("`--").count();
        assert_eq!(listed, self.allowed.len(), "{row}");
        assert!(
            self.allowed.iter().all(|option| row.contains(option.split(' ').next().unwrap())),
            "{row}"
        );

        let mut client = self.client().await;
        let mut shown = String::new();
        for (tool, arguments) in calls {
            let result = client.call(&format!("s_{tool}"), arguments).await;
            assert_eq!(result["isError"], false, "{result}");
            shown = result["content"].to_string();
        }
        shown
    }
}

async fn site() -> Server {
    let page =
        "<html><title>Tea</title><body><h1>Sencha</h1><p>Steep it for a minute.</p></body></html>";
    Server::start(move |_| ([("content-type", "text/html")], page)).await
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn filesystem_edits_a_file_and_keeps_its_mode() {
    let mut trial = Trial::new("@modelcontextprotocol/server-filesystem@2026.8.31")
        .expecting("--allow-write", "inside");
    let file = trial.gcs.path("inside/file");
    set_mode(&file, 0o750);
    trial.add("-- npx -y {} INSIDE").await;

    let edits = json!([{ "oldText": "content", "newText": "edited" }]);
    trial.work([("edit_file", json!({ "path": file, "edits": edits }))]).await;
    assert_eq!((trial.gcs.read("inside/file").as_str(), mode_of(&file)), ("edited", 0o750));
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn git_commits_as_the_user() {
    let mut trial = Trial::new("mcp-server-git@2026.10.19").expecting("--allow-write", "inside");
    trial.gcs.put("user/.gitconfig", "[user]\nname = Ana\nemail = ana@home.test");
    succeed(&trial.gcs, &["git", "init", "--quiet", "inside"]).await;
    trial.add("-- uvx {} --repository INSIDE").await;

    let project = trial.gcs.path("inside");
    trial
        .work([
            ("git_add", json!({ "repo_path": project, "files": ["file"] })),
            ("git_commit", json!({ "repo_path": project, "message": "Begin" })),
        ])
        .await;
    let log = succeed(&trial.gcs, &["git", "-C", "inside", "log", "--format=%an %ae %s"]).await;
    assert_eq!(log.trim(), "Ana ana@home.test Begin");
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn fetch_reads_a_page() {
    let site = site().await;
    let mut trial = Trial::new("mcp-server-fetch@2026.10.24")
        .expecting("--allow-host", &format!("127.0.0.1:{}", site.port));
    trial.add("-- uvx {} --allow-private-ips").await;

    let page = json!({ "url": site.url() });
    trial.learn_from("fetch", page.clone()).await;
    assert!(trial.work([("fetch", page)]).await.contains("Steep it"));
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn memory_remembers_from_one_start_to_the_next() {
    let mut trial = Trial::new("@modelcontextprotocol/server-memory@2026.8.31");
    trial.add("-- npx -y {}").await;

    let entity = json!({ "name": "Sencha", "entityType": "tea", "observations": ["is green"] });
    trial.work([("create_entities", json!({ "entities": [entity] }))]).await;
    assert!(trial.work([("read_graph", json!({}))]).await.contains("is green"));
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn time_converts_between_zones() {
    let mut trial = Trial::new("mcp-server-time@2026.10.19");
    trial.add("-- uvx {}").await;

    let arguments = json!({ "source_timezone": "Asia/Tokyo", "time": "12:00", "target_timezone": "Asia/Kolkata" });
    assert!(trial.work([("convert_time", arguments)]).await.contains("T08:30:00+05:30"));
}

#[tokio::test]
#[ignore = "needs npm, its registry and Chromium"]
async fn playwright_browses_a_page_and_pictures_it() {
    let site = site().await;
    let mut trial = Trial::new("@playwright/mcp@0.0.88")
        .expecting("--allow-host", &format!("127.0.0.1:{}", site.port));
    trial
        .add(&format!(
            "-- npx -y {{}} --headless --executable-path {}",
            provided("GCS_CHROMIUM").display()
        ))
        .await;

    let page = json!({ "url": site.url() });
    trial.learn_from("browser_navigate", page.clone()).await;
    let pictured = trial
        .work([
            ("browser_navigate", page.clone()),
            ("browser_take_screenshot", json!({ "type": "png", "scale": "css" })),
        ])
        .await;
    assert!(pictured.contains("image/png"), "{pictured}");
    let seen = trial.work([("browser_navigate", page), ("browser_snapshot", json!({}))]).await;
    assert!(seen.contains("Sencha"), "{seen}");
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn sqlite_keeps_rows_in_its_file() {
    let mut trial = Trial::new("mcp-server-sqlite@2025.4.25").expecting("--allow-write", "inside");
    trial.add("-- uvx --with mcp<2 {} --db-path INSIDE/teas.db").await;

    trial
        .work([
            ("create_table", json!({ "query": "CREATE TABLE teas (name)" })),
            ("write_query", json!({ "query": "INSERT INTO teas VALUES ('Sencha')" })),
        ])
        .await;
    let database = rusqlite::Connection::open(trial.gcs.path("inside/teas.db")).unwrap();
    assert_eq!(
        database.query_row("SELECT name FROM teas", [], |row| row.get(0)),
        Ok("Sencha".to_owned())
    );
}

#[tokio::test]
#[ignore = "needs npm, its registry and PostgreSQL"]
async fn postgres_answers_a_query() {
    let database = Postgres::start();
    database.sql("CREATE TABLE teas AS SELECT 'Sencha' AS name");
    let address = format!("127.0.0.1:{}", database.port);
    let mut trial = Trial::new("@modelcontextprotocol/server-postgres@0.6.2")
        .expecting("--allow-host", &address);
    trial.add(&format!("-- npx -y {{}} {}", database.url("boss"))).await;

    assert!(
        trial.work([("query", json!({ "sql": "SELECT name FROM teas" }))]).await.contains("Sencha")
    );
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn code_index_finds_a_function() {
    let mut trial = Trial::new("code-index-mcp@2.17.1").expecting("--allow-write", "inside");
    trial.gcs.put("inside/brew.py", "def steep(minutes):\n    return minutes * 60\n");
    trial.add("-- uvx {} --project-path INSIDE").await;

    let found = trial
        .work([
            ("build_deep_index", json!({})),
            ("get_symbol_body", json!({ "file_path": "brew.py", "symbol_name": "steep" })),
        ])
        .await;
    assert!(found.contains("minutes * 60"), "{found}");
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn gitlab_reads_a_file_with_a_token_that_it_never_holds() {
    let api = Server::start(|request| {
        assert_eq!(request.header("authorization"), format!("Bearer {TOKEN}"));
        let mut file = json!({ "size": 6, "encoding": "base64", "content": "U2VuY2hh" });
        for field in [
            "file_name",
            "file_path",
            "content_sha256",
            "ref",
            "blob_id",
            "commit_id",
            "last_commit_id",
        ] {
            file[field] = "any".into();
        }
        ([("content-type", "application/json")], file.to_string())
    })
    .await;

    let (url, variable) = (api.url(), "GITLAB_PERSONAL_ACCESS_TOKEN");
    let mut trial = Trial::new("@modelcontextprotocol/server-gitlab@2025.4.25")
        .expecting("--allow-host", &url)
        .expecting("--secret-host", &format!("{variable}={url}"));
    trial
        .add(&format!(
            "--env GITLAB_API_URL={url}/api/v4 --secret-env {variable}=API_TOKEN -- npx -y {{}}"
        ))
        .await;

    let file = json!({ "project_id": "1", "file_path": "tea.md" });
    assert!(trial.work([("get_file_contents", file)]).await.contains("Sencha"));
}

#[tokio::test]
#[ignore = "needs uv and its registry"]
async fn excel_makes_a_workbook() {
    let mut trial = Trial::new("excel-mcp-server@2.2.2").expecting("--allow-write", "inside");
    trial.add("-- uvx {} stdio").await;

    let workbook = json!({ "path": trial.gcs.path("inside/teas.xlsx"), "sheets": ["Greens"] });
    trial.learn_from("create_workbook", workbook.clone()).await;
    let described = trial
        .work([
            ("create_workbook", workbook.clone()),
            ("describe_workbook", json!({ "path": workbook["path"] })),
        ])
        .await;
    assert!(described.contains("Greens") && trial.gcs.path("inside/teas.xlsx").exists());
}

#[tokio::test]
#[ignore = "needs npm and its registry"]
async fn repomix_packs_a_project() {
    let mut trial = Trial::new("repomix@1.19.0").expecting("--allow-read", "inside");
    trial.gcs.put("inside/brew.py", "def steep(): pass\n");
    trial.add("-- npx -y {} --mcp").await;

    let project = json!({ "directory": trial.gcs.path("inside") });
    trial.learn_from("pack_codebase", project.clone()).await;
    assert!(trial.work([("pack_codebase", project)]).await.contains("brew.py"));
}
