//! The files that a program has lately saved in its own `/tmp` or home.
//!
//! Their paths look like the user's, so whoever asked for one would believe that the user has it.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::Mutex;

use super::mention::mentions;

#[cfg(all(feature = "process", target_os = "linux"))]
const MAX_KEPT: usize = 256;
const MAX_NAMED: usize = 3;

/// Each as a caller would write it, the oldest first.
#[derive(Default)]
pub(crate) struct PrivateFiles(Mutex<VecDeque<(Instant, String)>>);

impl PrivateFiles {
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub(crate) fn note(&self, path: String) {
        let mut recent = self.0.lock();
        recent.push_back((Instant::now(), path));
        if recent.len() > MAX_KEPT {
            recent.pop_front();
        }
    }

    pub(crate) fn has_any_since(&self, start: Instant) -> bool {
        self.0.lock().back().is_some_and(|(when, _)| *when >= start)
    }

    /// What to tell a model of those that were saved since `start`, and that `text` names.
    pub(crate) fn notes(&self, start: Instant, text: &str) -> Vec<String> {
        let mut paths: Vec<_> = self
            .0
            .lock()
            .iter()
            .filter(|(when, _)| *when >= start)
            .map(|(_, path)| path.clone())
            .collect();
        paths.sort_unstable();
        paths.dedup();

        let named = paths.iter().filter(|path| mentions(text, path)).take(MAX_NAMED);
        let note = |path: &String| {
            let fate =
                if path.starts_with('~') { "" } else { ", and it goes when the program ends" };
            format!("{path} is in the sandbox's own folder: the user does not have it{fate}")
        };
        named.map(note).collect()
    }
}
