//! What a sandbox has lately refused, and which of that explains a failure.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use gcs_contract::{ErrorCode, RefusedAction, SandboxRefusal};
use parking_lot::Mutex;

use super::advice::Advice;
use super::mention::{is_part_of_name, mentions};
use super::private_files::PrivateFiles;

/// A program that tries without end pushes out its own oldest tries.
const MAX_KEPT: usize = 64;
const MAX_SUBJECT_BYTES: usize = 400;
const MAX_EXPLAINED: usize = 5;
const MAX_PATHS_JUDGED: usize = 16;
/// A program's last words say why it failed, and the rest may be long.
const EXAMINED_BYTES: usize = 16 * 1024;
const FAILURE_WORDS: [&str; 8] =
    ["cannot", "could not", "denied", "eacces", "error", "fail", "refused", "unable"];

/// Says whether a path exists and is hidden from the program.
pub(crate) type FindHidden = Arc<dyn Fn(&Path) -> Option<SandboxRefusal> + Send + Sync>;

/// The refusals of one user's programs of one connector.
#[derive(Default)]
pub(crate) struct Refusals {
    /// The oldest first, each once.
    recent: Mutex<VecDeque<(Instant, SandboxRefusal)>>,
    find_hidden: Mutex<Option<FindHidden>>,
    /// No refusal, but as much a surprise.
    pub(crate) private_files: PrivateFiles,
}

#[cfg_attr(
    not(all(feature = "process", target_os = "linux")),
    expect(dead_code, reason = "only the Linux sandbox sees refusals")
)]
impl Refusals {
    pub(crate) fn note(&self, refusal: SandboxRefusal) {
        // The program chose this text, and a person may paste it into a command.
        let subject = &refusal.subject;
        if subject.len() > MAX_SUBJECT_BYTES || subject.contains(char::is_control) {
            return;
        }

        let mut recent = self.recent.lock();
        recent.retain(|(_, earlier)| *earlier != refusal);
        recent.push_back((Instant::now(), refusal));
        if recent.len() > MAX_KEPT {
            recent.pop_front();
        }
    }

    /// Takes back a refusal that has turned out to be about something else.
    #[cfg(all(feature = "http", feature = "process", target_os = "linux"))]
    pub(crate) fn withdraw(&self, refusal: &SandboxRefusal) {
        self.recent.lock().retain(|(_, earlier)| earlier != refusal);
    }

    /// A program that only looks whether a hidden path exists is refused nothing. Its complaint is
    /// then all that names the path, and `find` is asked about that.
    pub(crate) fn find_hidden_with(&self, find: FindHidden) {
        *self.find_hidden.lock() = Some(find);
    }
}

impl Refusals {
    /// The hosts that were asked for since `start`.
    pub(crate) fn hosts_since(&self, start: Instant) -> Vec<SandboxRefusal> {
        let mut refusals = self.since(start);
        refusals.retain(|refusal| !is_about_a_file(refusal));
        refusals
    }

    /// The likeliest causes of a failure that began at `start` and ended with `complaint`.
    ///
    /// Programs try much that they can do without, so what the complaint names comes alone.
    pub(crate) fn explaining(&self, start: Instant, complaint: &str) -> Vec<SandboxRefusal> {
        let from = complaint.floor_char_boundary(complaint.len().saturating_sub(EXAMINED_BYTES));
        let complaint = &complaint[from..];

        // What was refused while a server started may make a later call fail.
        let mut found: Vec<_> =
            self.recent.lock().iter().rev().map(|(_, refusal)| refusal.clone()).collect();
        found.retain(|refusal| mentions(complaint, &refusal.subject));

        let during = self.since(start);
        if found.is_empty() {
            let is_named = |refusal: &&SandboxRefusal| mentions(complaint, short_name(refusal));
            found.extend(during.iter().filter(is_named).cloned());
        }
        if found.is_empty() {
            found = self.hidden_in(complaint);
        }
        if found.is_empty() {
            // Libraries look for settings all over, so a read counts only if files are the trouble.
            found = during;
            found.retain(|refusal| {
                refusal.action != RefusedAction::Read || blames_a_file(complaint)
            });
        }

        distinct([found, self.unmade_settings(start)].concat())
    }

