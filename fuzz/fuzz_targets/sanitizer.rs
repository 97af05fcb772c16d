//! Sanitizing leaves no escape, and doing it again changes nothing.
#![no_main]

use gcs_capability::sanitize_text;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (once, _) = sanitize_text(text);
    assert!(!once.contains('\x1b'));
    assert_eq!(sanitize_text(&once).0, once);
});
