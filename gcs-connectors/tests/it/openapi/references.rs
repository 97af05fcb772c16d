use gcs_intermediary::ToolIntermediary;

use super::*;
use crate::fixtures::*;

const MAIN: &str = "openapi: 3.1.0
paths:
  /a: {$ref: 'paths/a%20b.yaml'}
  /b: {get: {parameters: [{$ref: '../shared.json#/limit'}]}}
components: {schemas: {Name: {type: string}}}";
const PATH: &str =
    "post: {requestBody: {content: {application/json: {schema: {$ref: ../node.yaml}}}}}";
const NODE: &str =
    "properties: {next: {$ref: '#'}, name: {$ref: 'api.yaml#/components/schemas/Name'}}";
const SHARED: &str = r#"{"limit": {"name": "limit", "in": "query"}}"#;
const FILES: [(&str, &str); 4] = [
    ("v1/api.yaml", MAIN),
    ("v1/paths/a b.yaml", PATH),
    ("v1/node.yaml", NODE),
    ("shared.json", SHARED),
];

#[tokio::test]
async fn references_resolve_only_inside_the_named_place_and_alike_everywhere() {
    let folder = folder_of(&FILES);
    let server = Server::start(|request| {
        FILES.iter().find(|it| request.uri[1..].replace("%20", " ") == it.0).unwrap().1
    })
    .await;
    let mut hashes = Vec::new();
    for (source, above) in [
        (path_in(&folder, "v1/api.yaml"), path_in(&folder, "")),
        (server.url() + "/v1/api.yaml", server.url()),
    ] {
        let mut settings = OpenApiSettings::new(source);
        let found = inspection(OpenApiConnector::new("api", settings.clone())).await.unwrap();
        assert_says(&found.skipped[0].reason, "../shared.json: it is not among");
        assert!(!server.seen().concat().contains("shared"));
        assert_eq!(found.proposals[0].contract.input_schema["$defs"]["Name"]["type"], "string");
        hashes.push(found.proposals[0].contract.manifest_hash);
        settings.allow_references.push(above);
        assert_eq!(inspection(OpenApiConnector::new("api", settings)).await.unwrap().skipped, []);
    }
    assert_eq!(hashes[0], hashes[1]);
    let whole =
        inspection(OpenApiConnector::new("api", OpenApiSettings::new(path_in(&folder, "")))).await;
    assert_eq!(whole.unwrap().proposals.len(), 2);
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_does_not_lead_out_of_the_folder() {
    let folder = folder_of(&[FILES[0], FILES[1], ("node.yaml", NODE)]);
    std::os::unix::fs::symlink("../node.yaml", path_in(&folder, "v1/node.yaml")).unwrap();
    let found =
        inspection(OpenApiConnector::new("api", OpenApiSettings::new(path_in(&folder, "v1"))))
            .await;
    assert_eq!(found.unwrap().skipped.len(), 2);
}

#[tokio::test]
async fn a_change_to_a_referenced_file_is_drift() {
    let folder = folder_of(&FILES);
    let lab = Lab::with(
        OpenApiConnector::new("api", OpenApiSettings::new(path_in(&folder, ""))).unwrap(),
    )
    .await;
    std::fs::write(path_in(&folder, "shared.json"), SHARED.replace("query", "header")).unwrap();
    assert_says(lab.error("api.get_b", json!({})).await, "base_url");
    let mut events = lab.tools.subscribe(&Default::default());
    tokio::select! {
        () = lab.admin.monitor(std::time::Duration::from_secs(3600)) => {}
        _ = events.recv() => {}
    }
    assert_says(lab.error("api.get_b", json!({})).await, "suspended");
}
