//! The JSON in which a binding for another language passes the library's values.

use std::time::Duration;

use gcs_contract::{ErrorCode, Pattern, TenantId, ToolProposal};
use gcs_intermediary::{Answer, Builder, CallRequest, Event, Lasting, Reply, ToolIntermediary};
use serde_json::{from_value, json};

use crate::fixtures::{ID, Lab, Scripted, agent};

#[test]
fn an_answer_is_read_with_the_narrowest_defaults_and_no_unknown_field() {
    let read = |json| from_value::<Answer>(json).ok();
    assert_eq!(read(json!({ "allowed": true, "decided_by": "dana" })), Some(Answer::allow("dana")));
    assert_eq!(read(json!({ "decided_by": "dana" })), None);
    assert_eq!(read(json!({ "allowed": true, "decided_by": "dana", "pin_arguments": true })), None);

    let minute = Answer::allow("dana").lasting(Lasting::For(Duration::from_secs(60)));
    assert_eq!(json!(minute)["lasts"], json!({ "for_ms": 60_000 }));
    assert_eq!(read(json!(minute)), Some(minute));
}

#[test]
fn a_reply_to_a_question_names_its_type() {
    let accepted = json!({ "type": "accepted", "answer": { "size": 2 } });
    assert_eq!(from_value::<Reply>(accepted).unwrap(), Reply::Accepted(json!({ "size": 2 })));
    assert_eq!(from_value::<Reply>(json!({ "type": "declined" })).unwrap(), Reply::Declined);
}

#[tokio::test]
async fn tools_listings_and_inspections_are_json() {
    let lab = Scripted::read().approved().await;

    let tools = json!(lab.tools.tools(&agent()).await.unwrap());
    assert_eq!(tools[0]["name"], "lab_act");
    assert_eq!(tools[0]["input_schema"]["type"], "object");
    assert_eq!(tools[0]["contract"]["capability_id"], ID);

    let listing = json!(lab.admin.list(&Pattern::all()).await.unwrap());
    assert_eq!(listing["entries"][0]["state"], "approved");
    assert_eq!(listing["damaged"], json!([]));

    let unused = Lab::new(Builder::new());
    let inspection = json!(unused.admin.connectors().inspect(Scripted::read()).await.unwrap());
    assert_eq!(inspection["proposals"][0]["contract"], tools[0]["contract"]);
}

#[tokio::test]
async fn events_name_their_type_and_can_be_read_back() {
    let lab = Scripted::write().approved().await;
    let mut events = lab.tools.subscribe(&TenantId::default());
    let waiting = lab.call(json!({})).await;

    let requested = events.recv().await.unwrap();
    let written = json!(requested);
    assert_eq!(written["type"], "approval_requested");
    assert_eq!(written["data"]["approval_id"], json!(waiting.approval_id));
    assert_eq!(from_value::<Event>(written).unwrap(), requested);

    assert_eq!(json!(Event::Missed(3)), json!({ "type": "missed", "data": 3 }));
}

#[tokio::test]
async fn an_error_has_a_code_where_its_kind_says_too_little() {
    let lab = Scripted::read().approved().await;
    let error_of = async |name: &str| {
        let request = CallRequest::new(agent(), ToolProposal::new(name, json!({})));
        lab.send(request).await.error.unwrap()
    };

    let misspelt = error_of("lab.akt").await;
    assert_eq!(misspelt.code(), Some(ErrorCode::SimilarCapability));
    assert_eq!(json!(misspelt)["code"], "similar_capability");
    assert_eq!(error_of("nothing.alike").await.code(), None);
}
