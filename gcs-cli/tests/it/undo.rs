//! Writing files from the command, and `undo`.

use crate::fixtures::Gcs;

async fn with_notes() -> Gcs {
    let gcs = Gcs::new();
    std::fs::create_dir(gcs.path("vault")).unwrap();
    gcs.write("vault/a.md", "one\n");
    gcs.ok("add notes vault vault --writable").await;
    gcs.ok("approve *").await;
    gcs
}

fn append(text: &str) -> String {
    format!(r#"call note.append --args {{"path":"a","text":"{text}"}}"#)
}

#[tokio::test]
async fn the_question_is_the_diff_and_a_changed_file_is_asked_about_again() {
    let gcs = with_notes().await;
    gcs.run(&format!("{} --dry-run", append("two"))).await.expect(0, "+two");

    let id = gcs.run(&format!("--json {}", append("two"))).await.json()["approval_id"]
        .as_str()
        .unwrap()
        .to_owned();
    gcs.run(&format!("approvals show {id}"))
        .await
        .expect(0, "The change to the file")
        .expect(0, "+two");
    gcs.ok(&format!("approvals allow {id}")).await;

    gcs.write("vault/a.md", "mine\n");
    gcs.run(&append("two")).await.expect(4, "waits for a person");
    gcs.run(&format!("call --resume {id}")).await.expect(1, "has changed meanwhile");
    assert_eq!(gcs.read("vault/a.md"), "mine\n");
}

#[tokio::test]
async fn one_call_or_all_of_a_mandate_is_undone_and_logged() {
    let gcs = with_notes().await;
    gcs.ok(&format!("{} --yes", append("mine"))).await;
    let mandate = gcs.ok("grant note.*").await["mandate_id"].as_str().unwrap().to_owned();
    for call in [
        append("two"),
        append("three"),
        r#"call note.create --args {"path":"b","text":"x"}"#.into(),
    ] {
        gcs.ok(&call).await;
    }
    gcs.write("vault/b.md", "edited by hand");

    gcs.run(&format!("undo --mandate {mandate}"))
        .await
        .expect(1, "Not undone, since the file has changed");
    assert_eq!([gcs.read("vault/a.md"), gcs.read("vault/b.md")], ["one\nmine\n", "edited by hand"]);

    let kept = gcs.ok("undo").await;
    let first = kept.as_array().unwrap().last().unwrap()["call_id"].as_str().unwrap();
    gcs.run(&format!("undo {}", &first[..8])).await.expect(0, "Undone: change");
    assert_eq!(gcs.read("vault/a.md"), "one\n");
    gcs.run(&format!("undo {first}")).await.expect(1, "no such change is left");

    gcs.run("audit list").await.expect(0, "undo");
    gcs.ok("audit verify").await;
}

#[tokio::test]
async fn a_mandate_that_only_let_data_flow_undoes_nothing() {
    let gcs = with_notes().await;
    let id_of = async |grant| gcs.ok(grant).await["mandate_id"].as_str().unwrap().to_owned();
    let flowing = id_of("grant --from vault --to model").await;
    let allowing = id_of("grant note.append").await;
    gcs.ok(&format!("{} --model remote", append("two"))).await;

    gcs.run(&format!("undo --mandate {flowing}")).await.expect(1, "no such change");
    gcs.ok(&format!("undo --mandate {allowing}")).await;
    assert_eq!(gcs.read("vault/a.md"), "one\n");
}
