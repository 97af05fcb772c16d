//! The search index changes how long a search takes, and never what it finds.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gcs_connectors::*;
use gcs_intermediary::{Builder, Limits, Reviewer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::*;

/// A file that has only just changed is not indexed yet.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(250)).await;
}

async fn notes(folder: &TempDir, cache: &TempDir) -> Lab {
    let connector = NotesConnector::new("own", LocalSettings::new(folder.path())).unwrap();
    Lab::built(Builder::new().cache_folder(cache.path()), connector).await
}

async fn paths(lab: &Lab, query: &str) -> Value {
    lab.each("note.search", json!({ "query": query, "limit": 2 }), "path").await
}

fn index_file(cache: &TempDir) -> PathBuf {
    let files =
        fs::read_dir(cache.path().join("default/own")).unwrap().map(|file| file.unwrap().path());
    files
        .into_iter()
        .find(|file| file.extension().is_some_and(|extension| extension == "db"))
        .unwrap()
}

fn units(cache: &TempDir) -> u32 {
    let database = rusqlite::Connection::open(index_file(cache)).unwrap();
    database.query_row("SELECT count(*) FROM units", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn every_part_of_every_word_is_found_and_nothing_else() {
    let texts = [
        "Straße café naïve",
        "東京タワーへ行く",
        "a_b-c x\"y* (OR) NEAR",
        "zq 12345 e=mc²",
        "Привет, мир",
    ];
    let named: Vec<_> = texts
        .iter()
        .enumerate()
        .map(|(number, text)| (format!("{}.txt", "#".repeat(number + 1)), *text))
        .collect();
    let folder = folder_of(&named.iter().map(|(name, text)| (&**name, *text)).collect::<Vec<_>>());
    let cache = folder_of(&[]);
    let lab = notes(&folder, &cache).await;
    settle().await;

    for (name, text) in &named {
        let characters: Vec<_> = text.chars().collect();
        for part in (1..=5).flat_map(|length| characters.windows(length)).map(String::from_iter) {
            assert!(
                paths(&lab, &part).await.as_array().unwrap().contains(&json!(name)),
                "{part:?}"
            );
        }
    }
    assert_eq!(paths(&lab, "STRASSE cafe").await, json!(["#.txt"]));
    assert_eq!(paths(&lab, "23451").await, json!([]));
    assert_eq!(units(&cache), 5);
}

#[cfg(unix)]
#[tokio::test]
async fn no_kind_of_change_leaves_an_answer_stale() {
    // Only among many files is the system relied on to report changes.
    tokio::join!(change_every_way(0), change_every_way(2100));
}

#[tokio::test]
#[cfg(unix)]
async fn among_few_files_even_a_write_through_a_new_link_is_seen() {
    let (folder, outside, cache) =
        (folder_of(&[("a.md", "apple")]), folder_of(&[]), folder_of(&[]));
    let lab = notes(&folder, &cache).await;
    settle().await;
    assert_eq!(paths(&lab, "apple").await, json!(["a.md"]));

    fs::hard_link(folder.path().join("a.md"), outside.path().join("post")).unwrap();
    fs::write(outside.path().join("post"), "zebra").unwrap();
    assert_eq!(paths(&lab, "zebra").await, json!(["a.md"]));
}

#[cfg(unix)]
async fn change_every_way(other_files: usize) {
    let folder = folder_of(&[
        ("a.md", "apple"),
        ("sub/b.md", "berry"),
        ("sub/deep/c.md", "cherry"),
        ("shared.md", "melon"),
    ]);
    let outside = folder_of(&[("moved/d.md", "damson")]);
    let at = |name: &str| folder.path().join(name);
    for number in 0..other_files {
        fs::write(at(&format!("{number}.png")), "").unwrap();
    }
    fs::hard_link(at("shared.md"), outside.path().join("shared")).unwrap();
    std::os::unix::fs::symlink("sub/later.txt", at("link.md")).unwrap();

    let keeping_its_time = |path: &Path, text: &str| {
        let before = fs::metadata(path).unwrap().modified().unwrap();
        fs::write(path, text).unwrap();
        fs::File::open(path).unwrap().set_modified(before).unwrap();
    };
    let changes: [(&dyn Fn(), &str, Value); 9] = [
        (&|| keeping_its_time(&at("a.md"), "lemon"), "lemon", json!(["a.md"])),
        (
            &|| fs::write(at("sub/deep/new.md"), "lemon").unwrap(),
            "lemon",
            json!(["a.md", "sub/deep/new.md"]),
        ),
        (&|| fs::remove_file(at("a.md")).unwrap(), "lemon", json!(["sub/deep/new.md"])),
        (
            &|| fs::rename(at("sub/deep"), at("quince")).unwrap(),
            "quince cherry",
            json!(["quince/c.md"]),
        ),
        (&|| fs::write(at("quince/c.md"), "olive").unwrap(), "olive", json!(["quince/c.md"])),
        (
            &|| fs::rename(outside.path().join("moved"), at("sub/deep")).unwrap(),
            "damson",
            json!(["sub/deep/d.md"]),
        ),
        (
            &|| fs::write(outside.path().join("shared"), "peach").unwrap(),
            "peach",
            json!(["shared.md"]),
        ),
        (
            &|| fs::write(at("sub/later.txt"), "grape").unwrap(),
            "grape",
            json!(["link.md", "sub/later.txt"]),
        ),
        (
            &|| fs::write(at("sub/later.txt"), "guava").unwrap(),
            "guava",
            json!(["link.md", "sub/later.txt"]),
        ),
    ];

    // The second stands for another process, which shares the index.
    let cache = folder_of(&[]);
    let labs = [notes(&folder, &cache).await, notes(&folder, &cache).await];
    settle().await;
    for (change, query, expected) in changes {
        assert_ne!(paths(&labs[0], query).await, expected);
        change();
        assert_eq!(paths(&labs[0], query).await, expected, "at once");
        settle().await;
        assert_eq!(paths(&labs[1], query).await, expected, "elsewhere");
        assert_eq!(paths(&labs[0], query).await, expected, "later");
    }

    paths(&labs[0], "").await;
    assert_eq!(units(&cache), 7, "what is gone is forgotten");
}

#[cfg(unix)]
#[tokio::test]
async fn the_index_is_its_owners_alone_outlives_damage_and_goes_with_its_connector() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder_of(&[("a.md", "a confidential #plan/x"), ("b.md", "see [[A]]")]);
    let cache = folder_of(&[]);
    settle().await;
    let first = notes(&folder, &cache).await;
    assert_eq!(paths(&first, "confidential").await, json!(["a.md"]));

    let own = cache.path().join("default/own");
    for file in fs::read_dir(&own).unwrap().map(|file| file.unwrap().path()).chain([own.clone()]) {
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0, "{file:?}");
    }
    first.admin.shut_down().await;
    drop(first);

    fs::write(index_file(&cache), "no database").unwrap();
    let lab = notes(&folder, &cache).await;
    assert_eq!(lab.each("note.search", json!({ "tags": ["Plan"] }), "path").await, json!(["a.md"]));
    assert_eq!(lab.json("note.read", json!({ "path": "a" })).await["backlinks"], json!(["b.md"]));
    assert_eq!(units(&cache), 2);

    lab.admin
        .connectors()
        .remove(&"own".parse().unwrap(), &Reviewer::admin("owner"))
        .await
        .unwrap();
    assert!(!own.exists());
}

