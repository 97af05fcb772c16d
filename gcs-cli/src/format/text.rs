//! Numbers, lists and times.

use std::fmt::Display;

const MAX_HEADLINE_CHARS: usize = 80;

/// The start of a description, for a table.
pub(crate) fn headline(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();

    let mut headline: String = line.chars().take(MAX_HEADLINE_CHARS).collect();
    if headline.len() < line.len() {
        headline.push('…');
    }
    headline
}

/// Such as "1 contract" or "3 contracts".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The items with commas between them.
pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A time in the local zone. One beyond the calendar's end is "never".
pub(crate) fn time(timestamp_ms: u64) -> String {
    let timestamp =
        i64::try_from(timestamp_ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    let Some(timestamp) = timestamp else { return "never".into() };

    let local = timestamp.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%Y-%m-%d %H:%M:%S").to_string()
}
