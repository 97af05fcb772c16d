//! The characters of fonts that have their own signs in the places of letters. Without them,
//! "5 µg" would read as "5 mg" or as "5 g".

/// The font Symbol, from 0x20 and from 0xA0. Where it has only a piece of a large bracket, so has this.
const SYMBOL_LOW: &str = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ 〉∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭";

/// `text` as it shows in `font`.
pub(in super::super) fn in_font(text: &str, font: Option<&str>) -> String {
    let font = font.unwrap_or_default().to_ascii_lowercase();
    if !["symbol", "wingdings", "webdings"].iter().any(|name| font.starts_with(name)) {
        return text.into();
    }

    let signs = text.chars().map(|character| match u32::from(character) {
        // Office mostly moves these codes into the private use area.
        code @ (0x21..=0xff | 0xf020..=0xf0ff) => sign(&font, code & 0xff),
        _ => character.into(),
    });
    signs.collect()
}

fn sign(font: &str, code: u32) -> String {
    let known = match (font, code) {
        (_, 0x20) => Some(' '),
        ("symbol", ..0xa0) => SYMBOL_LOW.chars().nth(code as usize - 0x20),
        ("symbol", _) => SYMBOL_HIGH.chars().nth(code as usize - 0xa0),
        ("wingdings", 0x4a) => Some('☺'),
        ("wingdings", 0x4c) => Some('☹'),
        ("wingdings", 0x6c | 0x6e | 0x9f | 0xa7) => Some('•'),
        ("wingdings", 0x6f..=0x72 | 0xa8) | ("wingdings 2", 0xa3) => Some('☐'),
        ("wingdings", 0x78 | 0xfd) | ("wingdings 2", 0x53 | 0x54) => Some('☒'),
        ("wingdings", 0xfe) | ("wingdings 2", 0x52) => Some('☑'),
        ("wingdings", 0xfb) | ("wingdings 2", 0x4f) => Some('✗'),
        ("wingdings", 0xfc) | ("wingdings 2", 0x50) => Some('✓'),
        ("wingdings", 0xdf | 0xe7) => Some('←'),
        ("wingdings", 0xe0 | 0xe8) => Some('→'),
        _ => None,
    };
    known.map_or_else(|| "[symbol]".into(), String::from)
}
