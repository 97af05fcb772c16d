use std::sync::Arc;

use futures::future::join_all;
use gcs_contract::*;
use gcs_intermediary::LogQuery;
use gcs_intermediary::*;
use serde_json::json;

use crate::fixtures::*;

/// A review and then five calls, made one after another by processes that take turns.
async fn busy_log() -> (Lab, Vec<String>) {
    let store = Arc::new(MemoryStore::new());
    let labs = [
        Scripted::read().approved_in(node(&store)).await,
        Scripted::read().approved_in(node(&store)).await,
    ];
    for n in 0..5 {
        assert_eq!(ending(&labs[n % 2].call(json!({ "n": n })).await), "completed");
    }
    (labs[0].clone(), export(&labs[0]).await)
}

async fn export(lab: &Lab) -> Vec<String> {
    let mut bytes = Vec::new();
    lab.admin.audit().export(&mut bytes).await.unwrap();
    String::from_utf8(bytes).unwrap().lines().map(str::to_owned).collect()
}

fn verify_export(lab: &Lab, lines: &[String]) -> Result<u64, (LogFaultKind, Option<u64>)> {
    let mut verifier = LogVerifier::new([lab.tools.public_key()]);
    lines.iter().for_each(|line| verifier.push_line(line.as_bytes()));
    verifier
        .finish_export()
        .map(|summary| summary.records)
        .map_err(|fault| (fault.kind, fault.sequence))
}

#[tokio::test]
async fn an_export_verifies_with_the_public_key_and_names_the_first_damage() {
    use LogFaultKind as Kind;
    let (lab, lines) = busy_log().await;
    let after = |damage: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        damage(&mut lines);
        verify_export(&lab, &lines)
    };
    assert_eq!(after(&|_| {}), Ok(6));
    assert_eq!(
        after(&|lines| lines[2] = lines[2].replace("agent", "other")),
        Err((Kind::Edited, Some(3)))
    );
    assert_eq!(after(&|lines| lines[2].truncate(40)), Err((Kind::Edited, Some(3))));
    assert_eq!(after(&|lines| drop(lines.remove(0))), Err((Kind::Removed, Some(1))));
    assert_eq!(after(&|lines| drop(lines.remove(3))), Err((Kind::Removed, Some(4))));
    assert_eq!(after(&|lines| drop(lines.remove(5))), Err((Kind::Removed, Some(6))));
    assert_eq!(after(&|lines| lines.swap(1, 4)), Err((Kind::Reordered, Some(2))));
    assert_eq!(after(&|lines| lines.insert(2, lines[1].clone())), Err((Kind::Reordered, Some(2))));
    assert_eq!(after(&|lines| lines.truncate(4)), Err((Kind::Incomplete, None)));
    assert_eq!(after(&|lines| lines.clear()), Err((Kind::Incomplete, None)));
    assert_eq!(verify_export(&Lab::new(Builder::new()), &lines), Err((Kind::Edited, Some(1))));
}

#[tokio::test]
async fn a_checkpoint_finds_a_cut_tail_even_after_the_log_has_grown_again() {
    let (lab, lines) = busy_log().await;
    let checkpoint = lab.admin.audit().checkpoint().await.unwrap();
    assert_eq!(ending(&lab.call(json!({})).await), "completed");
    assert_eq!(lab.admin.audit().verify(Some(&checkpoint)).await.unwrap().unwrap().records, 7);

    let cut = Arc::new(MemoryStore::new());
    let chain = format!("default/{}-000", lab.tools.public_key().node_id());
    for (line, sequence) in lines.iter().zip(1..=4) {
        let mut batch = Batch::default();
        batch.appends.push(LogEntry::new(chain.clone(), sequence, line.clone().into_bytes()));
        assert_eq!(cut.commit(batch).await.unwrap(), Commit::Applied);
    }
    let lab = Lab::new(node(&cut));
    assert_eq!(lab.admin.audit().verify(None).await.unwrap().unwrap().records, 4);
    let fault = lab.admin.audit().verify(Some(&checkpoint)).await.unwrap().unwrap_err();
    assert_eq!((fault.kind, fault.sequence), (LogFaultKind::Truncated, Some(5)));
    for _ in 0..3 {
        assert_eq!(lab.call(json!({})).await.status, CallStatus::Denied);
    }
    assert_eq!(
        lab.admin.audit().verify(Some(&checkpoint)).await.unwrap().unwrap_err().kind,
        LogFaultKind::Replaced
    );
}

