use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gcs_capability::{
    Builder, Caller, Embedder, LocalEmbedder, NativeConnector, Pattern, Reviewer, SearchRequest,
    ToolIntermediary, async_trait,
};
use gcs_testing::{Server, corpus, unportable};
use serde_json::{Map, Value, json};

use crate::fixtures::*;
use crate::mcp::client::*;
use crate::outside::installed;

#[tokio::test]
async fn above_a_hundred_tools_three_stand_in_for_them_under_the_same_governance() {
    let (gcs, server) = (Gcs::new(), Server::start(|_| "sunny").await);
    let mut paths: Map<_, _> =
        (0..100).map(|number| (format!("/n{number}"), json!({ "get": {} }))).collect();
    let forecast = json!({ "get": { "summary": "Shows weather forecasts." }, "put": { "summary": "Sets the weather." }, "delete": { "summary": "Ends all weather." } });
    paths.insert("/sky".into(), forecast);
    gcs.write("api.json", json!({ "openapi": "3.0.0", "paths": paths }).to_string());
    gcs.ok(&format!("add openapi api api.json --base-url {}", server.url())).await;
    gcs.ok("reject api.delete_sky").await;
    gcs.ok("approve *").await;
    assert_eq!(gcs.ok("search forecasting wether").await[0]["capability_id"], "api.get_sky");

    let mut client = Client::plain(&gcs).await;
    assert_eq!(
        client.names().await,
        ["search_tools", "describe_tool", "call_tool", "request_mandate"]
    );
    assert!(
        client.tools().await.iter().all(|tool| unportable("tool", &tool["inputSchema"]).is_none())
    );
    let found = client.call("search_tools", json!({ "query": "weather" })).await;
    assert_eq!(text_of(&found).parse::<Value>().unwrap()["tools"].as_array().unwrap().len(), 2);
    for (name, is_known, expected) in [
        ("api_get_sky", true, "completed"),
        ("api_put_sky", true, "approval_pending"),
        ("api_delete_sky", false, "denied"),
    ] {
        assert_eq!(
            text_of(&client.call("describe_tool", json!({ "name": name })).await)
                .contains("input_schema"),
            is_known
        );
        assert_eq!(
            status(&client.call("call_tool", json!({ "name": name, "arguments": "{}" })).await),
            expected
        );
    }
    assert_eq!(server.seen(), ["GET /sky"]);
    assert_eq!(
        Client::start(&gcs, "serve --tools all", OLD, Value::Null).await.tools().await.len(),
        106
    );
    gcs.run("status").await.expect(0, "gcs serve offers search in its place");
}

