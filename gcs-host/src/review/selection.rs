//! The contracts that a person's pattern means.

use gcs_contract::{Error, ErrorKind, Pattern, Result};
use gcs_intermediary::{CatalogEntry, Skipped};
use serde::Serialize;

/// An error about an ambiguous id names at most this many contracts.
const MAX_NAMED: usize = 10;

/// A pattern, with the entries of the catalog that it matched.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// The pattern. Some decisions need one that is exact, which means that it has no wildcard.
    pub pattern: Pattern,
    /// The entries, in any state.
    pub entries: Vec<CatalogEntry>,
    /// The records that could not be read. Their contracts do not run.
    pub damaged: Vec<Skipped>,
}

impl Selection {
    /// The one entry that was matched.
    ///
    /// Fails if there is none, or if there are several, as when two connectors offer the same id.
    pub fn single(&self) -> Result<&CatalogEntry> {
        refuse_ambiguity(&self.pattern, &self.entries)?;

        self.entries.first().ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("no contract matches {}", self.pattern))
        })
    }

    /// Copies of the entries that `is_wanted` accepts.
    pub(super) fn filtered(&self, is_wanted: impl Fn(&CatalogEntry) -> bool) -> Vec<CatalogEntry> {
        self.entries.iter().filter(|entry| is_wanted(entry)).cloned().collect()
    }
}

/// Fails if `pattern`, which should name one contract, matched several `entries`.
pub(super) fn refuse_ambiguity(pattern: &Pattern, entries: &[CatalogEntry]) -> Result<()> {
    if entries.len() < 2 {
        return Ok(());
    }

    let mut routes: Vec<_> =
        entries.iter().take(MAX_NAMED).map(|entry| entry.contract.route().to_string()).collect();
    if entries.len() > MAX_NAMED {
        routes.push("…".to_owned());
    }

    let message =
        format!("{pattern} matches {} contracts; name one: {}", entries.len(), routes.join(", "));
    Err(Error::new(ErrorKind::AmbiguousCapability, message))
}
