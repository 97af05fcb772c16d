//! The parts that a host brings as callbacks.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};

use gcs_capability::Signer;
use serde_json::{Value, json};

use crate::host::{Host, key};

/// A store that is written from the manual's table alone.
#[derive(Default)]
struct Shelf {
    records: BTreeMap<String, Value>,
    chains: BTreeMap<String, Vec<Value>>,
    revision: u64,
    writes: u64,
}

impl Shelf {
    fn answer(&mut self, question: &Value) -> Value {
        let text = |name: &str| question[name].as_str().unwrap();
        let limit = question["limit"].as_u64().unwrap_or(0) as usize;

        match text("operation") {
            "get" => json!(self.records.get(text("key"))),
            "scan" => {
                let found = self.records.iter().filter(|(key, _)| {
                    key.starts_with(text("prefix")) && key.as_str() > text("after")
                });
                found.take(limit).map(|(_, record)| record.clone()).collect()
            }
            "revision" => self.revision.into(),
            "log_heads" => {
                let found = self.chains.iter().filter(|(name, _)| name.starts_with(text("prefix")));
                found.filter_map(|(_, entries)| entries.last().cloned()).collect()
            }
            "read_log" => {
                let entries = self.chains.get(text("chain")).into_iter().flatten();
                entries
                    .filter(|entry| entry["sequence"].as_u64() > question["after"].as_u64())
                    .take(limit)
                    .cloned()
                    .collect()
            }
            _ => self.commit(question).into(),
        }
    }

    fn commit(&mut self, batch: &Value) -> bool {
        let (writes, appends) =
            (batch["writes"].as_array().unwrap(), batch["appends"].as_array().unwrap());
        let holds = |write: &Value| {
            let version =
                self.records.get(write["key"].as_str().unwrap()).map(|record| &record["version"]);
            write["expect"] == "any" || write["expect"] == *version.unwrap_or(&json!("absent"))
        };
        let follows = |entry: &Value| {
            let last = self
                .chains
                .get(entry["chain"].as_str().unwrap())
                .and_then(|entries| entries.last());
            last.and_then(|last| last["sequence"].as_u64()) < entry["sequence"].as_u64()
        };
        let is_at_revision =
            batch["expect_revision"].as_u64().is_none_or(|expected| expected == self.revision);
        if !(is_at_revision && writes.iter().all(holds) && appends.iter().all(follows)) {
            return false;
        }

        for write in writes {
            let key = write["key"].as_str().unwrap();
            self.writes += 1;
            self.records.insert(
                key.into(),
                json!({ "key": key, "version": self.writes, "value": write["value"] }),
            );
        }
        self.records.retain(|_, record| !record["value"].is_null());
        for entry in appends {
            self.chains
                .entry(entry["chain"].as_str().unwrap().into())
                .or_default()
                .push(entry.clone());
        }
        self.revision += u64::from(batch["advance_revision"] == true);
        true
    }
}

#[test]
fn a_hosts_store_and_key_keep_approvals_and_the_log_from_one_start_to_the_next() {
    let shelves = Arc::new(Mutex::new(Some(BTreeMap::<String, Shelf>::new())));
    let start = || {
        let shelves = Arc::clone(&shelves);
        Host::open(
            json!({ "public_key": key().public_key() }),
            "capability store sign",
            move |name, question| {
                let mut shelves = shelves.lock().unwrap();
                Some(match (name, shelves.as_mut()) {
                    ("store", Some(shelves)) => Ok(shelves
                        .entry(question["name"].to_string())
                        .or_default()
                        .answer(question)),
                    ("store", None) => Err("the disk is gone"),
                    _ => Ok(json!("done")),
                })
            },
        )
    };

    let first = start().unwrap().with_lab();
    let waiting = first.call("lab.write", json!({}));
    first.shut_down();

    let second = start().unwrap().with_lab();
    let call = second.administer("approvals", json!({})).unwrap()["calls"][0].take();
    assert_eq!(call["approval_id"], waiting["approval_id"]);
    second
        .administer(
            "answer",
            json!({ "approval_id": call["approval_id"], "answer": call["choices"][0]["answer"] }),
        )
        .unwrap();
    let outcome = second.call("lab.write", json!({}));
    assert_eq!(outcome["status"], "completed");
    second.ask("verify", json!({ "outcome": outcome, "public_key": key().public_key() })).unwrap();
    assert_eq!(second.administer("verify_log", json!({})).unwrap()["chains"], 1);

    shelves.lock().unwrap().take();
    assert_eq!(second.call("lab.read", json!({}))["error"]["kind"], "store");
}