/// The share of MetaTool's queries, of one in `step`, whose tool is among the first five.
async fn recall_on_metatool(builder: Builder, step: usize) -> f64 {
    let read = |name: &str| std::fs::read_to_string(corpus("search/metatool").join(name)).unwrap();
    let described: Map<String, Value> = serde_json::from_str(&read("plugin_des.json")).unwrap();
    let id = |name: &str| format!("tool.{}", heck::AsSnakeCase(name));
    let mut connector = NativeConnector::new("tool").unwrap();
    for (name, description) in &described {
        connector = connector
            .read(&id(name), description.as_str().unwrap(), async |()| Ok::<_, String>(()));
    }
    let (tools, admin) = builder.build().unwrap();
    assert_eq!(admin.add_connector(connector).await.unwrap().proposed.len(), 199);
    admin
        .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
        .await
        .unwrap();
    admin.catalog().prepare_search().await.unwrap();

    let (mut queries, mut first, mut among_five) = (0.0, 0.0, 0.0);
    for row in csv::Reader::from_reader(read("all_clean_data.csv").as_bytes())
        .records()
        .step_by(step)
        .map(Result::unwrap)
    {
        let found =
            tools.search(SearchRequest::new(&Caller::new("agent"), &row[0], 5)).await.unwrap();
        let place = found.iter().position(|tool| tool.contract().capability_id == &*id(&row[1]));
        queries += 1.0;
        first += f64::from(u8::from(place == Some(0)));
        among_five += f64::from(u8::from(place.is_some()));
    }
    println!(
        "{queries} queries: recall@1 {:.3}, recall@5 {:.3}",
        first / queries,
        among_five / queries
    );
    assert_eq!(queries, 20_614_usize.div_ceil(step) as f64);
    among_five / queries
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn search_finds_the_tool_that_metatool_labels_for_most_queries() {
    assert!(recall_on_metatool(Builder::new(), 1).await >= 0.635);
}

#[tokio::test]
#[ignore = "needs the corpus, and downloads the model"]
async fn with_the_model_search_finds_the_tool_that_metatool_labels_more_often() {
    let model = LocalEmbedder::new(installed("model"));
    if model.verify().await.is_err() {
        model.fetch(LocalEmbedder::SOURCE, &Default::default()).await.unwrap();
    }

    let (gcs, _server) = Gcs::with_shop().await;
    gcs.ok("approve *").await;
    assert_eq!(gcs.ok("search merchandise").await, json!([]));
    gcs.ok(&format!("embedder fetch --from {}", model.folder().display())).await;
    assert_eq!(gcs.ok("search merchandise").await[0]["connector_id"], "shop");
    gcs.ok("embedder remove").await;
    assert_eq!(gcs.ok("search merchandise").await, json!([]));

    assert!(recall_on_metatool(Builder::new().embedder(model), 29).await >= 0.76);
}

#[tokio::test]
async fn a_model_that_is_not_the_pinned_one_is_not_kept() {
    let (gcs, server) = (Gcs::new(), Server::start(|_| "another model").await);
    gcs.run(&format!("embedder fetch --from {}", server.url())).await.expect(1, "not the pinned");
    assert_eq!(gcs.ok("embedder").await["is_present"], false);
}

/// Takes "sky" and "weather" for the same, and counts the texts that it is given.
struct Synonyms(Arc<AtomicUsize>);

#[async_trait]
impl Embedder for Synonyms {
    fn name(&self) -> String {
        "synonyms".into()
    }

    async fn embed(&self, texts: &[String]) -> gcs_capability::Result<Vec<Vec<f32>>> {
        self.0.fetch_add(texts.len(), Ordering::SeqCst);
        let vector = |text: &String| match text {
            _ if text.contains("broken") => vec![f32::NAN],
            _ if text.contains("sky") || text.contains("weather") => vec![3.0, 0.0],
            _ => vec![0.0, 1.0],
        };
        Ok(texts.iter().map(vector).collect())
    }
}

#[tokio::test]
async fn a_hosts_embedder_finds_by_meaning_and_its_vectors_outlast_the_process() {
    let (cache, embedded) = (Gcs::new(), Arc::new(AtomicUsize::new(0)));

    for expected_texts in [2 + 2, 2] {
        let builder = Builder::new()
            .cache_folder(cache.path("cache"))
            .embedder(Synonyms(Arc::clone(&embedded)));
        let (tools, admin) = builder.build().unwrap();
        let nothing = async |()| Ok::<_, String>(());
        let connector =
            NativeConnector::new("a").unwrap().read("a.forecast", "The weather.", nothing);
        admin.add_connector(connector.read("a.clock", "The time.", nothing)).await.unwrap();
        admin
            .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
            .await
            .unwrap();

        for (query, expected) in [("sky", "a_forecast"), ("broken clock", "a_clock")] {
            let found =
                tools.search(SearchRequest::new(&Caller::new("agent"), query, 5)).await.unwrap();
            assert_eq!(Vec::from_iter(found.iter().map(|tool| tool.name())), [expected]);
        }
        assert_eq!(embedded.swap(0, Ordering::SeqCst), expected_texts);
    }
}
