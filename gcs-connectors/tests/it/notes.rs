use gcs_connectors::*;
use serde_json::json;

use crate::fixtures::*;

#[tokio::test]
async fn a_vault_gives_tags_links_and_backlinks_however_it_was_saved() {
    for saved in as_people_save(
        "---\ntags: [work/plans]\nday: 2026-01-02\n---\n# Café\n[[b|B]] [c](../sub/c%20d.md) [[gone]] #idea `#code`\n",
    ) {
        let folder = folder_of(&[
            ("b.md", "---\n: [broken\n---\nsee [[Plan#Top]]"),
            ("sub/c d.md", "x"),
            (".obsidian/x.md", "cafe"),
        ]);
        std::fs::write(folder.path().join("sub/Plan.MD"), saved).unwrap();
        let lab =
            Lab::with(NotesConnector::new("vault", LocalSettings::new(folder.path())).unwrap())
                .await;
        assert_eq!(
            lab.each("note.search", json!({ "query": "cafe", "tags": ["#Work"] }), "title").await,
            json!(["Café"])
        );
        assert_eq!(
            lab.each("note.search", json!({ "query": "broken" }), "path").await,
            json!(["b.md"])
        );
        let read = lab.json("note.read", json!({ "path": "plan" })).await;
        assert_eq!(
            (&read["tags"], &read["backlinks"]),
            (&json!(["idea", "work/plans"]), &json!(["b.md"]))
        );
        let links: Vec<_> =
            read["links"].as_array().unwrap().iter().map(|it| it["path"].as_str()).collect();
        assert_eq!(
            (links, read["front_matter"]["day"].as_str()),
            (vec![Some("sub/c d.md"), Some("b.md"), None], Some("2026-01-02"))
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_root_may_be_a_link() {
    let folder = folder_of(&[("real/a.md", "x")]);
    std::os::unix::fs::symlink("real", folder.path().join("link")).unwrap();
    let lab = Lab::with(
        NotesConnector::new("vault", LocalSettings::new(folder.path().join("link"))).unwrap(),
    )
    .await;
    assert_eq!(lab.each("note.search", json!({}), "path").await, json!(["a.md"]));
}

async fn vault(files: &[(&str, &str)]) -> (tempfile::TempDir, Lab) {
    let folder = folder_of(files);
    let connector = NotesConnector::new("vault", LocalSettings::new(folder.path())).unwrap();
    (folder, Lab::with(connector).await)
}

#[tokio::test]
async fn tags_are_what_obsidian_takes_for_tags() {
    let note = "[[#Heading]] [[b#Part|see #this]] [x](#anchor) https://example.com/#top \\#escaped C#minor #2026\n\n\
        $a #b$ **#bold** #y2026, #plan/b. #日本語。\n\n- [ ] #task";
    let (_folder, lab) = vault(&[("a.md", note)]).await;

    let read = lab.json("note.read", json!({ "path": "a" })).await;
    assert_eq!(read["tags"], json!(["bold", "plan/b", "task", "y2026", "日本語"]));
}

#[tokio::test]
async fn a_link_leads_where_it_does_in_obsidian() {
    let (_folder, lab) = vault(&[
        ("work/a.md", "[[Plan]] [[Todo]] [[resume]]"),
        ("Plan.md", ""),
        ("work/Plan.md", ""),
        ("b/Todo.md", ""),
        ("work/deep/Todo.md", ""),
        ("résumé.md", ""),
        ("old/resume.md", ""),
    ])
    .await;

    let read = lab.json("note.read", json!({ "path": "work/a.md" })).await;
    let paths: Vec<_> =
        read["links"].as_array().unwrap().iter().map(|link| &link["path"]).collect();
    assert_eq!(json!(paths), json!(["Plan.md", "work/deep/Todo.md", "old/resume.md"]));
}
