//! Records in a person's words, for the terminal and the console alike.

pub(crate) mod contract;
pub(crate) mod log;
pub(crate) mod standing;

use std::fmt::Display;

/// The start of a description, for a table.
pub(crate) fn headline(text: &str) -> String {
    const MAX_CHARS: usize = 80;
    let line = text.lines().next().unwrap_or_default();
    let cut = if line.chars().count() > MAX_CHARS { "…" } else { "" };
    line.chars().take(MAX_CHARS).collect::<String>() + cut
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// In the local time zone.
pub(crate) fn time(timestamp_ms: u64) -> String {
    let timestamp =
        i64::try_from(timestamp_ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    let local =
        timestamp.map(|timestamp| timestamp.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(|| "never".into(), |local| local.strftime("%Y-%m-%d %H:%M:%S").to_string())
}
