//! Signed records whose signatures need no second check.

use dashmap::DashMap;

/// A larger record is not kept once another has taken its place.
const MAX_EARLIER_BYTES: usize = 16 * 1024;

/// By name, the bytes that were last checked or signed, and what they say.
///
/// The ones before are kept too, since others go on reading those until the new ones are committed.
pub(super) struct Verified<T>(DashMap<String, Vec<(Vec<u8>, T)>>);

impl<T: Clone> Verified<T> {
    pub(super) fn new() -> Self {
        Self(DashMap::new())
    }

    pub(super) fn get(&self, name: &str, bytes: &[u8]) -> Option<T> {
        let known = self.0.get(name)?;
        known.iter().find(|(known, _)| known == bytes).map(|(_, content)| content.clone())
    }

    pub(super) fn insert(&self, name: String, bytes: Vec<u8>, content: T) {
        let mut known = self.0.entry(name).or_default();
        known.truncate(1);
        known.retain(|(earlier, _)| earlier.len() <= MAX_EARLIER_BYTES);
        known.insert(0, (bytes, content));
    }
}
