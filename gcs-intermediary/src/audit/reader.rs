//! Reading, verifying and exporting a tenant's log.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use gcs_contract::{
    ChainHead, Checkpoint, Error, ErrorKind, LogFault, LogSummary, LogVerifier, PublicKey, Result,
    Sealed, SigningDomain,
};

use super::journal::{Journal, hash_of};
use super::underway::recover_calls;
use crate::store::{LogEntry, LogRange, Record, keys};

pub(super) const PAGE: usize = 256;

/// One tenant's evidence.
#[derive(Clone)]
pub struct AuditLog {
    pub(super) journal: Arc<Journal>,
}

impl AuditLog {
    pub(crate) fn new(journal: Arc<Journal>) -> Self {
        Self { journal }
    }

    /// The key with which this node signs. A third party needs nothing else to verify an export.
    pub fn public_key(&self) -> PublicKey {
        self.journal.node.keys.signer.public_key()
    }

    /// That key, and those of the other nodes and of earlier times that this node believes.
    pub fn trusted_keys(&self) -> &[PublicKey] {
        &self.journal.node.keys.trusted
    }

    /// Attests as `outcome_unknown` the calls whose process died after their intent, and says how
    /// many.
    pub async fn recover(&self) -> Result<usize> {
        recover_calls(&self.journal).await
    }

    /// Checks every signature and link. The outer error says that the check could not be made.
    ///
    /// It also fails, as `StoreDamaged`, if the store was edited or is behind its high-water mark.
    /// A `checkpoint` that was kept elsewhere reveals a cut tail even if the mark was put back too.
    pub async fn verify(
        &self,
        checkpoint: Option<&Sealed>,
    ) -> Result<Result<LogSummary, LogFault>> {
        let mut verifier = LogVerifier::new(self.journal.node.keys.trusted.iter().copied());
        if let Some(checkpoint) = checkpoint {
            verifier.require(checkpoint).map_err(|error| error.context("the checkpoint"))?;
        }
        let mark = self.archive_mark().await?.inspect(|mark| verifier.push_stored(&mark.value));
        for head in self.heads().await? {
            self.walk(&head, 0, |entry| {
                verifier.push_stored(&entry.value);
                Ok(())
            })
            .await?;
        }
        self.check_unarchived(mark).await?;

        // A fault in the log itself says more, so it comes first.
        let verdict = verifier.finish();
        if verdict.is_ok() {
            self.journal.node.authenticated.verify().await?;
        }
        Ok(verdict)
    }

    /// A signed note of how far every chain has got, to be kept somewhere else.
    pub async fn checkpoint(&self) -> Result<Sealed> {
        self.journal.node.authenticated.check_current().await?;
        self.sign_checkpoint(&self.heads().await?)
    }

    /// Writes the log as JSON Lines that end in a checkpoint, and returns the number of records.
    ///
    /// [`LogVerifier::finish_export`] verifies it. Fails if the store or `output` does.
    pub async fn export(&self, output: &mut (dyn Write + Send)) -> Result<u64> {
        // The closing checkpoint would vouch for a log that was cut.
        self.journal.node.authenticated.check_current().await?;
        let mark = self.archive_mark().await?;
        mark.iter().try_for_each(|mark| write_line(output, &mark.value))?;
        let heads = self.heads().await?;
        let mut count = 0;
        for head in &heads {
            self.walk(head, 0, |entry| {
                count += 1;
                write_line(output, &entry.value)
            })
            .await?;
        }
        self.check_unarchived(mark).await?;
        write_line(output, self.sign_checkpoint(&heads)?.to_line().as_bytes())?;
        Ok(count)
    }

    /// The signed line that stands for all that was archived.
    pub(super) async fn archive_mark(&self) -> Result<Option<Record>> {
        self.journal.node.store().get(&keys::archive(&self.journal.tenant)).await
    }

    /// Fails if records were archived since `mark` was read, so that a reader may have missed some.
    async fn check_unarchived(&self, mark: Option<Record>) -> Result<()> {
        if self.archive_mark().await? != mark {
            return Err(Error::new(
                ErrorKind::Conflict,
                "records were archived meanwhile; try again",
            ));
        }
        Ok(())
    }

    fn sign_checkpoint(&self, heads: &[LogEntry]) -> Result<Sealed> {
        let head = |entry| {
            ChainHead::new(self.writer_of(entry).to_owned(), entry.sequence, hash_of(entry))
        };
        self.sign(SigningDomain::Checkpoint, &self.checkpoint_of(heads.iter().map(head).collect()))
    }

    pub(super) fn checkpoint_of(&self, heads: Vec<ChainHead>) -> Checkpoint {
        let Journal { node, tenant, .. } = &*self.journal;
        Checkpoint::new(tenant.clone(), node.keys.node_id.clone(), node.now_ms(), heads)
    }

    pub(super) fn sign(&self, domain: SigningDomain, checkpoint: &Checkpoint) -> Result<Sealed> {
        Sealed::sign(domain, checkpoint, &*self.journal.node.keys.signer)
    }

    pub(super) async fn heads(&self) -> Result<Vec<LogEntry>> {
        self.journal.node.store().log_heads(&self.journal.chain("")).await
    }

    /// Visits a chain from after number `after` up to `head`, and ignores what is appended
    /// meanwhile.
    pub(super) async fn walk(
        &self,
        head: &LogEntry,
        mut after: u64,
        mut visit: impl FnMut(&LogEntry) -> Result<()>,
    ) -> Result<()> {
        while after < head.sequence {
            let range = LogRange::new(&head.chain, after, PAGE);
            let page = self.journal.node.store().read_log(range).await?;
            page.iter().filter(|entry| entry.sequence <= head.sequence).try_for_each(&mut visit)?;
            after = page.last().map_or(head.sequence, |last| last.sequence);
        }
        Ok(())
    }

    pub(super) fn writer_of<'a>(&self, entry: &'a LogEntry) -> &'a str {
        entry.chain.strip_prefix(&self.journal.chain("")).unwrap_or(&entry.chain)
    }
}

pub(super) fn write_line(output: &mut (dyn Write + Send), line: &[u8]) -> Result<()> {
    let written = output.write_all(line).and_then(|()| output.write_all(b"\n"));
    written
        .map_err(|error| Error::new(ErrorKind::Store, format!("cannot write the export: {error}")))
}

impl fmt::Debug for AuditLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AuditLog").field(&self.journal.tenant).finish()
    }
}
