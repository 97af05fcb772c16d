//! Small charts of a connector's latest calls.

use gcs_capability::{CallStatus, ToolAttestation};
use maud::{Markup, html};

const BARS: usize = 24;
/// The shortest that shows the oldest call is taken.
const SPANS: [(u64, &str); 5] = [
    (120_000, "two minutes"),
    (3_600_000, "hour"),
    (24 * 3_600_000, "day"),
    (7 * 24 * 3_600_000, "week"),
    (30 * 24 * 3_600_000, "30 days"),
];

pub(super) struct Period {
    end_ms: u64,
    length_ms: u64,
    pub(super) name: &'static str,
}

impl Period {
    pub(super) fn covering(oldest_ms: u64, now_ms: u64) -> Self {
        let fitting =
            SPANS.into_iter().find(|(length, _)| now_ms.saturating_sub(oldest_ms) < *length);
        let (length_ms, name) = fitting.unwrap_or(SPANS[SPANS.len() - 1]);
        Self { end_ms: now_ms, length_ms, name }
    }

    fn bar_of(&self, timestamp_ms: u64) -> Option<usize> {
        let back = self.end_ms.saturating_sub(timestamp_ms) / (self.length_ms / BARS as u64);
        (BARS - 1).checked_sub(back.try_into().ok()?)
    }

    /// Calls, failures, and the median time of those that ran.
    pub(super) fn charts<'a>(&self, calls: impl Iterator<Item = &'a ToolAttestation>) -> Markup {
        let mut bars: [Vec<_>; BARS] = Default::default();
        for (bar, call) in calls.filter_map(|it| Some((self.bar_of(it.timestamp_ms)?, it))) {
            bars[bar].push(call);
        }
        let chart = |title: &str,
                     tone: &str,
                     unit: &str,
                     measure: fn(&[&ToolAttestation]) -> f64| {
            let (heights, total) = (bars.each_ref().map(|it| measure(it)), measure(&bars.concat()));
            let top = heights.into_iter().fold(f64::MIN_POSITIVE, f64::max);
            let figure =
                |it: f64| format!("{it:.*}{unit}", usize::from(it.fract() > 0.0 && it < 10.0));
            html! {
                figure.chart.(tone) {
                    figcaption { span.quiet { (title) } strong { (figure(total)) } }
                    svg viewBox="0 0 120 32" preserveAspectRatio="none" role="img" aria-label={ (title) " in the last " (self.name) } {
                        @for (at, value) in heights.into_iter().enumerate() {
                            @let height = if value > 0.0 { (32.0 * value / top).max(2.0) } else { 1.0 };
                            rect.none[value == 0.0] x=(at * 5) y=(format!("{:.1}", 32.0 - height)) width="4" height=(format!("{height:.1}")) { title { (figure(value)) } }
                        }
                    }
                }
            }
        };
        html! {
            div.charts {
                (chart("Calls", "", "", |calls| calls.len() as f64))
                (chart("Errors", "bad", "", |calls| calls.iter().filter(|it| it.outcome == CallStatus::Failed).count() as f64))
                (chart("Latency", "good", " ms", median_ms))
            }
        }
    }
}

fn median_ms(calls: &[&ToolAttestation]) -> f64 {
    let mut times: Vec<_> = calls.iter().filter_map(|it| it.duration_us).collect();
    times.sort_unstable();
    times.get(times.len() / 2).map_or(0.0, |us| *us as f64 / 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_period_fits_the_oldest_call_and_the_latest_is_in_the_last_bar() {
        let (now, hour) = (u64::from(u32::MAX), 3_600_000);
        let period = Period::covering(now - 2 * hour, now);
        assert_eq!(period.name, "day");
        let bars =
            [now + 1, now - hour, now - 24 * hour + 1, now - 24 * hour].map(|at| period.bar_of(at));
        assert_eq!(bars, [Some(23), Some(22), Some(0), None]);
    }
}
