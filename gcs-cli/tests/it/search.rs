use gcs_capability::{
    Builder, Caller, NativeConnector, Pattern, Reviewer, SearchRequest, ToolIntermediary,
};
use gcs_testing::{Server, corpus, unportable};
use serde_json::{Map, Value, json};

use crate::fixtures::*;
use crate::mcp::client::*;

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
    assert_eq!(found["structuredContent"]["tools"].as_array().unwrap().len(), 2);
    for (name, is_known, expected) in [
        ("api_get_sky", true, "completed"),
        ("api_put_sky", true, "approval_pending"),
        ("api_delete_sky", false, "denied"),
    ] {
        assert_eq!(client.call("describe_tool", json!({ "name": name })).await["structuredContent"]["input_schema"].is_object(), is_known);
        assert_eq!(
            status(&client.call("call_tool", json!({ "name": name, "arguments": "{}" })).await),
            expected
        );
    }
    assert_eq!(server.seen(), ["GET /sky"]);
    assert_eq!(
        Client::start(&gcs, "serve --tools all", OLD, Value::Null).await.tools().await.len(),
        103
    );
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn search_finds_the_tool_that_metatool_labels_for_most_queries() {
    let read = |name: &str| std::fs::read_to_string(corpus("search/metatool").join(name)).unwrap();
    let described: Map<String, Value> = serde_json::from_str(&read("plugin_des.json")).unwrap();
    let id = |name: &str| format!("tool.{}", heck::AsSnakeCase(name));
    let mut connector = NativeConnector::new("tool").unwrap();
    for (name, description) in &described {
        connector = connector
            .read(&id(name), description.as_str().unwrap(), async |()| Ok::<_, String>(()));
    }
    let (tools, admin) = Builder::new().build().unwrap();
    assert_eq!(admin.add_connector(connector).await.unwrap().proposed.len(), 199);
    admin
        .approve(&admin.proposed(&Pattern::all()).await.unwrap(), &Reviewer::admin("owner"))
        .await
        .unwrap();

    let (mut queries, mut first, mut among_five) = (0.0, 0.0, 0.0);
    for row in csv::Reader::from_reader(read("all_clean_data.csv").as_bytes())
        .records()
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
    assert!(queries == 20_614.0 && among_five / queries >= 0.60);
}
