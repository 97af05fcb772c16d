use super::*;

fn swagger(parameters: Value) -> Value {
    json!({ "swagger": "2.0", "paths": { "/": { "post": { "operationId": "op", "parameters": parameters } } } })
}

#[tokio::test]
async fn each_collection_format_is_written_in_a_query_and_a_form() {
    for (format, expected) in [
        ("csv", "a=1,2"),
        ("ssv", "a=1%202"),
        ("tsv", "a=1%092"),
        ("pipes", "a=1%7C2"),
        ("multi", "a=1&a=2"),
    ] {
        let parameter = |place| json!({ "name": "a", "in": place, "type": "array", "collectionFormat": format });
        let request = sent(
            &swagger(json!(["query", "formData"].map(parameter))),
            json!({ "a": [1, 2], "body_a": [1, 2] }),
        )
        .await
        .unwrap();
        assert_eq!([&request.uri[2..], &request.text()], [expected; 2]);
    }
}

#[tokio::test]
async fn a_body_is_json_and_a_file_makes_a_form_multipart() {
    let body = swagger(
        json!([{ "name": "it", "in": "body", "schema": { "properties": { "a": { "type": "string", "x-nullable": true } } } }]),
    );
    assert_eq!(sent(&body, json!({ "a": null })).await.unwrap().text(), r#"{"a":null}"#);
    let form = swagger(json!([{ "name": "f", "in": "formData", "type": "file" }]));
    let request =
        sent(&form, json!({ "f": { "filename": "a\"\r\nb", "text": "hi" } })).await.unwrap();
    let boundary =
        request.header("content-type").strip_prefix("multipart/form-data; boundary=").unwrap();
    let headers = "Content-Disposition: form-data; name=\"f\"; filename=\"a%22%0D%0Ab\"\r\nContent-Type: application/octet-stream";
    assert_eq!(
        request.text(),
        format!("--{boundary}\r\n{headers}\r\n\r\nhi\r\n--{boundary}--\r\n")
    );
}

#[tokio::test]
async fn the_server_is_made_of_scheme_host_and_base_path() {
    for (schemes, expected) in
        [(json!(["http", "https"]), "https"), (json!(["http"]), "http"), (Value::Null, "https")]
    {
        let mut api = swagger(json!([]));
        (api["host"], api["basePath"], api["schemes"]) =
            (json!("api.test"), json!("/v1/"), schemes);
        let contract = inspect(api.to_string()).await.unwrap().proposals.remove(0).contract;
        assert_eq!(
            contract.execution.destinations.first().unwrap().as_str(),
            format!("{expected}://api.test/v1")
        );
    }
}
