//! Verifying a log, or an export of it, with nothing but public keys.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::audit::chain::{ChainHead, Checkpoint, LogPosition};
use crate::audit::fault::{LogFault, LogFaultKind};
use crate::audit::record::Header;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::id::TenantId;
use crate::base::sealed::Sealed;
use crate::base::signing::{PublicKey, SigningDomain};

/// What an intact log holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LogSummary {
    /// How many records were verified.
    pub records: u64,
    /// How many chains the log has.
    pub chains: usize,
    /// How many earlier records are in archives, and were not checked.
    pub archived: u64,
}

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Names a chain by its tenant and its writer.
type ChainKey = (TenantId, String);

/// Checks a log line by line, in memory that grows only with the number of chains.
///
/// ```
/// use gcs_contract::{Ed25519Signer, LogFaultKind, LogVerifier, Signer};
///
/// let node = Ed25519Signer::generate()?;
/// let export = r#"{"record":{},"signature":"forged"}"#;
///
/// let mut verifier = LogVerifier::new([node.public_key()]);
/// for line in export.lines() {
///     verifier.push_line(line.as_bytes());
/// }
///
/// let fault = verifier.finish_export().unwrap_err();
/// assert_eq!((fault.kind, fault.line), (LogFaultKind::Edited, 1));
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Debug)]
pub struct LogVerifier {
    keys: Vec<PublicKey>,
    /// The position that each chain's next record must have.
    next: BTreeMap<ChainKey, LogPosition>,
    /// The hashes that checkpoints require and that have not been seen yet, by chain and sequence.
    required: BTreeMap<(ChainKey, u64), Digest>,
    /// The chain of the last good record, which is blamed for a line that names none.
    last_chain: Option<ChainKey>,
    /// Whether the last line was a checkpoint that covered everything before it.
    ends_in_checkpoint: bool,
    lines: u64,
    records: u64,
    archived: u64,
    /// The first fault. Nothing after it is verified.
    fault: Option<LogFault>,
}

