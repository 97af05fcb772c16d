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
