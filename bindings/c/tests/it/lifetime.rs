//! Cancelling, calling from a callback, and shutting down.

use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gcs_cap::*;
use serde_json::json;

use crate::host::{Host, proposing};

const PATIENCE: Duration = Duration::from_secs(30);

#[test]
fn a_cancelled_call_has_an_outcome_and_its_question_is_withdrawn() {
    let (tell, heard) = channel();
    let never =
        move |name: &str, _: &_| tell.send(name.to_owned()).err().map(|_| Err("nobody listens"));
    let host = Host::open(json!({}), "capability approve withdraw", never).unwrap().with_lab();

    for (name, question, is_by_shutdown) in
        [("lab.write", "approve", false), ("lab.read", "capability", true)]
    {
        let (ticket, ended) = host.begin(name);
        assert_eq!(heard.recv_timeout(PATIENCE).unwrap(), question);
        if is_by_shutdown {
            host.shut_down();
        } else {
            assert_eq!(gcs_cap_cancel(ticket), GCS_CAP_OK);
        }

        let (status, outcome) = ended.recv_timeout(PATIENCE).unwrap();
        assert!(status == GCS_CAP_OK && outcome["result"]["attestation"].is_object(), "{outcome}");
        assert_ne!(outcome["result"]["status"], "completed");
        assert_eq!(
            (heard.try_recv().unwrap(), gcs_cap_cancel(ticket)),
            ("withdraw".into(), GCS_CAP_CLOSED)
        );
    }
}

#[test]
fn a_callback_can_block_call_again_and_shut_down() {
    let (own, (tell, heard)) = (Arc::new(OnceLock::<Host>::new()), channel());
    let shared = Arc::clone(&own);
    let host =
        Host::open(json!({ "threads": 1 }), "capability approve closed", move |name, question| {
            let host = *shared.get()?;
            match name {
                "approve" => Some(Ok((host.call("lab.read", json!({ "inner": true }))["status"]
                    == "completed")
                    .into())),
                "capability"
                    if question["capability_id"] == "lab.read"
                        && question["arguments"] == json!({}) =>
                {
                    host.shut_down();
                    None
                }
                "capability" => Some(Ok(json!(1))),
                _ => tell.send(()).err().map(|_| Err("nobody listens")),
            }
        });
    let host = *own.get_or_init(|| host.unwrap().with_lab());

    assert_eq!(
        host.begin("lab.write").1.recv_timeout(PATIENCE).unwrap().1["result"]["status"],
        "completed"
    );
    assert_eq!(host.call("lab.read", json!({}))["error"]["kind"], "cancelled");
    heard.recv_timeout(PATIENCE).unwrap();
    assert!(host.ask("call", proposing("lab.read", json!({}))).is_err());
}

#[test]
fn threads_call_while_others_shut_down() {
    let host =
        Host::open(json!({}), "capability", |_, question| Some(Ok(question["arguments"].clone())))
            .unwrap()
            .with_lab();

    std::thread::scope(|threads| {
        for number in 0..6 {
            threads.spawn(move || {
                for turn in 0.. {
                    let Ok(outcome) =
                        host.ask("call", proposing("lab.read", json!({ "n": number })))
                    else {
                        break;
                    };
                    let is_own = outcome["result"]["structured_fields"]["n"] == number;
                    assert!(
                        is_own
                            || ["cancelled", "overloaded"]
                                .contains(&outcome["error"]["kind"].as_str().unwrap())
                    );
                    if turn == 50 && number < 2 {
                        host.shut_down();
                    }
                }
            });
        }
    });
}

#[test]
fn the_calling_handle_has_no_way_to_approve_and_a_review_is_of_what_was_shown() {
    let host = Host::open(json!({}), "capability", |_, _| Some(Ok(json!(1)))).unwrap().with_lab();
    let waiting = host.call("lab.write", json!({}));
    let yes = json!({ "approval_id": waiting["approval_id"], "answer": { "allowed": true, "decided_by": "ada" } });
    assert_eq!(
        host.ask("answer", yes.clone()).unwrap_err()["message"],
        "this handle has no method \"answer\""
    );

    let mut unfenced = proposing("lab.read", json!({}));
    unfenced["caller"]["mandat"] = "abc".into();
    assert!(
        host.ask("call", unfenced).unwrap_err()["message"].as_str().unwrap().contains("mandat")
    );

    host.administer("answer", yes).unwrap();
    assert_eq!(host.call("lab.write", json!({}))["status"], "completed");

    let declaring = |class: &str, schema| {
        let declared = json!({ "capability_id": "b.act", "class": class, "description": "Acts.", "input_schema": schema });
        host.administer("add_capabilities", json!({ "name": "b", "capabilities": [declared] }))
    };
    declaring("read", json!({ "type": "object" })).unwrap();
    let shown = host.administer("proposed", json!({})).unwrap()[0]["shown"].take();
    declaring("delete", json!({ "type": "object" })).unwrap();
    assert_eq!(
        host.administer("approve", json!({ "shown": [shown] })).unwrap_err()["kind"],
        "conflict"
    );
    assert!(declaring("read", json!({ "type": 5 })).is_err());
}
