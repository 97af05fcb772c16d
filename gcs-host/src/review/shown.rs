//! What a person was shown, so that their decision counts for that and nothing else.

use std::fmt;
use std::str::FromStr;

use gcs_contract::{Digest, Error, ErrorKind, Result};
use gcs_intermediary::{ApprovalRequest, CatalogEntry, Session};
use serde::{Deserialize, Serialize};

/// Fewer digits of a hash could be matched by chance, or by design.
const MIN_HASH_DIGITS: usize = 8;

/// Identifies a contract, or a waiting call, as a person saw it.
///
/// Put its text in the form that you show, and hand it back with the person's decision.
/// [`ReviewForms`](crate::ReviewForms) refuses the decision if anything has changed meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    /// A hash of all that a yes would cover. For a contract this is its review hash: it covers the
    /// contract, and this machine's folders, credentials and programs for it.
    pub fingerprint: Digest,
    /// A hash of the last decision on the contract, so that an old view cannot undo a newer one.
    pub last_decision: Option<Digest>,
}

impl Shown {
    /// A contract as it stands in review. Fails if the entry has no canonical form.
    pub fn contract(entry: &CatalogEntry) -> Result<Self> {
        Ok(Self {
            fingerprint: Digest::sha256_of(&(entry.contract.contract_hash, &entry.resources))?,
            last_decision: entry.review.as_ref().map(Digest::sha256_of).transpose()?,
        })
    }

    /// A list of contracts, in their order. It fails as [`contract`](Self::contract) does.
    pub fn contracts<'a>(entries: impl IntoIterator<Item = &'a CatalogEntry>) -> Result<Self> {
        let each = entries.into_iter().map(Self::contract).collect::<Result<Vec<_>>>()?;
        Ok(Self { fingerprint: Digest::sha256_of(&each)?, last_decision: None })
    }

    /// A waiting call, with what its session among `sessions` has read.
    ///
    /// Fails if the request has no canonical form.
    pub fn call(request: &ApprovalRequest, sessions: &[Session]) -> Result<Self> {
        let caller = &request.caller;
        let session = sessions.iter().find(|session| {
            session.user == caller.user
                && session.workspace == caller.workspace
                && session.session == caller.session
        });
        let labels = session.map(|session| &session.labels);

        let covered = (caller, request.contract_hash, &request.dry_run, labels);
        Ok(Self { fingerprint: Digest::sha256_of(&covered)?, last_decision: None })
    }

    /// Fails, with [`ErrorKind::Conflict`], unless this is what a person was `shown` of `subject`.
    pub fn check(self, shown: Option<Self>, subject: impl fmt::Display) -> Result<()> {
        if shown == Some(self) { Ok(()) } else { Err(changed(subject)) }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last_decision {
            Some(decision) => write!(f, "{}.{decision}", self.fingerprint),
            None => write!(f, "{}", self.fingerprint),
        }
    }
}

impl FromStr for Shown {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (fingerprint, last_decision) = match text.split_once('.') {
            Some((fingerprint, decision)) => (fingerprint, Some(decision.parse()?)),
            None => (text, None),
        };
        Ok(Self { fingerprint: fingerprint.parse()?, last_decision })
    }
}

/// The error for a decision on something other than what there is now.
pub(super) fn changed(subject: impl fmt::Display) -> Error {
    let message = format!(
        "{subject} changed after you last reviewed it, so nothing was decided; review it again"
    );
    Error::new(ErrorKind::Conflict, message)
}

/// Whether `given`, as a person typed it, is `hash` or enough of its start.
pub(super) fn is_abbreviation(given: &str, hash: Digest) -> bool {
    let digits = given.trim_start_matches("sha256:");
    digits.len() >= MIN_HASH_DIGITS
        && hash.to_string().trim_start_matches("sha256:").starts_with(digits)
}
