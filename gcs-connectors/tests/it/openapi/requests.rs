use gcs_contract::ErrorKind;
use serde_json::json;

use super::*;
use crate::fixtures::assert_says;

#[tokio::test]
async fn arguments_that_share_a_name_all_arrive() {
    let mut api = with_body("application/json", json!({ "properties": { "id": {} } }));
    let parameters =
        ["path", "query", "header", "cookie"].map(|place| json!({ "name": "id", "in": place }));
    api["paths"] =
        json!({ "/{id}": { "parameters": parameters, "post": api["paths"]["/"]["post"] } });
    let arguments = json!({ "id": u64::MAX, "query_id": "q", "header_id": "h", "cookie_id": "c", "body_id": 5 });
    let request = sent(&api, arguments).await.unwrap();
    assert_eq!(request.uri, "/18446744073709551615?id=q");
    assert_eq!(
        [request.header("id"), request.header("cookie"), &request.text()],
        ["h", "id=c", r#"{"id":5}"#]
    );
}

#[tokio::test]
async fn each_style_is_written_as_the_specification_tabulates_it() {
    let values = [json!("blue"), json!(["blue", "black"]), json!({ "G": 200, "R": 100 })];
    for (place, style, explode, expected) in [
        ("path", "matrix", false, [";color=blue", ";color=blue,black", ";color=G,200,R,100"]),
        ("path", "matrix", true, [";color=blue", ";color=blue;color=black", ";G=200;R=100"]),
        ("path", "label", false, [".blue", ".blue,black", ".G,200,R,100"]),
        ("path", "label", true, [".blue", ".blue.black", ".G=200.R=100"]),
        ("path", "simple", false, ["blue", "blue,black", "G,200,R,100"]),
        ("path", "simple", true, ["blue", "blue,black", "G=200,R=100"]),
        ("query", "form", false, ["?color=blue", "?color=blue,black", "?color=G,200,R,100"]),
        ("query", "form", true, ["?color=blue", "?color=blue&color=black", "?G=200&R=100"]),
        ("query", "spaceDelimited", false, ["", "?color=blue%20black", "?color=G%20200%20R%20100"]),
        ("query", "pipeDelimited", false, ["", "?color=blue%7Cblack", "?color=G%7C200%7CR%7C100"]),
        ("query", "deepObject", true, ["", "", "?color%5BG%5D=200&color%5BR%5D=100"]),
    ] {
        let parameter = json!({ "name": "color", "in": place, "style": style, "explode": explode });
        let api = document(
            "get",
            if place == "path" { "/{color}" } else { "/" },
            json!({ "parameters": [parameter] }),
        );
        for (value, expected) in values.iter().zip(expected).filter(|(_, it)| !it.is_empty()) {
            assert_eq!(sent(&api, json!({ "color": value })).await.unwrap().uri[1..], *expected);
        }
    }
}

#[tokio::test]
async fn a_value_stays_a_value() {
    let parameters = json!([{ "name": "filter", "in": "query" }, { "name": "limit", "in": "query" }, { "name": "x-note", "in": "header" }]);
    let api = document("get", "/a/{id}?action=list", json!({ "parameters": parameters }));
    let request = sent(&api, json!({ "id": "b/c?d#e", "limit": "1&f=g" })).await.unwrap();
    assert_eq!(request.uri, "/a/b%2Fc%3Fd%23e?action=list&limit=1%26f%3Dg");
    for id in ["", ".", "..", "../b", "b\\..\\c"] {
        assert_eq!(
            sent(&api, json!({ "id": id })).await.unwrap_err().kind(),
            ErrorKind::InvalidArguments
        );
    }
    for (key, why) in [("Action", "of its own"), ("limit[]", "of its own"), ("_method", "override")]
    {
        assert_says(
            sent(&api, json!({ "id": "1", "filter": { key: "delete" } })).await.unwrap_err(),
            why,
        );
    }
    assert_says(
        sent(&api, json!({ "id": "1", "x-note": "a\r\nb: c" })).await.unwrap_err(),
        "line break",
    );
}

#[tokio::test]
async fn bodies_are_encoded_as_declared() {
    let merged = json!({ "allOf": [{ "properties": { "a": {} } }, { "properties": { "b": {} } }] });
    for (media_type, schema, arguments, expected) in [
        (
            "application/merge-patch+json",
            merged.clone(),
            json!({ "a": null, "b": 1 }),
            &br#"{"a":null,"b":1}"#[..],
        ),
        (
            "application/x-www-form-urlencoded",
            merged,
            json!({ "a": "x&y", "b": [1, 2] }),
            b"a=x%26y&b=1&b=2",
        ),
        ("application/json", json!({ "type": "array" }), json!({ "body": [1] }), b"[1]"),
        ("application/json", json!({ "type": "string" }), json!({ "body": "a" }), b"\"a\""),
        (
            "application/json",
            json!({ "type": "object" }),
            json!({ "body": { "a": 1 } }),
            br#"{"a":1}"#,
        ),
        ("text/csv", json!({}), json!({ "body": "a,b" }), b"a,b"),
        ("image/png", json!({}), json!({ "body": "AP8=" }), b"\x00\xff"),
    ] {
        let request = sent(&with_body(media_type, schema), arguments).await.unwrap();
        assert_eq!((request.header("content-type"), &request.body[..]), (media_type, expected));
    }
}

#[tokio::test]
async fn the_innermost_server_is_used_and_none_is_an_error_only_when_called() {
    let server = Server::start(|_| "").await;
    let at = |path: &str| json!([{ "url": format!("http://127.0.0.1:{{port}}{path}"), "variables": { "port": { "default": server.port } } }]);
    let mut api = json!({ "openapi": "3.0.3", "servers": at("/root/"), "paths": {
        "/a": { "get": {} },
        "/b": { "servers": at("/path"), "get": {}, "put": { "servers": at("/own") } },
    } });
    let (_file, with_servers) = connector(api.to_string().as_bytes(), None);
    let lab = Lab::with(with_servers).await;
    for id in ["api.get_a", "api.get_b", "api.put_b"] {
        lab.result(id, json!({})).await;
    }
    assert_eq!(server.seen(), ["GET /root/a", "GET /path/b", "PUT /own/b"]);

    api["servers"] = json!([{ "url": "/relative" }]);
    let (_file, without) = connector(api.to_string().as_bytes(), None);
    assert_says(Lab::with(without).await.error("api.get_a", json!({})).await, "base_url");

    let host = Server::start(move |_| api.to_string()).await;
    let fetched = OpenApiConnector::new("api", OpenApiSettings::new(host.url() + "/docs/api.json"));
    Lab::with(fetched.unwrap()).await.result("api.get_a", json!({})).await;
    assert_eq!(host.seen(), ["GET /docs/api.json", "GET /relative/a"]);
}

#[tokio::test]
async fn a_forms_encoding_and_the_additions_of_3_2_are_honoured() {
    let form = "application/x-www-form-urlencoded";
    let mut api = with_body(form, json!({ "properties": { "a": {}, "b": {} } }));
    api["paths"]["/"]["post"]["requestBody"]["content"][form]["encoding"] =
        json!({ "a": { "style": "deepObject" } });
    let request = sent(&api, json!({ "a": { "k": 1 }, "b": { "k": 1 } })).await.unwrap();
    assert_eq!(request.text(), "a%5Bk%5D=1&b=%7B%22k%22%3A1%7D");

    let parameters = json!([{ "name": "q", "in": "querystring", "content": { form: {} } }, { "name": "c", "in": "cookie", "style": "cookie" }]);
    let api = json!({ "openapi": "3.2.0", "paths": { "/": { "additionalOperations": { "COPY": { "operationId": "op", "parameters": parameters } } } } });
    let request = sent(&api, json!({ "q": { "a": "b c" }, "c": "x/y;z" })).await.unwrap();
    assert_eq!(
        [&request.method, &request.uri, request.header("cookie")],
        ["COPY", "/?a=b%20c", "c=x/y%3Bz"]
    );
}

#[tokio::test]
async fn other_ways_of_writing_a_path_are_understood() {
    for (path, expected) in [
        ("/a/:id", "/a/x"),
        ("/{id=shelves/*}:get", "/shelves/x:get"),
        ("/a?v=1&id={id}", "/a?v=1&id=x"),
    ] {
        let api = document("get", path, json!({ "parameters": [{ "name": "id", "in": "path" }] }));
        assert_eq!(sent(&api, json!({ "id": "x" })).await.unwrap().uri, expected);
    }
}

#[tokio::test]
async fn a_slip_in_a_schema_does_not_refuse_every_value() {
    let base = json!({ "properties": { "id": { "allOf": [{ "readOnly": true }] } } });
    for (schema, value) in [
        (json!({ "type": "string", "enum": [2] }), json!("2")),
        (json!({ "type": "integer", "enum": ["1"] }), json!(1)),
        (json!({ "type": "array", "enum": ["a"] }), json!(["a"])),
        (
            json!({ "oneOf": [{ "properties": { "a": {} } }, { "properties": { "b": {} } }] }),
            json!({ "a": 1 }),
        ),
        (json!({ "allOf": [base, { "required": ["id"] }] }), json!({})),
        (json!({ "$anchor": "it", "items": { "$ref": "#it" } }), json!([[]])),
    ] {
        let api = with_body("*/*", json!({ "allOf": [{ "properties": { "field": schema } }] }));
        assert_eq!(
            sent(&api, json!({ "field": value })).await.unwrap().text(),
            json!({ "field": value }).to_string()
        );
    }
}
