use gcs_connectors::{GraphQlConnector, GraphQlSettings};
use gcs_contract::{ErrorKind, OperationClass};
use gcs_testing::Server;
use serde_json::{Value, json};

use crate::fixtures::*;

const SCHEMA: &str = r#"
"A \u{1F600} \uD83D\uDE00 schema" schema { query: Root }
extend schema @link(url: "a")
extend schema { mutation: Change }
scalar Json
type Root {
  """
    Finds things.
  """
  find(filter: Filter, first: Int! = 10, extra: Json = 1e9): Found
  items(first: Int): Items
  back: Back
}
type Change { deleteItem(id: ID!): Boolean }
type Back { change: Change }
input Filter { not: Filter, text: String }
union Found = Item | Tag
type Item { id: ID!, size: Int, scaled(by: Int!): Int, tag: Tag }
type Tag { size: String }
type Items { edges: [Edge], pageInfo: PageInfo }
type Edge { node: Item }
type PageInfo { endCursor: String }
"#;

async fn serving(operations: &[(&str, &str)], answer: Value) -> (Lab, Server) {
    let server =
        Server::start(move |_| ([("content-type", "application/json")], answer.to_string())).await;
    let folder = folder_of(&[operations, &[("schema.graphql", SCHEMA)]].concat());
    let mut settings = GraphQlSettings::new(path_in(&folder, "schema.graphql"));
    settings.base_url = Some(server.url() + "/graphql/");
    settings.operations = (!operations.is_empty()).then(|| folder.path().into());
    (Lab::with(GraphQlConnector::new("api", settings).unwrap()).await, server)
}

fn body(server: &Server) -> Value {
    serde_json::from_slice(&server.last().body).unwrap()
}

#[tokio::test]
async fn values_are_variables_and_the_default_selection_is_valid_and_small() {
    let (lab, server) = serving(&[], json!({ "data": {} })).await;
    for (id, arguments, query) in [
        (
            "api.find",
            json!({ "filter": { "not": { "text": null } }, "extra": [{}] }),
            "query($extra: Json, $filter: Filter) { find(extra: $extra, filter: $filter) { __typename ... on Item { id size } ... on Tag { Tag_size: size } } }",
        ),
        (
            "api.items",
            json!({ "first": null }),
            "query($first: Int) { items(first: $first) { edges { node { id size } } pageInfo { endCursor } } }",
        ),
        ("api.delete_item", json!({ "id": "\") }" }), "mutation($id: ID!) { deleteItem(id: $id) }"),
    ] {
        lab.result(id, arguments.clone()).await;
        assert_eq!(body(&server), json!({ "query": query, "variables": arguments }));
    }
    assert_eq!(server.last().uri, "/graphql/");
    let contracts = lab.contracts().await;
    assert_eq!(
        (contracts[1].operation.class, &*contracts[2].description),
        (OperationClass::Delete, "Finds things.")
    );
}

#[tokio::test]
async fn a_callers_selection_is_checked_and_cannot_leave_its_braces() {
    let (lab, server) = serving(&[], json!({ "data": {} })).await;
    for (selection, why) in [
        ("__typename } } mutation { deleteItem(id: 1", "selection:"),
        ("__typename } mutation { deleteItem(id: 1)", "no operation"),
        ("... on Item { colour }", "Item has: __typename, id"),
        ("... on Item { scaled }", "needs the argument by"),
        ("... on Item { scaled(by: $first) }", "variables"),
        ("... on Item { tag }", "needs a selection"),
        ("__schema { types { name } }", "cannot be selected"),
        (&format!("{}{}", "a{".repeat(9000), "}".repeat(9000)), "syntax error"),
    ] {
        assert_says(lab.error("api.find", json!({ "selection": selection })).await, why);
    }
    assert_says(
        lab.error("api.back", json!({ "selection": "change { deleteItem(id: 1) }" })).await,
        "does not exist",
    );
    assert!(server.seen().is_empty());
    lab.result("api.find", json!({ "selection": "{ ...on Item { big: scaled(by: 2) } } # }" }))
        .await;
    assert_eq!(body(&server)["query"], "query { find { ... on Item { big: scaled(by: 2) } } }");
}

#[tokio::test]
async fn errors_keep_their_messages_and_partial_data() {
    let answer = json!({ "data": { "find": null }, "errors": [{ "message": "too slow" }] });
    let outcome = serving(&[], answer.clone()).await.0.call("api.find", json!({})).await;
    assert_eq!(outcome.error.unwrap().kind(), ErrorKind::Provider);
    assert_eq!(outcome.result.unwrap().structured_fields, answer);
}