#[test]
fn parts_that_do_not_go_together_are_refused() {
    let stranger = gcs_capability::Ed25519Signer::generate().unwrap().public_key();

    for (settings, names, why) in [
        (json!({}), "store", "needs sign"),
        (json!({}), "sign", "go together"),
        (json!({ "public_key": stranger }), "sign", "does not sign with"),
        (json!({ "home": "unused", "policy": "" }), "", "a home has its own"),
        (json!({ "policy": "permit" }), "", "policy"),
        (json!({ "threads": 0 }), "", "nonzero"),
    ] {
        let refusal = Host::open(settings, names, |_, _| None).unwrap_err();
        assert!(refusal["message"].as_str().unwrap().contains(why), "{refusal}");
    }
}

#[test]
fn a_hosts_secret_reaches_the_provider_and_not_the_result() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let provider = std::thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        let head = Vec::from_iter(
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()),
        )
        .join("\n");
        write!(&stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{head}", head.len()).unwrap();
        head
    });

    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("api.json");
    std::fs::write(
        &source,
        json!({ "openapi": "3.0.0", "paths": { "/me": { "get": { "operationId": "getMe" } } } })
            .to_string(),
    )
    .unwrap();
    let host = Host::open(json!({}), "secret", |_, question| {
        (question["name"] == "shop").then(|| Ok(json!("s3cret-of-the-host")))
    })
    .unwrap();
    let credential = json!({ "location": { "host": "shop" } });
    let config = json!({ "kind": "openapi", "source": source, "base_url": format!("http://{address}"), "credential": credential });
    host.administer("add_connector", json!({ "name": "shop", "config": config })).unwrap();
    host.approve_all();

    let outcome = host.call("shop.get_me", json!({}));
    assert!(
        outcome["status"] == "completed" && !outcome.to_string().contains("s3cret"),
        "{outcome}"
    );
    assert!(provider.join().unwrap().contains("Bearer s3cret-of-the-host"));
}

#[cfg(unix)]
#[test]
fn a_program_runs_through_the_hosts_sandbox_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("show.toml");
    std::fs::write(
        &manifest,
        "[commands.show]\ndescription = 'Shows.'\nclass = 'read'\nargv = ['printenv', 'JAIL']",
    )
    .unwrap();

    for is_willing in [true, false] {
        let host = Host::open(json!({}), "sandbox", move |_, question| {
            let command = [
                &[json!("/usr/bin/env"), json!("JAIL=inside")],
                &question["command"].as_array().unwrap()[..],
            ]
            .concat();
            let wrapped = json!({ "command": command, "confinement": { "mechanism": "jail", "restricts": ["files"] } });
            Some(is_willing.then_some(wrapped).ok_or("there is no cell"))
        });
        let host = host.unwrap();
        host.administer(
            "add_connector",
            json!({ "name": "run", "config": { "kind": "process", "manifest": manifest } }),
        )
        .unwrap();
        host.approve_all();

        let outcome = host.call("run.show", json!({}));
        let seen = [
            &outcome["result"]["plain_text"],
            &outcome["attestation"]["confinement"]["mechanism"],
            &outcome["error"]["kind"],
        ];
        let expected = if is_willing {
            json!(["inside\n", "jail", null])
        } else {
            json!([null, null, "sandbox_unavailable"])
        };
        assert_eq!(json!(seen), expected, "{outcome}");
    }
}

#[test]
fn a_hosts_memory_gets_the_catalog_and_only_attested_results() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let memory = Arc::clone(&kept);
    let host = Host::open(json!({}), "capability memory", move |name, question| {
        memory.lock().unwrap().extend((name == "memory").then(|| question.clone()));
        Some(Ok(json!({ "n": 1.5 })))
    });
    let host = host.unwrap().with_lab();

    let mut outcome = host.call("lab.read", json!({}));
    let ids =
        host.ask("memorize", json!({ "outcomes": [outcome], "derived": "A summary." })).unwrap();
    outcome["result"]["plain_text"] = "forged".into();
    assert_eq!(
        host.ask("memorize", json!({ "outcomes": [outcome] })).unwrap_err()["kind"],
        "integrity"
    );

    let exported = host.administer("export_assets", json!({})).unwrap();
    let kept = kept.lock().unwrap();
    assert_eq!((exported, &kept[1]["derived_from"][0]), (json!(kept.len() - 2), &ids[0]));
    assert!(
        kept.iter().any(|asset| asset["id"] == kept[0]["derived_from"][0]
            && asset["asset_type"] == "Capability")
    );
}
