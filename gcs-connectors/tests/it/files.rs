use std::fs;

use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::Builder;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::*;

const LIST: &str = "filesystem.document.list";
const READ: &str = "filesystem.document.read";
const SEARCH: &str = "filesystem.document.search";

/// `root` is lent, and `outside.txt` lies beside it.
async fn lend(files: &[(&str, &[u8])], show_hidden: bool) -> (TempDir, Lab) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("outside.txt"), "needle").unwrap();
    for (path, content) in files {
        let path = folder.path().join("root").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let mut settings = FilesSettings::new(folder.path().join("root"));
    settings.show_hidden = show_hidden;
    (folder, Lab::with(FilesConnector::new("docs", settings).unwrap()).await)
}

async fn paths(lab: &Lab, id: &str, arguments: Value) -> Vec<String> {
    paths_in(&lab.result(id, arguments).await.structured_fields)
}

fn paths_in(page: &Value) -> Vec<String> {
    page["items"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap().into()).collect()
}

#[cfg(unix)]
#[tokio::test]
async fn neither_dots_nor_links_leave_the_folder_or_reach_a_dotfile() {
    let (folder, lab) = lend(&[("a.txt", b"needle"), (".env", b"needle")], false).await;
    let outside = folder.path().join("outside.txt");
    let links = [
        ("up", ".."),
        ("out", "../outside.txt"),
        ("abs", outside.to_str().unwrap()),
        ("env", ".env"),
        ("same", "a.txt"),
        ("loop", "."),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, folder.path().join("root").join(link)).unwrap();
    }
    for path in
        ["../outside.txt", outside.to_str().unwrap(), "up/outside.txt", "out", "abs", "env", ".env"]
    {
        assert_eq!(
            lab.error(READ, json!({ "path": path })).await.kind(),
            ErrorKind::OutOfBounds,
            "{path}"
        );
    }
    assert_eq!(paths(&lab, SEARCH, json!({ "query": "needle" })).await, ["a.txt", "same"]);
    assert_eq!(paths(&lab, LIST, json!({ "recursive": true })).await, ["a.txt", "loop", "same"]);
}

#[tokio::test]
async fn dotfiles_show_when_asked_for() {
    let (_folder, lab) = lend(&[(".git/HEAD", b"main")], true).await;
    assert_eq!(lab.result(READ, json!({ "path": "./.git//HEAD" })).await.plain_text, "main");
}

#[tokio::test]
async fn files_are_read_and_found_as_people_saved_them() {
    let utf16: Vec<u8> = "\u{feff}Café".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts: [(&str, &[u8]); 3] =
        [("a", "\u{feff}Café".as_bytes()), ("b\u{200e}.txt", b"Caf\xe9"), ("c", &utf16)];
    let (_folder, lab) = lend(&[&texts[..], &[("d.png", b"\x89PNG\r\n")]].concat(), false).await;
    let found = paths(&lab, SEARCH, json!({ "query": "CAFE\u{301}" })).await;
    assert_eq!(found, ["a", "b.txt", "c"]);
    for path in found {
        assert_eq!(lab.result(READ, json!({ "path": path })).await.plain_text, "Café");
    }
    assert_eq!(
        lab.result(READ, json!({ "path": "d.png" })).await.media[0].content_type,
        "image/png"
    );
    assert_says(lab.error(READ, json!({ "path": "e" })).await, "does not exist");
}

#[tokio::test]
async fn pages_add_up_to_the_whole_listing() {
    let (_folder, lab) =
        lend(&[("a/b/c", b""), ("a/d", b""), ("a.e", b""), ("f/g", b"")], false).await;
    let (mut seen, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let arguments = json!({ "recursive": true, "limit": 2, "cursor": cursor });
        let page = lab.result(LIST, arguments).await.structured_fields;
        seen.extend(paths_in(&page));
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(seen, ["a", "a/b", "a/b/c", "a/d", "a.e", "f", "f/g"]);
}

#[tokio::test]
async fn a_folder_that_holds_a_protected_one_is_not_lent() {
    let (folder, _) = lend(&[("a", b"")], false).await;
    let (_, admin) = Builder::new().protect(folder.path().join("root")).build().unwrap();
    let connector = FilesConnector::new("all", FilesSettings::new(folder.path())).unwrap();
    assert_says(admin.add_connector(connector).await.unwrap_err(), "holds keys and approvals");
}

#[tokio::test]
async fn damage_to_utf_8_costs_only_the_damaged_characters() {
    let text = "Привет из Москвы\nGrüße aus Köln, Привет";
    let cut = &text.as_bytes()[..text.len() - 1];
    let mixed = [text.as_bytes(), b" caf\xe9 x"].concat();
    let (_folder, lab) = lend(&[("cut.log", cut), ("mixed.log", &mixed)], false).await;

    for (path, end) in [("cut.log", "Приве\u{fffd}"), ("mixed.log", "Привет caf\u{fffd} x")]
    {
        let read = lab.result(READ, json!({ "path": path })).await.plain_text;
        assert_eq!(read.trim_end(), format!("Привет из Москвы\nGrüße aus Köln, {end}"));
    }
    assert_eq!(paths(&lab, SEARCH, json!({ "query": "Москвы" })).await, ["cut.log", "mixed.log"]);
}

#[tokio::test]
async fn a_name_is_found_in_either_of_its_unicode_forms() {
    let folder = folder_of(&[("Re\u{301}sume\u{301}s/caf\u{e9}.txt", "found")]);
    let lab =
        Lab::with(FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap()).await;

    let path = "R\u{e9}sum\u{e9}s/cafe\u{301}.txt";
    assert_eq!(
        lab.result("filesystem.document.read", json!({ "path": path })).await.plain_text,
        "found"
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_whose_name_is_in_a_legacy_encoding_is_listed_found_and_read() {
    use std::os::unix::ffi::OsStrExt;

    let folder = folder_of(&[]);
    let lab =
        Lab::with(FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap()).await;
    let search =
        async || lab.each("filesystem.document.search", json!({ "query": "tea" }), "path").await;
    assert_eq!(search().await, json!([]));

    for (name, content) in [(b"caf\xe9.txt", "tea"), (b"caf\xe8.txt", "milk")] {
        std::fs::write(folder.path().join(std::ffi::OsStr::from_bytes(name)), content).unwrap();
    }
    assert_eq!(search().await, json!(["caf%E9.txt"]));
    assert_eq!(
        lab.result("filesystem.document.read", json!({ "path": "caf%E8.txt" })).await.plain_text,
        "milk"
    );
}
