//! Canonical JSON parses, and is its own canonical form.
#![no_main]

use gcs_capability::{canonical, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(value) = json::parse(bytes, 128) {
        let once = canonical::to_vec(&value).unwrap();
        assert_eq!(canonical::to_vec(&json::parse(&once, 128).unwrap()).unwrap(), once);
    }
});
