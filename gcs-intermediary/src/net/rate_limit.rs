//! Reading from a response when to ask again.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;

/// Each pair says how many requests are left, and when there are new ones.
const QUOTA_HEADERS: [(&str, &str); 3] = [
    ("x-ratelimit-remaining", "x-ratelimit-reset"),
    ("x-rate-limit-remaining", "x-rate-limit-reset"),
    ("ratelimit-remaining", "ratelimit-reset"),
];
/// For a provider that does not say.
pub(crate) const USUAL_WAIT: Duration = Duration::from_secs(5);
/// A reset is a number of seconds to wait, or else seconds or milliseconds since 1970.
const FIRST_DATE: f64 = 1e9;
const FIRST_DATE_IN_MS: f64 = 1e12;

/// `None` if waiting would not help.
pub(super) fn wait_asked_for(status: u16, headers: &HeaderMap) -> Option<Duration> {
    match status {
        429 => Some(stated_wait(headers).or_else(|| time_to_reset(headers)).unwrap_or(USUAL_WAIT)),
        // GitHub and others refuse in this way. Any answer of theirs has the time of the reset.
        403 => {
            let is_used_up =
                QUOTA_HEADERS.iter().any(|(remaining, _)| text(headers, remaining) == Some("0"));
            stated_wait(headers)
                .or_else(|| is_used_up.then(|| time_to_reset(headers).unwrap_or(USUAL_WAIT)))
        }
        502..=504 => Some(stated_wait(headers).unwrap_or(Duration::from_millis(100))),
        _ => None,
    }
}

/// What `Retry-After` says, in seconds or as a date.
fn stated_wait(headers: &HeaderMap) -> Option<Duration> {
    let stated = text(headers, "retry-after")?;
    match stated.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(time_until(httpdate::parse_http_date(stated).ok()?, headers)),
    }
}

/// A quota that is not used up is not the one that was passed.
fn time_to_reset(headers: &HeaderMap) -> Option<Duration> {
    let mut used_up = QUOTA_HEADERS
        .iter()
        .filter(|(remaining, _)| text(headers, remaining).is_none_or(|left| left == "0"));
    let reset: f64 = used_up.find_map(|(_, reset)| text(headers, reset))?.parse().ok()?;

    let seconds = if reset >= FIRST_DATE_IN_MS { reset / 1000.0 } else { reset };
    let duration = Duration::try_from_secs_f64(seconds).ok()?;
    Some(if seconds < FIRST_DATE {
        duration
    } else {
        time_until(UNIX_EPOCH.checked_add(duration)?, headers)
    })
}

/// A date is measured against the server's own clock, which may differ from ours.
fn time_until(date: SystemTime, headers: &HeaderMap) -> Duration {
    let server_time = text(headers, "date").and_then(|date| httpdate::parse_http_date(date).ok());
    date.duration_since(server_time.unwrap_or_else(SystemTime::now)).unwrap_or_default()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}