#[tokio::test]
async fn concurrent_calls_from_two_processes_leave_a_whole_log() {
    let store = Arc::new(SlowStore::default());
    let labs = [
        Scripted::read().approved_in(node(&store)).await,
        Scripted::read().approved_in(node(&store)).await,
    ];
    let outcomes = join_all((0..300).map(|n| labs[n % 2].call(json!({ "n": n })))).await;
    assert!(outcomes.iter().all(|outcome| outcome.status == CallStatus::Completed));
    assert_eq!(verify_export(&labs[0], &export(&labs[0]).await), Ok(301));
    assert_eq!(labs[1].admin.audit().find(&LogQuery::last(1000)).await.unwrap().len(), 301);
}

#[tokio::test]
async fn the_log_holds_only_salted_hashes_which_the_caller_can_open() {
    let lab = Scripted::write().approved().await;
    let arguments = json!({ "diagnosis": "confidential" });
    let proposal = ToolProposal::new(ID, arguments.clone())
        .with_id("call\u{1b}[2J confidential")
        .with_reason("confidential");
    let outcome = lab
        .send(
            CallRequest::new(agent(), proposal).with_approver(&lab.right(), Answer::allow("owner")),
        )
        .await;
    let edits: [fn(&mut CallOutcome); 4] = [
        |it| it.result.as_mut().unwrap().plain_text.push('!'),
        |it| it.result = None,
        |it| it.status = CallStatus::Failed,
        |it| it.attestation = None,
    ];
    outcome.verify(&lab.tools.public_key()).unwrap();
    for edit in edits {
        let mut edited = outcome.clone();
        edit(&mut edited);
        assert!(edited.verify(&lab.tools.public_key()).is_err());
    }
    let (attestation, salt, mut result) =
        (outcome.attestation.unwrap(), outcome.salt.unwrap(), outcome.result.unwrap());
    let plain = Digest::blake3_of(&arguments).unwrap();
    assert_eq!(attestation.call.arguments_hash, Some(salt.apply(&plain)));
    assert_eq!(attestation.provenance_hash, Some(salt.apply(&result.source_hash)));
    assert!(attestation.covers(&result, &salt));

    let log = export(&lab).await.join("\n");
    for hidden in
        ["confidential".into(), plain.to_string(), result.source_hash.to_string(), salt.to_string()]
    {
        assert!(!log.contains(&hidden), "{hidden}");
    }
    result.plain_text.push('!');
    assert!(!attestation.covers(&result, &salt));
}

#[tokio::test]
async fn every_record_fits_its_published_schema() {
    let lab = Scripted::write().approved().await;
    let waiting = lab.call(json!({})).await;
    let ran = lab.call_allowed(json!({})).await;
    lab.admin.connectors().remove(&"lab".parse().unwrap(), &owner()).await.unwrap();
    let mut records =
        vec![("dry-run", json!(waiting.dry_run)), ("sanitized-data", json!(ran.result))];
    for record in lab.admin.audit().find(&LogQuery::last(10)).await.unwrap() {
        let schema = if matches!(record, LogRecord::Attestation(_)) {
            "tool-attestation"
        } else {
            "event-record"
        };
        records.push((schema, json!(record)));
    }
    let line = export(&lab).await.into_iter().find(|it| it.contains("reason_code")).unwrap();
    let exported = serde_json::from_str::<serde_json::Value>(&line).unwrap()["record"].take();
    let kinds: Vec<_> =
        records.iter().filter_map(|(_, record)| record["record_type"].as_str()).collect();
    assert_eq!(kinds, ["review", "attestation", "answer", "intent", "attestation", "removal"]);
    records.push(("attestation-claims", exported));
    for (name, record) in records {
        let (_, schema) = wire_schemas().into_iter().find(|(known, _)| *known == name).unwrap();
        assert_eq!(SchemaValidator::compile(&schema).unwrap().problems(&record), [], "{name}");
    }
}
