//! Whether a path or a URL lies under another.

use gcs_contract::Destination;
use percent_encoding::percent_decode_str;

/// Whether `path` is `place` or lies below it, however its receiver may read it.
///
/// Only the text is looked at. A symbolic link is for the sandbox or the lent folder to stop.
pub(crate) fn is_under(path: &str, place: &str) -> bool {
    if place.starts_with("http://") || place.starts_with("https://") {
        return Destination::parse(place).is_ok_and(|destination| destination.contains(path));
    }
    if path.contains('\0') {
        return false;
    }

    // Some receivers decode a path, and some split it at backslashes.
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().replace('\\', "/");
    let is_windows = place.contains('\\');
    (is_windows || is_below(path, place))
        && is_below(&path.replace('\\', "/"), &place.replace('\\', "/"))
        && is_below(&decode(path), &decode(place))
}

fn is_below(path: &str, place: &str) -> bool {
    match (Normalised::of(path), Normalised::of(place)) {
        (Some(path), Some(place)) => {
            path.root == place.root && path.steps.starts_with(&place.steps)
        }
        _ => false,
    }
}

/// A path without `.`, `..` and repeated slashes.
struct Normalised<'a> {
    /// Where it starts: `/`, a home such as `~`, a drive or a scheme. It is empty if it is relative.
    root: &'a str,
    steps: Vec<&'a str>,
}

impl<'a> Normalised<'a> {
    /// `None` if the path climbs above where it starts.
    fn of(path: &'a str) -> Option<Self> {
        let (first, after_first) = path.split_once('/').unwrap_or((path, ""));
        let (root, rest) = if path.starts_with('/') {
            ("/", path)
        } else if first.starts_with(['~', '$', '%']) || first.contains(':') {
            (first, after_first)
        } else {
            ("", path)
        };

        let mut steps = Vec::new();
        for step in rest.split('/') {
            match step {
                "" | "." => {}
                ".." => {
                    steps.pop()?;
                }
                step => steps.push(step),
            }
        }
        Some(Self { root, steps })
    }
}
