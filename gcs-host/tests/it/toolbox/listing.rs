use gcs_host::Offer;

use super::*;

fn names(offer: &Offer) -> Vec<&str> {
    offer.tools.iter().map(|tool| tool.name()).collect()
}

#[tokio::test]
async fn a_list_beyond_its_budget_is_searched_and_takes_filters_all_the_same() {
    let listed = Bench::new().await.toolbox.offer(&ann()).await.unwrap();
    assert_eq!(
        names(&listed),
        ["lab_echo", "lab_save", "read_result", "run_script", "request_mandate"]
    );
    assert_eq!(listed.tools[0].input_schema()["properties"]["gcs_filter"]["type"], "string");

    let bench =
        Bench::with(|settings| (settings.max_list_tokens, settings.scripts) = (10, false)).await;
    let searched = bench.toolbox.offer(&ann()).await.unwrap();
    assert_eq!(
        names(&searched),
        ["search_tools", "describe_tool", "call_tool", "read_result", "request_mandate"]
    );

    assert_says(said(&bench.call("search_tools", json!({ "query": "keeps" })).await), "lab_save");
    let call = json!({ "name": "lab_echo", "arguments": { "value": [1, 2] }, "gcs_filter": "add" });
    assert_eq!(bench.call("call_tool", call).await.result.text, "3");
    assert_eq!(status(&bench.script("return 1").await), CallStatus::Denied);
}

#[tokio::test]
async fn a_callers_own_tool_keeps_its_name() {
    let bench = Bench::new().await;
    bench
        .add(
            NativeConnector::new("run")
                .unwrap()
                .read("run.script", "Theirs.", async |()| Ok::<_, String>("theirs")),
        )
        .await;
    let local = || ann().with_model(gcs_contract::ModelLocation::Local);

    assert!(names(&bench.toolbox.offer(&local()).await.unwrap()).contains(&"gcs_run_script"));
    assert_says(said(&bench.call_as(local(), "run_script", json!({})).await), "theirs");
    assert_eq!(
        bench.call_as(local(), "gcs_run_script", json!({ "code": "return 2" })).await.result.text,
        "2"
    );
}
