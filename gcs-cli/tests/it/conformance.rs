//! The conformance kit, on all that we ship and on what is broken on purpose.

use std::sync::atomic::{AtomicU32, Ordering};

use gcs_capability::connector::Body;
use gcs_capability::store::Expect;
use gcs_capability::testing::{check_connector, check_store};
use gcs_capability::*;
use gcs_testing::Postgres;
use serde_json::json;

use crate::faults::Wrapped;
use crate::fixtures::*;

#[tokio::test]
async fn the_memory_and_sqlite_stores_pass_and_broken_ones_fail() {
    let gcs = Gcs::new();
    check_store(&MemoryStore::new()).await.unwrap();
    check_store(&SqliteStore::open(gcs.path("store.db")).unwrap()).await.unwrap();
    let faults: [(fn(&mut Batch), _); 4] = [
        (|it| it.writes.iter_mut().for_each(|it| it.expect = Expect::Any), "not absent"),
        (|it| it.expect_revision = None, "another revision"),
        (|it| it.advance_revision = true, "advances the revision"),
        (|it| it.trims.clear(), "trim"),
    ];
    for (fault, promise) in faults {
        let broken = Wrapped::new(std::sync::Arc::new(MemoryStore::new()), move |batch| {
            (fault(batch), None).1
        });
        assert!(check_store(&broken).await.unwrap_err().message().contains(promise), "{promise}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_postgres_store_passes_over_tls_and_refuses_a_newer_format() {
    let (server, mut network) = (Postgres::start(), NetworkSettings::default());
    server.sql("ALTER DATABASE postgres SET default_transaction_isolation = serializable");
    let open = |network: &NetworkSettings| {
        PostgresStore::new(&(server.url("boss") + "?sslmode=require"), network).unwrap()
    };
    assert!(open(&network).revision().await.unwrap_err().message().contains("certificate"));
    network.extra_roots_pem = server.certificate.clone().into();
    check_store(&open(&network)).await.unwrap();
    server.sql("UPDATE gcs_state SET format = 99");
    assert!(open(&network).revision().await.unwrap_err().message().contains("format 99"));
    assert_eq!(server.sql("SELECT format FROM gcs_state"), "99");
    let connector =
        PostgresConnector::new("db", PostgresSettings::new(server.url("boss"))).unwrap();
    check_connector(
        connector,
        Builder::new(),
        [ToolProposal::new("database.schema.read", json!({}))],
    )
    .await
    .unwrap();
}

#[tokio::test]
async fn every_kind_of_connector_passes() {
    let (gcs, server) = (Gcs::new(), echoing_server().await);
    let (url, seeds) = (server.url(), concat!(env!("CARGO_MANIFEST_DIR"), "/../fuzz/seeds"));
    std::fs::create_dir(gcs.path("data")).unwrap();
    gcs.write("a.db", "");
    gcs.write(
        "tools.toml",
        "[commands.get_nothing]\ndescription = 'Gets nothing.'\nclass = 'read'\nargv = ['true']",
    );
    gcs.write(
        "a.wasm",
        wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#)
            .unwrap(),
    );
    let signed = gcs.run("sign a.wasm").await.stdout;
    gcs.write("a.toml", format!("module = 'a.wasm'\n{signed}\n[operations.get_nothing]\ndescription = 'Gets nothing.'\nclass = 'read'"));
    for add in [
        format!("openapi a {seeds}/openapi/shop.yaml --base-url {url}"),
        format!("graphql b {seeds}/graphql/shop.graphql --base-url {url}"),
        format!("grpc c {seeds}/grpc/shop.proto --base-url {url}"),
        format!("bridge d ethereum --base-url {url}"),
        format!("web e {url}"),
        format!("mcp f --no-sandbox --include f.get_echo -- {}", gcs_testing::mcp_fixture()),
    ]
    .into_iter()
    .chain(
        [
            "files g data",
            "mail h data",
            "calendar i data --writable",
            "contacts j data",
            "notes k data",
            "sqlite l a.db",
            "process m tools.toml --no-sandbox",
            "wasm n a.toml",
        ]
        .map(String::from),
    ) {
        gcs.ok(&format!("add {add}")).await;
    }
    for (name, config) in ConfigFile::new(gcs.path("home/gcs.toml")).load().unwrap().connectors {
        let verdict = check_connector(
            ConnectorKinds::builtin().make(&name, &config).unwrap(),
            Builder::new().inherit_environment(),
            [],
        )
        .await;
        assert_eq!(verdict, Ok(()), "{}", config.kind);
    }
}

/// A native connector with one flaw.
struct Flawed(NativeConnector, &'static str, AtomicU32);

#[async_trait]
impl Connector for Flawed {
    fn record(&self) -> ConnectorRecord {
        self.0.record()
    }

    async fn discover(&self, grant: Grant) -> Result<Discovery> {
        let mut found = self.0.discover(grant).await?;
        let contract = &mut found.proposals[0].contract;
        match self.1 {
            "same contracts" => {
                contract.description += &self.2.fetch_add(1, Ordering::SeqCst).to_string()
            }
            "is usable" => contract.input_schema = json!({ "type": 7 }),
            _ => {}
        }
        Ok(found)
    }

    fn plan(&self, _: &PlanRequest<'_>) -> Result<Plan> {
        let payload = json!((self.1 == "same plan").then(|| self.2.fetch_add(1, Ordering::SeqCst)));
        Ok(Plan::exact([Step::Payload { summary: "act".into(), payload }]))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        assert_ne!(self.1, "panicked");
        if self.1 == "departed" {
            let _ = permit.http().send(&HttpRequest::new("GET", "http://127.0.0.1:1/")).await;
        }
        self.0.execute(permit).await
    }
}

#[tokio::test]
async fn broken_connectors_fail() {
    let native =
        NativeConnector::new("a").unwrap().read("a.get", "Gets.", async |(): ()| Ok::<_, Error>(1));
    check_connector(native.clone(), Builder::new(), []).await.unwrap();
    for flaw in ["same contracts", "is usable", "same plan", "panicked", "departed"] {
        let error =
            check_connector(Flawed(native.clone(), flaw, AtomicU32::new(0)), Builder::new(), [])
                .await
                .unwrap_err();
        assert!(error.message().contains(flaw), "{flaw}: {error}");
    }
}

/// A mutation with a text argument, whose request this function builds.
struct Building(fn(HttpRequest, &str) -> HttpRequest);

const NOWHERE: &str = "https://api.invalid";

#[async_trait]
impl Connector for Building {
    fn record(&self) -> ConnectorRecord {
        let mut record = ConnectorRecord::new("a".parse().unwrap(), "own".parse().unwrap());
        record.authority.destinations.push(Destination::parse(NOWHERE).unwrap());
        record
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut contract =
            CapabilityContract::new(&self.record(), "a.add".parse()?, OperationClass::Write);
        contract.input_schema = json!({ "type": "object", "required": ["text"], "properties": { "text": { "type": "string" } } });
        contract.use_destination(Destination::parse(NOWHERE)?);
        Ok(Discovery::from_iter([contract]))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let bare = HttpRequest::new("POST", format!("{NOWHERE}/notes"));
        Ok(Plan::exact([Step::Http(self.0(bare, request.arguments["text"].as_str().unwrap()))]))
    }

    async fn execute(&self, _: Permit) -> Result<Output> {
        panic!("a mutation was run with made-up arguments")
    }
}

#[tokio::test]
async fn a_connector_that_does_not_encode_text_fails() {
    let check = async |build| check_connector(Building(build), Builder::new(), []).await;
    check(|it, text| it.with_query("q", text).with_json(&json!({ "text": text }))).await.unwrap();
    let careless: [fn(HttpRequest, &str) -> HttpRequest; 2] = [
        |it, text| HttpRequest::new("POST", format!("{}?q={text}", it.url)),
        |it, text| it.with_body("application/json", Body::Text(format!(r#"{{"text":"{text}"}}"#))),
    ];
    for build in careless {
        assert!(check(build).await.unwrap_err().message().contains("one value"));
    }
}
