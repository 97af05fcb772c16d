//! Text only: nothing here opens a socket.

use gcs_contract::{Destination, Reach};
use serde_json::json;

use crate::fixtures::api;

#[test]
fn a_destination_contains_only_its_own_origin_and_path() {
    for url in [
        "https://api.example.com/v1",
        "https://API.example.com:443/v1/a?b=/../c",
        "https://api.example.com/v1/a%2Fb",
    ] {
        assert!(api().contains(url), "{url}");
    }
    for url in [
        "http://api.example.com/v1/a",
        "https://api.example.com:8443/v1/a",
        "https://api.example.com.other.example/v1/a",
        "https://api.example.com@other.example/v1/a",
        "https://user@api.example.com/v1/a",
        "https://api.example.com/v11",
        "https://api.example.com/v1/%2e%2e/admin",
        "https://api.example.com/v1/..%2Fadmin",
        "https://api.example.com/v1/..;/admin",
        "https://api.example.com/v1\\..\\admin",
    ] {
        assert!(!api().contains(url), "{url}");
    }
    let origin = Destination::parse("https://api.example.com").unwrap();
    assert!(
        !origin.contains("https://api.example.com:8443/")
            && !origin.contains("https://api.example.community/")
    );
}

#[test]
fn only_globally_routed_addresses_are_public() {
    let reach = |address: &str| Reach::of(address.parse().unwrap());
    for address in ["127.8.0.1", "::1", "::ffff:127.0.0.1"] {
        assert_eq!(reach(address), Reach::Loopback, "{address}");
    }
    for address in [
        "0.0.0.0",
        "10.1.2.3",
        "100.64.0.1",
        "169.254.1.1",
        "172.31.0.1",
        "192.168.0.1",
        "198.18.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "fd00::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
        "2002:7f00:1::",
    ] {
        assert_eq!(reach(address), Reach::Private, "{address}");
    }
    for address in ["100.128.0.1", "172.32.0.1", "2a00::1", "64:ff9b::6480:1"] {
        assert_eq!(reach(address), Reach::Public, "{address}");
    }
}

#[test]
fn an_address_cannot_be_declared_public_in_any_spelling() {
    for url in [
        "http://127.0.0.1",
        "http://2130706433",
        "http://0x7f.1",
        "http://[::1]",
        "http://localhost",
        "http://10.0.0.1",
    ] {
        assert!(
            serde_json::from_value::<Destination>(json!({ "url": url, "reach": "public" }))
                .is_err(),
            "{url}"
        );
    }
}

#[test]
fn a_password_in_a_url_is_refused_without_being_repeated() {
    let error = Destination::parse("https://me:hunter2@api.example.com").unwrap_err();
    assert!(error.message().contains("password") && !error.message().contains("hunter2"));
}
