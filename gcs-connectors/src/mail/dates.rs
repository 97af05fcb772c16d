//! The dates in a message's headers, as programs write them that follow no standard or an older one.

use mail_parser::DateTime;

use super::decoding::MONTHS;

/// Those of the standard, and the others that mean only one thing.
const ZONES: &str = "est-0500 edt-0400 cst-0600 cdt-0500 mst-0700 mdt-0600 pst-0800 pdt-0700 bst+0100 west+0100 \
    cet+0100 met+0100 mez+0100 cest+0200 mest+0200 mesz+0200 eet+0200 eest+0300 msk+0300 hkt+0800 sgt+0800 \
    jst+0900 kst+0900 aest+1000 aedt+1100 nzst+1200 nzdt+1300";

/// Whether it ends in a zone's offset, as nearly every date does that the mail library reads rightly.
pub(super) fn is_regular(text: &str) -> bool {
    let text = text.split('(').next().unwrap_or(text).trim();
    let mut words = text.rsplit(' ');
    words.next().is_some_and(|zone| zone.starts_with(['+', '-']))
        && words.next().is_some_and(|time| time.ends_with(|last: char| last.is_ascii_digit()))
}

/// A date whose parts are in any order. It may lack its seconds or zone, or count twelve hours.
pub(super) fn loose(text: &str) -> Option<DateTime> {
    let text = text.trim().to_ascii_lowercase();
    if text.as_bytes().get(4) == Some(&b'-') {
        return iso(&text);
    }

    let words: Vec<_> =
        text.split([' ', ',', '\t', '\r', '\n']).filter(|word| !word.is_empty()).collect();
    let month =
        words.iter().find_map(|word| MONTHS.iter().find(|month| word.starts_with(**month)))?;
    let numbers = words.iter().filter(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    let (years, days): (Vec<&&str>, Vec<_>) = numbers.partition(|number| number.len() == 4);
    let year = years.first().or(days.get(1))?;

    let offset = words.iter().copied().find(|word| word.starts_with(['+', '-']));
    let named = || words.iter().find_map(|word| offset_of(word));
    let zone = offset.or_else(named).unwrap_or("+0000").replace(':', "");
    DateTime::parse_rfc822(&format!(
        "{} {month} {year} {} {zone}\n",
        days.first()?,
        time_in(&words)?
    ))
}

fn iso(text: &str) -> Option<DateTime> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let time = text.parse::<jiff::Timestamp>().ok().or_else(in_utc)?;
    Some(DateTime::from_timestamp(time.as_second()))
}

fn offset_of(name: &str) -> Option<&'static str> {
    let mut offsets = ZONES.split(' ').filter_map(|zone| zone.strip_prefix(name));
    offsets.find(|offset| offset.starts_with(['+', '-']))
}

/// As hours up to 23, minutes and seconds.
fn time_in(words: &[&str]) -> Option<String> {
    let time = words.iter().find(|word| word.contains(':')).unwrap_or(&"0:00");
    let mut parts = time.trim_end_matches(['a', 'p', 'm']).split(':');
    let hour: u8 = parts.next()?.parse().ok()?;

    let has = |half: &str| words.contains(&half) || time.ends_with(half);
    let hour = match hour {
        1..=11 if has("pm") => hour + 12,
        12 if has("am") => 0,
        _ => hour,
    };
    Some(format!("{hour:02}:{}:{}", parts.next()?, parts.next().unwrap_or("00")))
}
