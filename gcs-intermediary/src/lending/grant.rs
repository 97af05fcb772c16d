//! What a connector may do outside a call: connect, discover and check health.

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use gcs_contract::{ConnectorRecord, DocumentSource, Error, ErrorKind, Name, Result};

use super::connection::{self, Connection};
use super::http::Http;
use super::loan::Loan;
use crate::limits::Limits;
use crate::store::{Batch, Expect};
use crate::task::blocking;

/// Authority narrowed to a connector's configuration. It ends when the connector is removed.
#[derive(Clone)]
pub struct Grant {
    pub(super) loan: Arc<Loan>,
    connection: Option<Arc<dyn Connection>>,
}

impl Grant {
    pub(crate) fn new(loan: Arc<Loan>, connection: Option<Arc<dyn Connection>>) -> Self {
        Self { loan, connection }
    }

    /// The connector's record, with its folders resolved.
    pub fn record(&self) -> &ConnectorRecord {
        &self.loan.lender.record
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.loan.lender.services.limits
    }

    /// A client for the configured destinations: `GET`, `HEAD` and `OPTIONS` only, unless it has sessions.
    pub fn http(&self) -> Http {
        Http::new(Arc::clone(&self.loan))
    }

    /// What [`Connector::connect`](crate::Connector::connect) returned. Fails if it is no `T`.
    pub fn connection<T: Connection>(&self) -> Result<Arc<T>> {
        self.loan.check_open()?;
        connection::downcast(self.connection.as_ref())
    }

    /// Says that the provider's operations may have changed. One check follows a burst of these.
    pub fn report_change(&self) {
        self.loan.lender.changed.notify_one();
    }

    /// The note `key` that this connector left for itself, in any process. Fails if the store does.
    pub async fn recall(&self, key: &Name) -> Result<Option<String>> {
        let record = self.loan.lender.services.store.get(&self.note_key(key)).await?;
        Ok(record.and_then(|record| String::from_utf8(record.value).ok()))
    }

    /// Leaves a note, which must hold no secret and grants nothing. Fails if the store does.
    pub async fn remember(&self, key: &Name, note: &str) -> Result<()> {
        self.loan.check_open()?;
        let mut batch = Batch::default();
        batch.put(self.note_key(key), Expect::Any, note.into());
        self.loan.lender.services.store.commit(batch).await.map(drop)
    }

    fn note_key(&self, key: &Name) -> String {
        format!("note/{}/{}/{key}", self.loan.lender.tenant, self.record().connector_id)
    }

    /// The bytes of the configured description `name`.
    ///
    /// Fails if there is none, if it cannot be read, or if it passes `max_description_bytes`.
    pub async fn read_document(&self, name: &Name) -> Result<Vec<u8>> {
        self.loan.check_open()?;
        let limit = self.limits().max_description_bytes;
        let too_large =
            Error::limit("the description is too large", "max_description_bytes", limit);
        match self.record().authority.documents.get(name) {
            Some(DocumentSource::File(path)) => {
                let path = path.clone();
                blocking(move || read_file(&path, limit)?.ok_or(too_large)).await
            }
            Some(DocumentSource::Url { url, origin }) => {
                self.http().fetch_document(url, origin, limit, too_large).await
            }
            _ => {
                Err(Error::new(ErrorKind::OutOfBounds, format!("no document {name} is configured")))
            }
        }
    }
}

/// `None` if the file is larger than `limit`.
fn read_file(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    let read = || {
        let file = std::fs::File::open(path)?;
        if file.metadata()?.len() > limit as u64 {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
        Ok((bytes.len() <= limit).then_some(bytes))
    };
    read().map_err(|error: std::io::Error| {
        Error::new(ErrorKind::NotFound, format!("cannot read {}: {error}", path.display()))
    })
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grant")
            .field("connector", &self.record().connector_id)
            .finish_non_exhaustive()
    }
}
