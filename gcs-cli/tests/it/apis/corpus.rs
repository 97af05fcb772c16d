use serde_json::Value;

use super::*;
use crate::fixtures::Gcs;
use crate::outside::*;

fn contracts(report: &Value) -> &Vec<Value> {
    report["contracts"].as_array().unwrap()
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn every_description_loads_whole_is_classed_soundly_and_ignores_order() {
    let (gcs, rows) = (Gcs::new(), expected(&["openapi", "swagger", "graphql"]));
    let not_reads = std::fs::read_to_string(in_corpus("expected-not-read.tsv")).unwrap();
    let (mut gets, mut reads, mut checked) = (0, 0, 0);
    assert_eq!(rows.len(), 49);
    for (path, count) in rows {
        let report = gcs.ok(&format!("inspect {}", in_corpus(&path))).await;
        assert_eq!(contracts(&report).len(), count, "{path}: {}", report["skipped"]);
        for contract in contracts(&report) {
            let (source, is_read) = (
                contract["source"]["name"].as_str().unwrap(),
                contract["operation"]["class"] == "read",
            );
            if not_reads.contains(&format!("{path}\t{source}\n")) {
                assert!(!is_read, "{source}");
                checked += 1;
            }
            if source.starts_with("GET ") && !path.contains("gnus-node") {
                (gets, reads) = (gets + 1, reads + usize::from(is_read));
            }
        }
        if !path.contains("multi-") && !path.ends_with(".graphql") {
            let name = path.rsplit('/').next().unwrap();
            gcs.write(
                name,
                succeed(
                    &gcs,
                    &[
                        &installed("python/bin/python"),
                        &installed("clients/reorder.py"),
                        &in_corpus(&path),
                    ],
                )
                .await,
            );
            let again = gcs.ok(&format!("inspect {name}")).await;
            assert_eq!(contracts(&again).len(), count);
            for (before, after) in contracts(&report).iter().zip(contracts(&again)) {
                let [before, after] =
                    [before, after].map(|it| serde_json::from_value(it.clone()).unwrap());
                assert_eq!(
                    gcs_capability::contract::Drift::between(&before, &after, &[]).changes,
                    [],
                    "{path}"
                );
            }
        }
    }
    println!("{reads} of {gets} GETs are reads");
    assert!(checked == 40 && reads * 100 >= gets * 97);
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn every_method_of_every_proto_file_is_a_contract_or_a_stream_of_requests() {
    let (gcs, rows) = (Gcs::new(), expected(&["proto", "editions"]));
    assert_eq!(rows.len(), 24);
    for (path, count) in rows {
        let report = gcs.ok(&format!("inspect {}", in_corpus(&path))).await;
        let skipped = report["skipped"].as_array().unwrap();
        assert_eq!(contracts(&report).len() + skipped.len(), count, "{path}");
        assert!(
            skipped.iter().all(|it| it["reason"].as_str().unwrap().contains("stream of requests"))
        );
    }
    let all = gcs.ok(&format!("inspect {}", in_corpus("proto"))).await;
    assert_eq!(contracts(&all).len() + all["skipped"].as_array().unwrap().len(), 96);
}