#[tokio::test]
async fn saved_operations_replace_the_fields() {
    let files = [
        (
            "a.graphql",
            "# Finds some.\nquery Some($n: Int = 3) { find(first: $n) { ...Parts } }\nquery Wrong { nothing }",
        ),
        ("more/tidy.gql", "mutation { deleteItem(id: \"\\\"\") }\nfragment Parts on Item { id }"),
    ];
    let (lab, server) = serving(&files, json!({ "data": {} })).await;
    let contracts = lab.contracts().await;
    assert_eq!(
        (contracts.len(), &*contracts[0].description, contracts[1].operation.class),
        (2, "Finds some.", OperationClass::Delete)
    );
    assert_says(&lab.skipped[0].reason, "Root.nothing does not exist");
    lab.result("api.some", json!({ "n": 1 })).await;
    assert_eq!(
        body(&server)["query"],
        "query Some($n: Int = 3) { find(first: $n) { ...Parts } }\nfragment Parts on Item { id }"
    );
}

#[tokio::test]
async fn refused_introspection_is_tried_again_and_then_explained() {
    let server = Server::start(|_| {
        ([("content-type", "application/json")], r#"{"errors":[{"message":"off"}]}"#)
    })
    .await;
    let error = inspection(GraphQlConnector::new("api", GraphQlSettings::new(server.url())))
        .await
        .unwrap_err();
    assert_says(error, "(\"off\"); supply its schema as a file");
    let asked = server.received();
    assert!(asked[1].method == "POST" && asked[1].body.len() < asked[0].body.len());
}

#[tokio::test]
async fn order_and_line_endings_change_no_hash_and_a_cut_file_is_named() {
    let hashes = async |text: &str| {
        let folder = folder_of(&[("s.graphql", text)]);
        let found = inspection(GraphQlConnector::new(
            "api",
            GraphQlSettings::new(path_in(&folder, "s.graphql")),
        ))
        .await;
        found.map(|it| Vec::from_iter(it.proposals.iter().map(|it| it.contract.contract_hash)))
    };
    let other = SCHEMA
        .replace('\n', "\r\n")
        .replace("Item | Tag", "Tag | Item")
        .replace("id: ID!, size: Int", "size: Int id: ID!");
    assert_eq!(hashes(&format!("\u{feff}{other}")).await.unwrap(), hashes(SCHEMA).await.unwrap());
    assert_says(hashes(&SCHEMA[..250]).await.unwrap_err(), "cut short");
}

#[tokio::test]
async fn no_selection_runs_a_mutation_unasked_and_far_types_stay_bounded() {
    let chain: String = (0..900)
        .map(|at| {
            format!(
                "type T{at} {{ aRatherLongName: ID, next: T{0} }} input I{at} {{ next: I{0} }}\n",
                at + 1
            )
        })
        .collect();
    let schema = format!(
        "type Query {{ far(it: I0): T0 }} type Mutation {{ admin: Tools }} type Tools {{ deleteAll: Boolean, ping: ID }}
        {chain} type T900 {{ back: Mutation }} input I900 {{ a: ID }}"
    );
    let folder = folder_of(&[("s.graphql", &schema)]);
    let server =
        Server::start(|_| ([("content-type", "application/json")], r#"{"data":{}}"#)).await;
    let mut settings = GraphQlSettings::new(path_in(&folder, ""));
    settings.base_url = Some(server.url());
    let lab = Lab::with(GraphQlConnector::new("api", settings).unwrap()).await;
    lab.result("api.admin", json!({})).await;
    assert_eq!(body(&server)["query"], "mutation { admin { __typename } }");
    let selection = "... on T900 { back { admin { deleteAll } } }";
    assert_says(
        lab.error("api.far", json!({ "selection": selection })).await,
        "leads to the mutations",
    );
    let contracts = lab.contracts().await;
    assert_eq!(
        (
            contracts[0].operation.class,
            contracts[1].input_schema["$defs"].as_object().unwrap().len()
        ),
        (OperationClass::Delete, 129)
    );
}

#[tokio::test]
async fn an_older_server_is_asked_in_its_own_terms_and_its_nested_lists_stay_whole() {
    let within = |kind: &str, inner: Value| json!({ "kind": kind, "ofType": inner });
    let id = json!({ "kind": "SCALAR", "name": "ID" });
    let grid = ["NON_NULL", "LIST", "NON_NULL", "LIST", "NON_NULL"]
        .into_iter()
        .fold(id.clone(), |inner, kind| within(kind, inner));
    let field = json!({ "name": "pick", "type": id, "args": [{ "name": "grid", "type": grid }] });
    let schema = json!({ "queryType": { "name": "Query" }, "types": [{ "kind": "OBJECT", "name": "Query", "fields": [field] }] });

    let server = Server::start(move |request| {
        let query = request.text();
        let answer = if query.contains("args(includeDeprecated") {
            json!({ "errors": [{ "message": "Unknown argument" }] })
        } else if query.contains("__schema") {
            assert!(query.matches("ofType").count() >= 5, "{query}");
            json!({ "data": { "__schema": schema } })
        } else {
            json!({ "data": { "pick": "1" } })
        };
        ([("content-type", "application/json")], answer.to_string())
    })
    .await;

    let lab =
        Lab::with(GraphQlConnector::new("api", GraphQlSettings::new(server.url())).unwrap()).await;
    lab.result("api.pick", json!({ "grid": [["a"]] })).await;
    assert_says(&body(&server)["query"], "$grid: [[ID!]!]!");
}
