use gcs_connectors::{FilesConnector, FilesSettings, OpenApiConnector};
use gcs_contract::ModelLocation;
use gcs_testing::Server;

use super::*;

/// `shop_list_items` gives its page's number, and `link` makes the header from that.
pub(super) async fn shop(bench: &Bench, link: fn(u32) -> String) -> Server {
    let server = Server::start(move |request| {
        let page = request.uri.split("after=").nth(1).map_or(1, |page| page.parse().unwrap());
        let headers = [
            ("content-type", "application/json".into()),
            ("link", link(page)),
            ("x-shelf", "top".into()),
            ("x-undeclared", "noise".into()),
            ("set-cookie", "id=CRUMB".into()),
        ];
        (headers, format!("[{page}]"))
    })
    .await;

    let responses = json!({ "200": { "headers": { "X-Shelf": {}, "Set-Cookie": {} } } });
    let description = json!({ "openapi": "3.0.3", "paths": { "/items": { "get": { "operationId": "listItems", "responses": responses } } } });
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("shop.json");
    std::fs::write(&source, description.to_string()).unwrap();

    let settings =
        serde_json::from_value(json!({ "source": source, "base_url": server.url() })).unwrap();
    bench.add(OpenApiConnector::new("shop", settings).unwrap()).await;
    server
}

#[tokio::test]
async fn headers_reach_the_model_and_a_link_is_followed_to_its_end() {
    let bench = Bench::new().await;
    let link = |page| {
        if page < 3 {
            format!(r#"</items>; rel="first", </items?after={}>; rel="next""#, page + 1)
        } else {
            String::new()
        }
    };
    let server = shop(&bench, link).await;

    let first = bench.call("shop_list_items", json!({})).await;
    assert!(said(&first).contains("x-shelf: top") && said(&first).contains("after=2"));
    assert!(!said(&first).contains("noise") && !said(&first).contains("CRUMB"));

    let second = bench
        .call("next_page", json!({ "cursor": advised_cursor(&first), "gcs_filter": ".[0]" }))
        .await;
    let third = bench.call("next_page", json!({ "cursor": advised_cursor(&second) })).await;
    assert_eq!([&first, &second, &third].map(|page| &*page.result.text), ["[1]", "2", "[3]"]);
    assert!(!said(&third).contains("next_page"));
    assert_eq!(server.seen(), ["GET /items", "GET /items?after=2", "GET /items?after=3"]);

    assert_eq!(bench.script("return tools.shop_list_items.all()").await.result.text, "[1,2,3]");
}

#[tokio::test]
async fn a_link_leads_to_no_other_address_or_operation() {
    let bench = Bench::new().await;
    let server =
        shop(&bench, |_| r#"<http://127.0.0.1:9/v2/items?after=2>; rel="next""#.into()).await;
    let first = bench.call("shop_list_items", json!({})).await;
    let second = bench.call("next_page", json!({ "cursor": advised_cursor(&first) })).await;

    // It names itself as the next, and would never end.
    assert!(!said(&second).contains("next_page"));
    assert_eq!(server.seen(), ["GET /items", "GET /items?after=2"]);

    let bench = Bench::new().await;
    let _server = shop(&bench, |_| r#"</admin/keys?after=2>; rel="next""#.into()).await;
    assert!(!said(&bench.call("shop_list_items", json!({})).await).contains("next_page"));
    assert_says(
        said(&bench.script("return tools.shop_list_items.all()").await),
        "cannot be followed",
    );
}

#[tokio::test]
async fn a_connectors_own_cursor_skips_nothing_whatever_the_page_may_hold() {
    let folder = tempfile::tempdir().unwrap();
    let text = "长\"\n".repeat(2000);
    std::fs::write(folder.path().join("a.txt"), &text).unwrap();
    for number in 0..60 {
        std::fs::write(folder.path().join(format!("report-{number:02}.txt")), "x").unwrap();
    }
    let bench = Bench::with(|settings| settings.max_result_bytes = 1500).await;
    bench.add(FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap()).await;

    let follow = async |name, mut arguments: Value, [cursor, next]: [&str; 2]| {
        let mut pages = Vec::new();
        loop {
            let reply = bench
                .call_as(ann().with_model(ModelLocation::Local), name, arguments.clone())
                .await;
            let page: Value = reply.result.text.parse().unwrap();
            arguments[cursor] = page[next].clone();
            pages.push(page);
            if arguments[cursor].is_null() {
                return pages;
            }
        }
    };

    let read = follow(
        "filesystem_document_read",
        json!({ "path": "a.txt", "offset": 0 }),
        ["offset", "next_offset"],
    )
    .await;
    assert_eq!(String::from_iter(read.iter().map(|page| page["text"].as_str().unwrap())), text);
    for (name, arguments, count) in [
        ("filesystem_document_list", json!({ "limit": 1000 }), 61),
        ("filesystem_document_search", json!({ "query": "report", "limit": 100 }), 60),
    ] {
        let pages = follow(name, arguments, ["cursor", "next_cursor"]).await;
        assert_eq!(
            pages.iter().map(|page| page["items"].as_array().unwrap().len()).sum::<usize>(),
            count
        );
    }
}

#[tokio::test]
async fn all_gives_every_item_however_a_list_is_paged_or_else_fails() {
    let bench = Bench::new().await;
    let paged = async |given: Map<String, Value>| {
        let number = |name| {
            given
                .get(name)
                .and_then(|value| value.to_string().trim_matches('"').parse::<usize>().ok())
        };
        let page = number("page").or(number("cursor")).unwrap_or(1);
        let items = [&[1, 2][..], &[3, 4], &[5]].get(page - 1).copied().unwrap_or_default();

        Ok::<_, String>(match given["style"].as_str().unwrap() {
            "total" => json!({ "total_count": 5, "items": items, "warnings": [] }),
            "cursor" => {
                json!({ "rows": items, "meta": { "next_cursor": (page < 3).then(|| (page + 1).to_string()) } })
            }
            "flag" => json!({ "ok": true, "data": items, "has_more": page < 3 }),
            "deaf" => json!({ "value": [1, 2], "@odata.nextLink": "elsewhere" }),
            _ => json!({ "cats": [], "dogs": [] }),
        })
    };
    bench.add(NativeConnector::new("pager").unwrap().read("pager.list", "Lists.", paged)).await;

    for (style, expected) in [
        ("total", "[1,2,3,4,5]"),
        ("cursor", "[1,2,3,4,5]"),
        ("flag", "[1,2,3,4,5]"),
        ("deaf", "the same page again"),
        ("two lists", "no one list"),
    ] {
        let code = format!("return tools.pager_list.all({{ style: '{style}' }})");
        let local = ann().with_model(ModelLocation::Local);
        assert_says(
            said(&bench.call_as(local, "run_script", json!({ "code": code })).await),
            expected,
        );
    }
}
