use gcs_contract::*;
use serde_json::json;

use crate::fixtures::contract;

fn route(text: &str) -> RouteId {
    text.parse().unwrap()
}

#[test]
fn a_route_is_written_and_stored_as_its_text() {
    let route = contract().route();
    assert_eq!(route, "shop.orders.create@shop");
    assert_ne!(route, "shop.orders.create");
    assert_eq!(route.to_string().parse::<RouteId>().unwrap(), route);

    assert_eq!(json!(route), json!("shop.orders.create@shop"));
    assert_eq!(serde_json::from_value::<RouteId>(json!(route)).unwrap(), route);
}

#[test]
fn a_route_is_padded_as_a_whole() {
    assert_eq!(format!("{:7}|{:>7}", route("a.b@c"), route("a.b@c")), "a.b@c  |  a.b@c");
}

#[test]
fn a_dry_run_has_the_route_of_its_contract() {
    let plan_hash = Digest::blake3(b"");
    let dry_run = DryRun::new(&contract(), Plan::exact([]), plan_hash, Effect::Allow, Vec::new());
    assert_eq!(dry_run.route(), contract().route());
}

#[test]
fn a_malformed_route_is_refused_with_the_part_that_is_wrong() {
    for (text, expected) in [
        ("x", r#""x" is not of the form capability@connector"#),
        ("", "is not of the form"),
        ("@shop", "is not a capability id"),
        ("shop.*@shop", "is not a capability id"),
        ("shop.list@", "is not a connector name"),
        ("shop.list@a@b", "is not a connector name"),
    ] {
        let error = text.parse::<RouteId>().unwrap_err();
        assert!(error.message().contains(expected), "{text}: {error}");
        assert!(serde_json::from_value::<RouteId>(json!(text)).is_err(), "{text}");
    }
}

#[test]
fn routes_sort_by_capability_and_then_by_connector() {
    assert!(["a.b@y", "a.b@z", "a.b.c@x"].map(route).is_sorted());
}

#[test]
fn a_signed_map_of_routes_stays_in_the_order_of_their_text() {
    let routes = std::collections::BTreeMap::from([(route("a.b@y"), 1), (route("a.b.c@x"), 2)]);

    let text = canonical::to_string(&routes).unwrap();
    assert_eq!(text, r#"{"a.b.c@x":2,"a.b@y":1}"#);
    assert_eq!(routes, serde_json::from_str(&text).unwrap());
}

#[test]
fn the_pattern_of_a_route_matches_that_route_alone() {
    let pattern = Pattern::from(&route("shop.list@work"));
    assert!(pattern.is_exact());

    for (other, expected) in
        [("shop.list@work", true), ("shop.list@work2", false), ("shop.list.all@work", false)]
    {
        let other = route(other);
        assert_eq!(pattern.matches(other.capability(), other.connector()), expected, "{other}");
    }
}
