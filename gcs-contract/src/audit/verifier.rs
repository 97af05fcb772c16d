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
    /// How many records.
    pub records: u64,
    /// In how many chains.
    pub chains: usize,
    /// How many earlier records are in archives, and were not checked.
    pub archived: u64,
}

type ChainKey = (TenantId, String);

/// Checks a log line by line, in memory that grows only with the number of chains.
#[derive(Debug)]
pub struct LogVerifier {
    keys: Vec<PublicKey>,
    /// The position that each chain's next record must have.
    next: BTreeMap<ChainKey, LogPosition>,
    /// The hashes that checkpoints demand, by chain and sequence.
    demanded: BTreeMap<(ChainKey, u64), Digest>,
    last_chain: Option<ChainKey>,
    /// Whether the last line was a checkpoint that covered everything before it.
    closed: bool,
    lines: u64,
    records: u64,
    archived: u64,
    fault: Option<LogFault>,
}

impl LogVerifier {
    /// A verifier that trusts `keys`.
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            next: BTreeMap::new(),
            demanded: BTreeMap::new(),
            last_chain: None,
            closed: false,
            lines: 0,
            records: 0,
            archived: 0,
            fault: None,
        }
    }

    /// Demands that the log still holds all that a checkpoint, kept elsewhere, covers.
    ///
    /// Call it before the first line. Fails if no trusted key signed the checkpoint.
    pub fn require(&mut self, checkpoint: &Sealed) -> Result<()> {
        let Checkpoint { tenant, heads, .. } =
            checkpoint.open(SigningDomain::Checkpoint, &self.keys)?;
        for head in heads {
            self.demanded.insert(((tenant.clone(), head.writer), head.sequence), head.hash);
        }
        Ok(())
    }

    /// Takes the next line of an export. A byte-order mark, line ends and blank lines are ignored.
    pub fn push_line(&mut self, line: &[u8]) {
        match line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii() {
            [] => self.lines += 1,
            line => self.push_stored(line),
        }
    }

    /// Takes the next entry of a store, where an empty one is damage.
    #[doc(hidden)]
    pub fn push_stored(&mut self, line: &[u8]) {
        self.lines += 1;
        let read = Sealed::from_line(line).and_then(|sealed| Ok((Header::of(&sealed)?, sealed)));
        if let Some(fault) = &mut self.fault {
            // A record that seemed to be missing was only moved if it turns up later.
            if let Ok((Header { log: Some(at), .. }, _)) = read
                && fault.kind == LogFaultKind::Removed
                && (fault.writer.as_ref(), fault.sequence) == (Some(&at.writer), Some(at.sequence))
            {
                fault.kind = LogFaultKind::Reordered;
            }
            return;
        }
        self.closed = false;
        self.fault = match read {
            Ok((header, sealed)) => self.check(header, &sealed).err(),
            Err(_) => Some(self.edited(None)),
        };
    }

    /// The verdict on a log that was read from a store.
    pub fn finish(self) -> Result<LogSummary, LogFault> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        match self.demanded.keys().next() {
            Some((chain, _)) => Err(self.at_next(LogFaultKind::Truncated, chain)),
            None => Ok(LogSummary {
                records: self.records,
                chains: self.next.len(),
                archived: self.archived,
            }),
        }
    }

    /// The verdict on an export, which must also end in a checkpoint of all its records.
    pub fn finish_export(self) -> Result<LogSummary, LogFault> {
        let (closed, line) = (self.closed, self.lines);
        let summary = self.finish()?;
        let kind = LogFaultKind::Incomplete;
        if closed {
            Ok(summary)
        } else {
            Err(LogFault { kind, writer: None, sequence: None, line })
        }
    }

    fn check(&mut self, header: Header, sealed: &Sealed) -> Result<(), LogFault> {
        match (header.domain(), header.log) {
            (Ok(domain @ (SigningDomain::Checkpoint | SigningDomain::Archive)), None) => {
                self.check_checkpoint(domain, sealed)
            }
            (Ok(domain), Some(at)) if sealed.is_signed_by(domain, &self.keys) => {
                self.check_link(at, sealed)
            }
            (_, at) => Err(self.edited(at)),
        }
    }

    fn check_link(&mut self, mut at: LogPosition, sealed: &Sealed) -> Result<(), LogFault> {
        let chain = (at.tenant.clone(), at.writer.clone());
        let (sequence, previous) =
            self.next.get(&chain).map_or((1, None), |next| (next.sequence, next.previous));
        if at.sequence > sequence {
            return Err(self.at(LogFaultKind::Removed, &chain, sequence));
        }
        if at.sequence < sequence {
            return Err(self.at(LogFaultKind::Reordered, &chain, at.sequence));
        }
        if at.previous != previous {
            return Err(self.at(LogFaultKind::Replaced, &chain, (sequence - 1).max(1)));
        }
        at.advance(sealed);
        let demanded = self.demanded.remove(&(chain.clone(), sequence));
        if demanded.is_some() && demanded != at.previous {
            return Err(self.at(LogFaultKind::Replaced, &chain, sequence));
        }
        self.records += 1;
        self.next.insert(chain.clone(), at);
        self.last_chain = Some(chain);
        Ok(())
    }

    fn check_checkpoint(&mut self, domain: SigningDomain, sealed: &Sealed) -> Result<(), LogFault> {
        let Ok(Checkpoint { tenant, heads, .. }) = sealed.open(domain, &self.keys) else {
            let kind = LogFaultKind::Edited;
            return Err(LogFault { kind, writer: None, sequence: None, line: self.lines });
        };
        // Only at the start does it stand for records. Later on, they must be there.
        if domain == SigningDomain::Archive && self.next.is_empty() {
            return heads.into_iter().try_for_each(|head| self.resume(&tenant, head));
        }
        let mut covered = 0;
        for head in heads {
            let chain = (tenant.clone(), head.writer);
            let Some(next) = self.next.get(&chain).filter(|next| next.sequence > head.sequence)
            else {
                return Err(self.at_next(LogFaultKind::Removed, &chain));
            };
            if next.sequence - 1 == head.sequence {
                if next.previous != Some(head.hash) {
                    return Err(self.at(LogFaultKind::Replaced, &chain, head.sequence));
                }
                covered += 1;
            }
        }
        self.closed = covered == self.next.len();
        Ok(())
    }

    fn resume(
        &mut self,
        tenant: &TenantId,
        ChainHead { writer, sequence, hash }: ChainHead,
    ) -> Result<(), LogFault> {
        let chain = (tenant.clone(), writer.clone());
        if self.demanded.get(&(chain.clone(), sequence)).is_some_and(|demanded| *demanded != hash) {
            return Err(self.at(LogFaultKind::Replaced, &chain, sequence));
        }
        self.demanded.retain(|(of, at), _| *of != chain || *at > sequence);
        self.archived = self.archived.saturating_add(sequence);
        self.next.insert(
            chain,
            LogPosition {
                tenant: tenant.clone(),
                writer,
                sequence: sequence.saturating_add(1),
                previous: Some(hash),
            },
        );
        Ok(())
    }

    /// An edited record cannot be believed about its own place, so its chain's count is used.
    fn edited(&self, claimed: Option<LogPosition>) -> LogFault {
        let kind = LogFaultKind::Edited;
        let claimed = claimed
            .filter(|at| at.writer.bytes().all(|byte| byte.is_ascii_graphic()))
            .map(|at| (at.tenant, at.writer));
        match claimed.as_ref().or(self.last_chain.as_ref()) {
            Some(chain) => self.at_next(kind, chain),
            None => LogFault { kind, writer: None, sequence: None, line: self.lines },
        }
    }

    fn at_next(&self, kind: LogFaultKind, chain: &ChainKey) -> LogFault {
        self.at(kind, chain, self.next.get(chain).map_or(1, |next| next.sequence))
    }

    fn at(&self, kind: LogFaultKind, (_, writer): &ChainKey, sequence: u64) -> LogFault {
        LogFault { kind, writer: Some(writer.clone()), sequence: Some(sequence), line: self.lines }
    }
}
