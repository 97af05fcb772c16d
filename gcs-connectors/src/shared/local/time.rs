//! Dates and times in arguments.

use gcs_contract::{Error, ErrorKind, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Reads the argument `name` as seconds since the Unix epoch.
///
/// If `text` has no offset, it is read as if in UTC, and `in_zone` turns that into the real time.
pub(crate) fn parse_time(name: &str, text: &str, in_zone: impl Fn(i64) -> i64) -> Result<i64> {
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Ok(exact.as_second());
    }

    let as_if_utc = text.parse().and_then(|civil| TimeZone::UTC.to_timestamp(civil));
    let as_if_utc = as_if_utc.map_err(|_| {
        let message = format!(
            "{name} must be a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z"
        );
        Error::new(ErrorKind::InvalidArguments, message)
    })?;
    Ok(in_zone(as_if_utc.as_second()))
}
