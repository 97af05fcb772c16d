//! Moving old records out of a log, which still verifies without them.

use std::collections::BTreeMap;
use std::io::Write;

use gcs_contract::{
    ChainHead, Checkpoint, Error, ErrorKind, LogRecord, LogVerifier, Result, Sealed, SigningDomain,
};

use super::journal::hash_of;
use super::reader::{AuditLog, write_line};
use crate::store::{Batch, Expect, keys, require_applied};

/// An archive that was written, and whose records are still in the log.
#[derive(Debug)]
#[must_use = "the records stay in the log until `forget` is given this"]
pub struct Archived {
    /// How many records it has.
    pub records: u64,
    batch: Batch,
}

impl AuditLog {
    /// Writes the records from before `before_ms`, but for each chain's last, in the form of an
    /// export.
    ///
    /// Fails if they do not verify, or if the store or `output` does.
    pub async fn archive(
        &self,
        before_ms: u64,
        output: &mut (dyn Write + Send),
    ) -> Result<Archived> {
        let (keys, mark) = (self.trusted_keys(), self.archive_mark().await?);
        let (mut verifier, mut ends) = (LogVerifier::new(keys.iter().copied()), BTreeMap::new());
        if let Some(mark) = &mark {
            let earlier: Checkpoint =
                Sealed::from_line(&mark.value)?.open(SigningDomain::Archive, keys)?;
            ends.extend(earlier.heads.into_iter().map(|it| (it.writer.clone(), it)));
            verifier.push_stored(&mark.value);
            write_line(output, &mark.value)?;
        }
        for head in self.heads().await? {
            let (writer, mut is_old) = (self.writer_of(&head), true);
            self.walk(&head, 0, |entry| {
                let time = || {
                    Sealed::from_line(&entry.value)
                        .and_then(|it| LogRecord::open(&it, keys))
                        .map_or(0, |it| it.timestamp_ms())
                };
                is_old = is_old && entry.sequence < head.sequence && time() < before_ms;
                if !is_old {
                    return Ok(());
                }
                verifier.push_stored(&entry.value);
                ends.insert(
                    writer.into(),
                    ChainHead::new(writer.into(), entry.sequence, hash_of(entry)),
                );
                write_line(output, &entry.value)
            })
            .await?;
        }
        let summary = verifier.finish().map_err(|fault| {
            Error::new(
                ErrorKind::Integrity,
                format!("a log that is not intact is not archived: {fault}"),
            )
        })?;
        let mut checkpoint = self.checkpoint_of(ends.into_values().collect());
        write_line(
            output,
            self.sign(SigningDomain::Checkpoint, &checkpoint)?.to_line().as_bytes(),
        )?;
        checkpoint.record_type = "archive".into();
        let mut batch = Batch::synced();
        batch.put(
            keys::archive(&self.journal.tenant),
            Expect::unchanged(mark.map(|it| it.version)),
            self.sign(SigningDomain::Archive, &checkpoint)?.to_line().into(),
        );
        batch.trims = checkpoint
            .heads
            .iter()
            .map(|it| crate::store::Trim {
                chain: self.journal.chain(&it.writer),
                through: it.sequence,
            })
            .collect();
        Ok(Archived { records: summary.records, batch })
    }

    /// Deletes an archive's records from the log. Call it once the archive is safely kept.
    ///
    /// Fails if another archive was made meanwhile.
    pub async fn forget(&self, archived: Archived) -> Result<()> {
        require_applied(self.journal.node.store().commit(archived.batch).await?)
    }
}
