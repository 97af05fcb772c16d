use gcs_contract::*;
use proptest::prelude::*;
use serde_json::json;

use crate::fixtures::{api, seeded};

fn stored(text: &str) -> FlowDestination {
    serde_json::from_value(json!(text)).unwrap()
}

#[test]
fn each_kind_of_destination_is_written_and_stored_as_its_text() {
    let web: ConnectorId = "web".parse().unwrap();
    for (destination, text, is_model, connector) in [
        (FlowDestination::model(), "model", true, None),
        (FlowDestination::connector(&web), "connector:web", false, Some(web.clone())),
        (FlowDestination::origin(&api()), "https://api.example.com", false, None),
    ] {
        assert_eq!(destination.to_string(), text);
        assert_eq!(json!(destination), json!(text));
        assert_eq!(stored(text), destination);
        assert_eq!(text.parse::<FlowDestination>().unwrap(), destination);

        assert_eq!(destination.is_model(), is_model, "{text}");
        assert_eq!(destination.connector_id(), connector, "{text}");
    }
}

#[test]
fn a_typed_url_is_cut_down_to_its_origin() {
    for (typed, expected) in [
        ("https://Example.com:443/a?b#c", "https://example.com"),
        ("http://example.com:8080/", "http://example.com:8080"),
    ] {
        assert_eq!(typed.parse::<FlowDestination>().unwrap(), expected);
    }
}

#[test]
fn a_malformed_destination_is_refused_when_typed_but_kept_when_stored() {
    for (text, expected) in [
        ("", "`model`, `connector:NAME` or a URL"),
        ("Model", "`model`, `connector:NAME` or a URL"),
        ("example.com", "`model`, `connector:NAME` or a URL"),
        ("ftp://example.com", "http:// or https://"),
        ("connector:", "is not a connector name"),
        ("connector:Web", "is not a connector name"),
        ("https://me:hunter2@example.com", "password"),
    ] {
        let error = text.parse::<FlowDestination>().unwrap_err();
        assert!(error.message().contains(expected), "{text}: {error}");
        assert!(!error.message().contains("hunter2"), "{error}");

        assert_eq!(stored(text), text);
        assert_eq!(stored(text).connector_id(), None, "{text}");
    }
}

#[test]
fn a_flow_tells_a_person_where_the_data_would_go() {
    for (destination, expected) in [
        ("model", "a model that is not on this device"),
        ("connector:web", "web, which can reach any address"),
        ("https://example.com", "https://example.com"),
    ] {
        let flow = Flow::new("mail".parse().unwrap(), stored(destination));
        assert_eq!(flow.to_string(), format!("private data from mail to {expected}"));
    }
}

const ANY_DESTINATION: &str = "model|(connector:|https?://|tls://)?[a-z.:-]{0,4}";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn destinations_sort_as_their_text_does(one in ANY_DESTINATION, other in ANY_DESTINATION) {
        prop_assert_eq!(stored(&one).cmp(&stored(&other)), one.cmp(&other));
    }
}
