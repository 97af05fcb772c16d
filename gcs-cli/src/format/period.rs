//! The ends of a period, as people type them.

use gcs_capability::host::parse_duration;
use gcs_capability::{Clock, Error, Result, SystemClock};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

/// The moment that `text` names, in milliseconds since the Unix epoch: a time ago such as `2h`, a date, or a
/// date with a time. Without an offset, those are in the local zone, as the lists show them.
pub(crate) fn start(text: &str) -> Result<u64> {
    let text = text.trim();
    if let Ok(ago) = parse_duration(text) {
        return Ok(SystemClock
            .now_ms()
            .saturating_sub(ago.as_millis().try_into().unwrap_or(u64::MAX)));
    }

    let moment = text.parse::<Timestamp>().or_else(|_| local(text.parse()?));
    let wrong = |_| {
        Error::invalid(format!(
            "{text:?} is no time; write 2h, 2026-03-31, 2026-03-31 14:00 or 2026-03-31T14:00Z"
        ))
    };
    moment.map(milliseconds).map_err(wrong)
}

/// Like [`start`], but a bare date means all of that day.
pub(crate) fn end(text: &str) -> Result<u64> {
    let day = text.trim().parse::<Date>().ok().filter(|_| !text.trim().contains([':', 'T', ' ']));
    match day.map(|day| local(day.checked_add(1.day())?.into())) {
        Some(Ok(midnight)) => Ok(milliseconds(midnight)),
        _ => start(text),
    }
}

fn local(time: DateTime) -> Result<Timestamp, jiff::Error> {
    TimeZone::system().to_timestamp(time)
}

fn milliseconds(moment: Timestamp) -> u64 {
    moment.as_millisecond().try_into().unwrap_or(0)
}
