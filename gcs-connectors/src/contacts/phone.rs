//! Finding a phone number in whichever form it was written: national or international.

use phonenumber::{PhoneNumber, country};

use crate::shared::local::fold;

/// With fewer, nearly everybody would be found.
const MIN_DIGITS: usize = 3;
/// So many of a number's last digits are the same in each of its forms.
const ENDING_DIGITS: usize = 4;
const MAX_NUMBER_BYTES: usize = 100;

/// A query that is a phone number, or a part of one.
pub(super) struct WantedNumber {
    text: String,
    digits: String,
}

impl WantedNumber {
    pub(super) fn new(query: &str) -> Option<Self> {
        let digits = digits(query);
        let is_number = digits.len() >= MIN_DIGITS && !query.contains(char::is_alphabetic);
        is_number.then(|| Self { text: query.into(), digits })
    }

    pub(super) fn is_in(&self, phone: &str) -> bool {
        let own = digits(phone);
        if own.contains(&self.digits) {
            return true;
        }

        // Parsing is slow, and this rules out nearly all.
        let ending = &self.digits[self.digits.len().saturating_sub(ENDING_DIGITS)..];
        own.contains(ending) && (is_same(&self.text, phone) || is_same(phone, &self.text))
    }
}

pub(super) fn digits(text: &str) -> String {
    fold(text).chars().filter(char::is_ascii_digit).collect()
}

/// An address book does not say which country it is from. So the number that names its country is
/// read first, and the other one as it would be dialled there.
fn is_same(international: &str, other: &str) -> bool {
    let Some(known) = parse_international(international) else { return false };

    // A number that is in no range that the library knows still has a country's code.
    let main_country = || {
        let countries = phonenumber::metadata::DATABASE.by_code(&known.code().value())?;
        countries.first()?.id().parse().ok()
    };
    let national = parse(known.country().id().or_else(main_country), other);

    let is_known = |number: &PhoneNumber| {
        number.code().value() == known.code().value() && number.national() == known.national()
    };
    national.iter().chain(&parse_international(other)).any(is_known)
}

/// Instead of `+`, it may start with what most countries dial to call abroad, or what America does.
fn parse_international(text: &str) -> Option<PhoneNumber> {
    let text = fold(text);
    let text = text.trim_start_matches(|first: char| !first.is_ascii_digit() && first != '+');
    let number = ["+", "00", "011"].iter().find_map(|prefix| text.strip_prefix(prefix))?;
    parse(None, &format!("+{number}"))
}

fn parse(country: Option<country::Id>, text: &str) -> Option<PhoneNumber> {
    let text = Some(fold(text)).filter(|text| text.len() <= MAX_NUMBER_BYTES)?;
    phonenumber::parse(country, text).ok()
}