fn message(number: usize, text: &str) -> String {
    let earlier = number.saturating_sub(1) / 3 * 3;
    format!(
        "From p@example.com Mon Jan  5 10:00:00 2026\nFrom: p{number}@example.com\nTo: owner@example.com\nSubject: {number}\n\
         Date: 1 Jan {} 10:00:00 +0000\nMessage-ID: <{number}@a>\n{}\n{text}\n\n",
        1971 + number % 50,
        if number.is_multiple_of(3) {
            String::new()
        } else {
            format!("In-Reply-To: <{earlier}@a>\n")
        },
    )
}

#[tokio::test]
async fn mail_is_found_alike_before_and_after_it_is_indexed_and_when_an_mbox_grows() {
    // The mbox is indexed in three stretches.
    let filler = "filler ".repeat(150_000);
    let mut mbox: String = (0..18)
        .map(|number| {
            message(number, if number % 8 == 1 { "tulip" } else { "" }) + &filler + "\n\n"
        })
        .collect();
    let folder = folder_of(&[
        ("Old.mbox", &mbox),
        ("cur/1:2,S", &message(20, "tulip")),
        ("notes.txt", "tulip"),
    ]);
    let cache = folder_of(&[]);
    let connector = MailConnector::new("own", LocalSettings::new(folder.path())).unwrap();
    let lab = Lab::built(Builder::new().cache_folder(cache.path()), connector).await;

    let subjects =
        async |arguments: Value| lab.each("email.message.search", arguments, "subject").await;
    let tulips = json!({ "query": "ULI", "limit": 2 });
    settle().await;
    assert_eq!(subjects(tulips.clone()).await, json!(["20", "17", "9", "1"]));
    assert_eq!(
        subjects(json!({ "sender": "p1", "after": "1987-01-01", "folder": "old" })).await,
        json!(["17", "16"])
    );
    let id = lab.each("email.message.search", json!({ "sender": "p7@" }), "id").await[0].clone();
    assert_eq!(
        lab.each("email.thread.read", json!({ "id": id }), "subject").await,
        json!(["6", "7", "8"])
    );
    let indexed = units(&cache);

    mbox += &message(30, "tulips");
    fs::write(folder.path().join("Old.mbox"), mbox).unwrap();
    fs::rename(folder.path().join("cur/1:2,S"), folder.path().join("cur/1:2,RS")).unwrap();
    for _ in ["at once", "later"] {
        assert_eq!(subjects(tulips.clone()).await, json!(["30", "20", "17", "9", "1"]));
        assert_eq!(lab.each("email.folder.list", json!({}), "messages").await, json!([1, 19]));
        settle().await;
    }
    assert_eq!(units(&cache), indexed);
}

#[tokio::test]
async fn a_search_that_has_no_time_for_everything_says_so_and_each_gets_further() {
    let folder = folder_of(&[("cur/0", &message(0, "tulip"))]);
    for number in 1..3000 {
        fs::write(
            folder.path().join(format!("cur/{number}")),
            message(number, &"Übung macht den Meister. ".repeat(800)),
        )
        .unwrap();
    }
    settle().await;

    let mut limits = Limits::default();
    limits.call_timeout_ms = 1500;
    let lab = Lab::built(
        Builder::new().limits(limits),
        MailConnector::new("own", LocalSettings::new(folder.path())).unwrap(),
    )
    .await;

    let mut unfinished = 0;
    let found = loop {
        let outcome = lab.call("email.message.search", json!({ "query": "tulip" })).await;
        let caution =
            gcs_intermediary::ToolResult::new(&outcome, 100_000).caution.unwrap_or_default();
        if outcome.error.is_none() && !caution.contains("still being built") {
            break outcome.result.unwrap().structured_fields;
        }
        unfinished += usize::from(outcome.error.is_none());
        assert!(unfinished < 200 && outcome.error.is_none(), "{outcome:?}");
    };
    assert!(unfinished > 0);
    assert_eq!(found["items"].as_array().unwrap().len(), 1);
}
