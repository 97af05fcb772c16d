use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_testing::unportable;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::*;

#[tokio::test]
async fn a_models_names_and_arguments_are_accepted_as_they_were_offered() {
    let node = json!({ "$ref": "#/$defs/node" });
    let connector = Scripted::read().with(|it| {
        it.contract.capability_id = format!("lab.{}", "long_".repeat(20)).parse().unwrap();
        it.contract.input_schema = json!({
            "type": "object",
            "properties": { "sent<": { "type": ["integer", "null"] }, "ids[]": { "type": "array" }, "ids": true, "tree": node },
            "oneOf": [{ "properties": { "a": { "pattern": "(?!x)", "type": "string" } }, "required": ["a"] }, { "required": ["b"] }],
            "required": ["sent<"],
            "$defs": { "node": { "type": "object", "properties": { "left": node, "right": node } } },
        });
    });
    let lab = connector.approved().await;
    let tool = lab.tools.tools(&agent()).await.unwrap().remove(0);
    let (name, schema) = (tool.name(), tool.input_schema());
    assert_eq!(unportable(name, schema), None);
    assert_eq!(
        (&tool.to_openai()["function"]["parameters"], &tool.to_anthropic()["input_schema"]),
        (schema, schema)
    );
    assert_eq!(schema["required"], json!(["sent_lt"]));

    let ids = schema["properties"]
        .as_object()
        .unwrap()
        .keys()
        .find(|name| name.starts_with("ids_"))
        .unwrap();
    let call = async |arguments: Value| {
        lab.send(CallRequest::new(agent(), ToolProposal::new(name, arguments.to_string().into())))
            .await
    };
    let outcome = call(json!({ "sent_lt": "5", ids: "[1]", "ids": 2, "a": "y" })).await;
    assert_eq!(
        outcome.result.unwrap().structured_fields,
        json!({ "sent<": 5, "ids[]": [1], "ids": 2, "a": "y" })
    );
    assert_eq!(ending(&call(json!({ "sent_lt": 5 })).await), "failed: invalid_arguments");
}

#[tokio::test]
async fn every_outcome_becomes_a_tool_result() {
    let lab = Scripted::write()
        .executing(|_| async { Ok(Output::media(Media::new("image/png", vec![0, 1, 2]))) })
        .approved()
        .await;
    let waiting = ToolResult::new(&lab.call(json!({})).await, 1000);
    assert!(waiting.is_error && waiting.text.contains("waits for a person"));
    let denied =
        lab.send(request(json!({})).with_approver(&lab.right(), Answer::deny("owner"))).await;
    assert!(ToolResult::new(&denied, 1000).text.starts_with("Denied"));
    let image = ToolResult::new(&lab.call_allowed(json!({})).await, 1000);
    assert_eq!(image.to_anthropic("1")["content"][0]["source"]["data"], "AAEC");
    assert!(image.to_openai("1")["content"].as_str().unwrap().contains("3 bytes of image/png"));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![any::<i64>().prop_map(Value::from), "[aé😀\"\n]{0,300}".prop_map(Value::from)];
    leaf.prop_recursive(4, 200, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..20).prop_map(Value::from),
            prop::collection::btree_map("[a-z\"]{1,40}", inner, 0..20).prop_map(Value::from_iter),
        ]
    })
}

async fn shown(output: Output, limit: usize) -> ToolResult {
    let lab = Scripted::read()
        .executing(move |_| std::future::ready(Ok(output.clone())))
        .approved()
        .await;
    ToolResult::new(&lab.call(json!({})).await, limit)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_cut_result_fits_stays_json_and_says_so(value in any_json(), limit in 256_usize..3000) {
        let (whole, runtime) = (json!([value]), tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        let result = runtime.block_on(shown(Output::json(whole.clone()), limit));
        let parsed: Value = result.text.parse()?;
        prop_assert!(result.text.len() <= limit, "{}", result.text);
        prop_assert!(parsed == whole || (result.is_cut && parsed["cut"].is_string()));
    }
}

#[tokio::test]
async fn a_cut_keeps_the_cursor_and_whole_characters() {
    let page = json!({ "items": vec![json!({ "name": "a" }); 500], "next": "abc" });
    let kept: Value = shown(Output::json(page), 1000).await.text.parse().unwrap();
    assert_eq!(
        [&kept["partial_result"]["next"], &kept["partial_result"]["items"][9]["name"]],
        ["abc", "a"]
    );

    let spaced = format!("[\n  18446744073709551617,\n  \"{}\"\n]", "a".repeat(2000));
    assert!(shown(Output::text(spaced), 500).await.text.contains("[18446744073709551617,"));
    let escaped = format!("[\"{}\"]", "\\ud83d\\ude00".repeat(500));
    for limit in 300..312 {
        let kept: Value = shown(Output::text(&escaped), limit).await.text.parse().unwrap();
        assert!(kept["partial_result"][0].as_str().unwrap().ends_with("😀…"));
    }

    let text = shown(Output::text("😀".repeat(500)), 301).await.text;
    assert!(text.len() <= 301 && text.starts_with('😀') && text.contains("2000 bytes"));
}

struct Slow;

#[async_trait]
impl Attendant for Slow {
    async fn ask(&self, question: &Question) -> Reply {
        tokio::time::sleep(Duration::from_millis(400)).await;
        Reply::Accepted(question.message.clone().into())
    }
}

#[tokio::test]
async fn the_deadline_stands_still_while_a_person_answers_a_sanitized_question() {
    let connector = Scripted::read().executing(|permit| async move {
        Ok(Output::text(format!("{:?}", permit.ask("key", "wh\u{200b}o", json!({})).await)))
    });
    let lab = connector.approved_in(limited(|limits| limits.call_timeout_ms = 200)).await;
    let outcome = lab.send(request(json!({})).with_answering_attendant(&lab.right(), Slow)).await;
    assert_eq!(
        outcome.result.unwrap().plain_text,
        r#"Accepted(String("[Note from the tool gateway: hidden characters removed: 1.]\nwho"))"#
    );

    // Whoever holds only the calling handle can listen, but not answer for the person.
    let outcome = lab.send(request(json!({})).with_attendant(Slow)).await;
    assert_eq!(outcome.result.unwrap().plain_text, "Declined");
}

#[tokio::test]
async fn a_token_lapses_and_cannot_be_written_into_the_store() {
    use secrecy::ExposeSecret;
    let (store, clock) = (Arc::new(MemoryStore::new()), TestClock::default());
    let lab = Lab::new(node(&store).clock(clock.clone()));
    let (_, brief) = lab.admin.tokens().create(agent(), Some(10)).await.unwrap();
    let (_, lasting) = lab.admin.tokens().create(agent(), None).await.unwrap();
    let caller = async |token: &secrecy::SecretString| {
        lab.tools
            .authenticate(gcs_intermediary::AuthRequest::bearer(token.expose_secret()))
            .await
            .unwrap()
    };
    clock.advance(10);
    assert_eq!((caller(&brief).await, caller(&lasting).await), (None, Some(agent())));
    tamper(&*store, "token/", |text| text.replace("agent", "admin")).await;
    assert_eq!(caller(&lasting).await, None);
}