impl LogVerifier {
    /// A verifier that trusts `keys`.
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            next: BTreeMap::new(),
            required: BTreeMap::new(),
            last_chain: None,
            ends_in_checkpoint: false,
            lines: 0,
            records: 0,
            archived: 0,
            fault: None,
        }
    }

    /// Requires the log to hold every record that `checkpoint` covers, which reveals a tail that
    /// was cut.
    ///
    /// Call it before the first line, with a checkpoint that was kept apart from the log.
    ///
    /// # Errors
    ///
    /// Fails if no trusted key signed the checkpoint.
    pub fn require(&mut self, checkpoint: &Sealed) -> Result<()> {
        let Checkpoint { tenant, heads, .. } =
            checkpoint.open(SigningDomain::Checkpoint, &self.keys)?;

        for head in heads {
            let chain = (tenant.clone(), head.writer);
            self.required.insert((chain, head.sequence), head.hash);
        }
        Ok(())
    }

    /// Takes the next line of an export. A byte-order mark, line ends and blank lines are ignored.
    pub fn push_line(&mut self, line: &[u8]) {
        match line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii() {
            [] => self.lines += 1,
            line => self.push_stored(line),
        }
    }

    /// Takes the next entry of a store, where an empty one is damage.
    #[doc(hidden)]
    pub fn push_stored(&mut self, line: &[u8]) {
        self.lines += 1;
        let parsed = Sealed::from_line(line).and_then(|sealed| Ok((Header::of(&sealed)?, sealed)));

        if let Some(fault) = &mut self.fault {
            // A record that seemed to be missing was only moved if it turns up later.
            if let Ok((Header { log: Some(position), .. }, _)) = parsed
                && fault.kind == LogFaultKind::Removed
                && fault.writer.as_ref() == Some(&position.writer)
                && fault.sequence == Some(position.sequence)
            {
                fault.kind = LogFaultKind::Reordered;
            }
            return;
        }

        self.ends_in_checkpoint = false;
        self.fault = match parsed {
            Ok((header, sealed)) => self.check(header, &sealed).err(),
            Err(_) => Some(self.edited(None)),
        };
    }

    /// The verdict on a log that was read from a store.
    ///
    /// # Errors
    ///
    /// Fails with the first fault in the log.
    pub fn finish(self) -> Result<LogSummary, LogFault> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        if let Some((chain, _)) = self.required.keys().next() {
            return Err(self.fault_at_next(LogFaultKind::Truncated, chain));
        }

        Ok(LogSummary { records: self.records, chains: self.next.len(), archived: self.archived })
    }

    /// The verdict on an export, which must also end in a checkpoint of all its records.
    ///
    /// # Errors
    ///
    /// Fails with the first fault in the log, or with `incomplete` if that checkpoint is missing.
    pub fn finish_export(self) -> Result<LogSummary, LogFault> {
        let is_complete = self.ends_in_checkpoint;
        let last_line = self.lines;

        // Any other fault says more, so it is reported first.
        let summary = self.finish()?;
        if !is_complete {
            return Err(LogFault::at_line(LogFaultKind::Incomplete, last_line));
        }
        Ok(summary)
    }

    fn check(&mut self, header: Header, sealed: &Sealed) -> Result<(), LogFault> {
        match (header.domain(), header.log) {
            (Ok(domain @ (SigningDomain::Checkpoint | SigningDomain::Archive)), None) => {
                self.check_checkpoint(domain, sealed)
            }
            (Ok(domain), Some(position)) if sealed.is_signed_by(domain, &self.keys) => {
                self.check_link(position, sealed)
            }
            (_, claimed) => Err(self.edited(claimed)),
        }
    }

    /// Checks that a validly signed record is the next of its chain, and moves the chain past it.
    fn check_link(&mut self, position: LogPosition, sealed: &Sealed) -> Result<(), LogFault> {
        let chain = (position.tenant.clone(), position.writer.clone());
        let (sequence, previous) = match self.next.get(&chain) {
            Some(expected) => (expected.sequence, expected.previous),
            None => (1, None),
        };

        if position.sequence > sequence {
            return Err(self.fault_at(LogFaultKind::Removed, &chain, sequence));
        }
        if position.sequence < sequence {
            return Err(self.fault_at(LogFaultKind::Reordered, &chain, position.sequence));
        }
        if position.previous != previous {
            // This record vouches for another predecessor, so it is the one before that was
            // replaced.
            return Err(self.fault_at(LogFaultKind::Replaced, &chain, (sequence - 1).max(1)));
        }

        // Once the position has advanced, its `previous` is the hash of this record.
        let mut next = position;
        next.advance(sealed);
        let required = self.required.remove(&(chain.clone(), sequence));
        if required.is_some() && required != next.previous {
            return Err(self.fault_at(LogFaultKind::Replaced, &chain, sequence));
        }

        self.records += 1;
        self.next.insert(chain.clone(), next);
        self.last_chain = Some(chain);
        Ok(())
    }

    /// Checks a checkpoint that is a line of the log against the records before it.
    fn check_checkpoint(&mut self, domain: SigningDomain, sealed: &Sealed) -> Result<(), LogFault> {
        let Ok(Checkpoint { tenant, heads, .. }) = sealed.open(domain, &self.keys) else {
            return Err(LogFault::at_line(LogFaultKind::Edited, self.lines));
        };

        // An archive's checkpoint stands in for its records only at the start of the log. Anywhere
        // else, the records must be there.
        if domain == SigningDomain::Archive && self.next.is_empty() {
            return heads.into_iter().try_for_each(|head| self.resume_after_archive(&tenant, head));
        }

        let mut fully_covered = 0;
        for head in heads {
            let chain = (tenant.clone(), head.writer);
            let next = match self.next.get(&chain) {
                Some(next) if next.sequence > head.sequence => next,
                _ => return Err(self.fault_at_next(LogFaultKind::Removed, &chain)),
            };

            // Only the hash of a chain's last record is kept, so an older head cannot be compared.
            if next.sequence - 1 == head.sequence {
                if next.previous != Some(head.hash) {
                    return Err(self.fault_at(LogFaultKind::Replaced, &chain, head.sequence));
                }
                fully_covered += 1;
            }
        }

        self.ends_in_checkpoint = fully_covered == self.next.len();
        Ok(())
    }

    /// Starts a chain after `head`, the last of its records that were moved to an archive.
    fn resume_after_archive(&mut self, tenant: &TenantId, head: ChainHead) -> Result<(), LogFault> {
        let ChainHead { writer, sequence, hash } = head;
        let chain = (tenant.clone(), writer.clone());

        let required = self.required.get(&(chain.clone(), sequence));
        if required.is_some_and(|required| *required != hash) {
            return Err(self.fault_at(LogFaultKind::Replaced, &chain, sequence));
        }

        // Archived records will not come, so no checkpoint may go on waiting for one.
        self.required.retain(|(required_chain, required_sequence), _| {
            *required_chain != chain || *required_sequence > sequence
        });
        self.archived = self.archived.saturating_add(sequence);

        let next = LogPosition {
            tenant: tenant.clone(),
            writer,
            sequence: sequence.saturating_add(1),
            previous: Some(hash),
        };
        self.next.insert(chain, next);
        Ok(())
    }

    /// The fault for a line that does not verify, and that claims to stand at `claimed`.
    ///
    /// An edited record cannot be believed about its own number, so its chain's count is used.
    fn edited(&self, claimed: Option<LogPosition>) -> LogFault {
        // The writer's name is shown to a person, and here anybody may have written it.
        let claimed_chain = claimed
            .filter(|position| position.writer.bytes().all(|byte| byte.is_ascii_graphic()))
            .map(|position| (position.tenant, position.writer));

        match claimed_chain.as_ref().or(self.last_chain.as_ref()) {
            Some(chain) => self.fault_at_next(LogFaultKind::Edited, chain),
            None => LogFault::at_line(LogFaultKind::Edited, self.lines),
        }
    }

    /// A fault in the record that `chain` expects next.
    fn fault_at_next(&self, kind: LogFaultKind, chain: &ChainKey) -> LogFault {
        let sequence = self.next.get(chain).map_or(1, |next| next.sequence);
        self.fault_at(kind, chain, sequence)
    }

    fn fault_at(&self, kind: LogFaultKind, (_, writer): &ChainKey, sequence: u64) -> LogFault {
        LogFault { kind, writer: Some(writer.clone()), sequence: Some(sequence), line: self.lines }
    }
}
