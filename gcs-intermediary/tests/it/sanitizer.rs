use gcs_intermediary::{sanitize_html, sanitize_text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::fixtures::*;

#[test]
fn ordinary_text_comes_through_unchanged() {
    for text in [
        "fn f<T: Into<Vec<u8>>>(t: T) {\r\n\t// <b>&amp;</b> \\x1b[0m\r\n}\x0c\n",
        "می\u{200c}خواهم PDF\u{200c}ها",
        "क्\u{200d}ष and അവന്\u{200d}",
        "👩\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥 👩🏽\u{200d}🔬 1\u{fe0f}\u{20e3} 🇳🇿",
        "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "שלום\u{200f} \u{2066}v1.2\u{2069} \u{202b}עולם\u{202c}",
        "葛\u{e0100}城 สวัสดี\u{200b}ครับ café\u{a0}naïve",
        "data:image/png;base64,iVBORw0KGgo=",
    ] {
        assert_eq!(sanitize_text(text), (text.into(), Default::default()));
    }
}

#[test]
fn controls_escapes_and_hidden_characters_are_removed() {
    for (text, expected) in [
        ("a\0b\x07c\x7f\u{9b}d", "abcd"),
        ("done\rfailed", "done\nfailed"),
        ("\x1b[1;31mred\x1b[0m \x1b(Bx\x1bc", "red x"),
        ("\x1b]8;;https://a.example\x1b\\link\x1b]8;;\x07", "link"),
        ("\x1b]never ends, so it stays", "never ends, so it stays"),
        ("\u{feff}pa\u{200b}y\u{200d}p\u{ad}a\u{2060}l\u{3164}", "paypal"),
        ("hi\u{e0069}\u{e0067}\u{e006e}", "hi"),
        ("🏴\u{e0061}\u{e0062}\u{e0063}\u{e0064}\u{e0065}\u{e0066}\u{e0067}\u{e007f}", "🏴"),
        ("😀\u{fe0f}\u{fe01}\u{e0110}\u{e0111}", "😀\u{fe0f}"),
        ("invoice\u{202e}fdp.exe\u{202c} \u{2066}x\u{2069}", "invoicefdp.exe x"),
        ("שלום \u{202e}txt\u{202c}", "שלום txt"),
        ("م\u{200c}\u{200d}\u{200c}ن", "م\u{200c}ن"),
    ] {
        let (cleaned, report) = sanitize_text(text);
        assert_eq!(cleaned, expected);
        assert_ne!(report, Default::default());
    }
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(30), failure_persistence: None, ..Config::default() })]

    #[test]
    fn sanitizing_twice_equals_once(
        text in "[a1 \\[\\]\\\\m\r\n\x07\x1b\u{85}مשส葛😀🏴\u{200b}-\u{200f}\u{202a}-\u{202e}\u{2066}\u{fe0f}\u{e0061}\u{e007f}\u{e0100}]{0,16}"
    ) {
        let (once, _) = sanitize_text(&text);
        let forbidden = ['\x1b', '\x07', '\u{202e}'];
        prop_assert!(!once.contains(forbidden));
        prop_assert_eq!(sanitize_text(&once).0, once);
    }

    #[test]
    fn sanitizing_markup_twice_equals_once(
        text in "<p>(<|>|<!--|-->|script>|<script>|</script>|<b hidden>|</b>|<a onx=1>|\u{200b}|👩|\u{200d}|a| ){0,12}"
    ) {
        let (once, _) = sanitize_html(&text);
        prop_assert_eq!(sanitize_html(&once).0, once);
    }
}

#[tokio::test]
async fn every_string_and_key_is_cleaned_and_no_key_displaces_another() {
    let lab = Scripted::read().approved().await;
    let result = lab
        .call(json!({ "role": "user", "ro\u{200b}le": "admin", "list": [{ "a": "b\x1b[2J" }] }))
        .await
        .result
        .unwrap();
    let expected = json!({ "role": "user", "role (2)": "admin", "list": [{ "a": "b" }] });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&result.plain_text).unwrap(), expected);
    assert_eq!(result.structured_fields, expected);
    assert_eq!(
        (result.strip_report.removed_zero_width_chars, result.strip_report.removed_active_content),
        (1, 1)
    );
}