    /// The refusals since `start` that matter although the call succeeded with `result`.
    pub(crate) fn reported_in(&self, start: Instant, result: &str) -> Vec<SandboxRefusal> {
        if self.since(start).is_empty() {
            return Vec::new();
        }

        let words = (result.len() <= EXAMINED_BYTES).then(|| result.to_lowercase());
        let has_failed =
            words.is_some_and(|words| FAILURE_WORDS.iter().any(|word| words.contains(word)));
        if has_failed {
            self.explaining(start, result)
        } else {
            distinct(self.unmade_settings(start))
        }
    }

    /// The protected files that were to change. A checkout goes on without them, and succeeds.
    fn unmade_settings(&self, start: Instant) -> Vec<SandboxRefusal> {
        let mut refusals = self.since(start);
        refusals.retain(|refusal| refusal.action == RefusedAction::Reconfigure);
        refusals
    }

    /// The latest first.
    fn since(&self, start: Instant) -> Vec<SandboxRefusal> {
        let recent = self.recent.lock();
        let during = recent.iter().rev().take_while(|(when, _)| *when >= start);
        during.map(|(_, refusal)| refusal.clone()).collect()
    }

    fn hidden_in(&self, complaint: &str) -> Vec<SandboxRefusal> {
        let Some(find) = self.find_hidden.lock().clone() else { return Vec::new() };

        let words = complaint.split(|letter| !is_part_of_name(letter) && letter != '/');
        let paths = words.filter(|word| word.starts_with('/') && word.len() <= MAX_SUBJECT_BYTES);
        let paths = paths.map(|word| Path::new(word.trim_end_matches('.')));
        paths.take(MAX_PATHS_JUDGED).filter_map(|path| find(path)).collect()
    }
}

/// The first few, by their kind, of which no two are mended in the same way.
fn distinct(mut refusals: Vec<SandboxRefusal>) -> Vec<SandboxRefusal> {
    refusals.sort_by_key(|refusal| refusal.action);

    let mut kept: Vec<SandboxRefusal> = Vec::new();
    for refusal in refusals {
        if !kept.iter().any(|other| {
            *other == refusal || (other.allow.is_some() && other.allow == refusal.allow)
        }) {
            kept.push(refusal);
        }
    }
    kept.truncate(MAX_EXPLAINED);
    kept
}

fn blames_a_file(complaint: &str) -> bool {
    // What a private `/tmp` covers seems not to be there.
    let words = complaint.to_lowercase();
    let misses_one = ["enoent", "no such file"].iter().any(|phrase| words.contains(phrase));
    misses_one
        || Advice::on(complaint).and_then(|advice| advice.code) == Some(ErrorCode::SandboxFiles)
}

fn is_about_a_file(refusal: &SandboxRefusal) -> bool {
    matches!(
        refusal.action,
        RefusedAction::Read | RefusedAction::Write | RefusedAction::Reconfigure
    )
}

/// A file's name without its folder, or a host's without its port.
fn short_name(refusal: &SandboxRefusal) -> &str {
    let subject = refusal.subject.as_str();
    if is_about_a_file(refusal) {
        subject.rsplit('/').next().unwrap_or(subject)
    } else {
        subject.rsplit_once(':').map_or(subject, |(name, _)| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subjects(refusals: &Refusals, start: Instant, complaint: &str) -> Vec<String> {
        refusals.explaining(start, complaint).into_iter().map(|refusal| refusal.subject).collect()
    }

    #[test]
    fn what_a_complaint_names_explains_it_and_else_what_was_refused_meanwhile() {
        let refusals = Refusals::default();
        refusals.note(SandboxRefusal::new(RefusedAction::Read, "/srv/at_start.json"));
        std::thread::sleep(std::time::Duration::from_millis(2));
        let start = Instant::now();
        refusals.note(SandboxRefusal::new(RefusedAction::Read, "/srv"));
        refusals.note(SandboxRefusal::new(RefusedAction::Connect, "db.test:5432"));
        refusals.note(SandboxRefusal::new(RefusedAction::Write, "/srv/a\nb"));

        assert_eq!(subjects(&refusals, start, "no '/srv/at_start.json'."), ["/srv/at_start.json"]);
        assert_eq!(subjects(&refusals, start, "db.test does not answer"), ["db.test:5432"]);
        assert_eq!(subjects(&refusals, start, "Permission denied"), ["db.test:5432", "/srv"]);
        assert_eq!(subjects(&refusals, start, "it failed"), ["db.test:5432"]);
        assert!(subjects(&refusals, Instant::now(), "it failed").is_empty());
    }
}
