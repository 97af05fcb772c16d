//! The ways in which the items of a list are counted.

/// Beyond this, letters and Roman numerals would only be long.
const MAX_SPELLED: u32 = 3999;

#[derive(Clone, Copy)]
pub(super) enum Numerals {
    Decimal,
    /// With zeros in front, up to this many digits.
    Padded(usize),
    /// 1st, 2nd.
    Ordinal,
    Roman,
    /// After the last letter comes the first one twice, and then the second one twice.
    RepeatedLetters(&'static str),
    /// After the last letter they go on as the columns of a spreadsheet do.
    Letters(&'static str),
    /// A sign for each of the first numbers.
    Signs(&'static str),
    Chinese,
}

pub(super) const LATIN: &str = "abcdefghijklmnopqrstuvwxyz";
pub(super) const RUSSIAN: &str = "абвгдежзиклмнопрстуфхцчшщыэюя";
pub(super) const CIRCLED: &str = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳";

impl Numerals {
    /// In lower case. A number that these cannot write is written in digits.
    pub(super) fn write(self, number: u32) -> String {
        let index = number.saturating_sub(1) as usize;
        let is_spelled = (1..=MAX_SPELLED).contains(&number);

        let written = match self {
            Self::Padded(width) => Some(format!("{number:0width$}")),
            Self::Ordinal => Some(format!("{number}{}", ordinal_suffix(number))),
            _ if !is_spelled => None,
            Self::Decimal => None,
            Self::Roman => Some(roman(number)),
            Self::RepeatedLetters(alphabet) => {
                let count = alphabet.chars().count();
                let letter = alphabet.chars().nth(index % count);
                letter.map(|letter| letter.to_string().repeat(index / count + 1))
            }
            Self::Letters(alphabet) => Some(letters(alphabet, index)),
            Self::Signs(signs) => signs.chars().nth(index).map(String::from),
            Self::Chinese => chinese(number),
        };
        written.unwrap_or_else(|| number.to_string())
    }
}

/// The letters for an `index` that counts from 0: a, b, … z, aa, ab.
pub(super) fn letters(alphabet: &str, index: usize) -> String {
    let count = alphabet.chars().count();
    let mut written =
        if index >= count { letters(alphabet, index / count - 1) } else { String::new() };
    written.extend(alphabet.chars().nth(index % count));
    written
}

fn ordinal_suffix(number: u32) -> &'static str {
    match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    }
}

fn roman(mut number: u32) -> String {
    const VALUES: [u32; 13] = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    const SIGNS: &str = "m cm d cd c xc l xl x ix v iv i";

    let mut written = String::new();
    for (value, sign) in VALUES.into_iter().zip(SIGNS.split(' ')) {
        written += &sign.repeat((number / value) as usize);
        number %= value;
    }
    written
}

/// Up to 99, which Chinese and Japanese write alike.
fn chinese(number: u32) -> Option<String> {
    let digit = |value: u32| "一二三四五六七八九".chars().nth(value.checked_sub(1)? as usize);
    let (tens, units) = (number / 10, number % 10);

    let signs = [digit(tens).filter(|_| tens > 1), (tens > 0).then_some('十'), digit(units)];
    (number < 100).then(|| signs.into_iter().flatten().collect())
}
