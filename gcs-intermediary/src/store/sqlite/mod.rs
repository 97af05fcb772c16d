//! A store in one SQLite file, which several processes may share.

mod sql;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::interface::{Batch, Commit, LogEntry, LogRange, Record, Scan, Store};

/// How many waiting jobs are taken at once. Their batches share one transaction and one sync.
const MAX_GROUP: usize = 256;

/// A store in an SQLite file in write-ahead-log mode, on a local file system.
///
/// It has a thread that writes and scans, so the async runtime waits for no lock and no sync.
pub struct SqliteStore {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// Batches that the thread has not been told of yet.
    gathered: Mutex<Vec<Committing>>,
    /// The thread's. Its own commits leave its cache of pages valid, so it is the quicker to read.
    writer: Arc<Mutex<Connection>>,
    /// For short reads while the thread is at work.
    spare: Mutex<Connection>,
    worker: Option<JoinHandle<()>>,
}

type Committing = (Batch, oneshot::Sender<Result<Commit>>);

enum Job {
    Read(Box<dyn FnOnce(&Connection) + Send>),
    Commit(Vec<Committing>),
    Stop,
}

/// Hands over what was gathered when it is dropped, so also if its commit is abandoned.
struct Gathering<'a>(&'a SqliteStore);

impl Drop for Gathering<'_> {
    fn drop(&mut self) {
        let gathered = std::mem::take(&mut *self.0.gathered.lock());
        if !gathered.is_empty() {
            // If the thread has stopped, each caller learns so from its closed channel.
            drop(self.0.jobs.send(Job::Commit(gathered)));
        }
    }
}

impl SqliteStore {
    /// Opens the file, or makes it. It blocks while doing so.
    ///
    /// Fails if the file is no store, or if a newer release wrote it; it is then left untouched.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let cannot_open = |error: Error| error.context(format!("cannot open {}", path.display()));
        let writer = Arc::new(Mutex::new(sql::open(&path).map_err(cannot_open)?));
        let spare = Connection::open(&path).map_err(|error| cannot_open(sql::failed(error)))?;
        let connection = Arc::clone(&writer);
        let (jobs, queue) = mpsc::channel();
        let worker = std::thread::Builder::new()
            .name("gcs-sqlite".into())
            .spawn(move || work(&connection, &queue))
            .map_err(|error| cannot_open(Error::new(ErrorKind::Store, error.to_string())))?;
        let (gathered, spare) = (Mutex::default(), Mutex::new(spare));
        Ok(Self { path, jobs, gathered, writer, spare, worker: Some(worker) })
    }

    /// Writes all of the store in `from`, its journal included, to the empty file `to`.
    /// Fails if it is no store, is corrupt, or was written by none of these nodes.
    pub fn copy_file(from: &Path, to: &Path, node_ids: &[String]) -> Result<()> {
        sql::copy_file(from, to, node_ids).map_err(|error| error.context(from.display()))
    }

    /// A short read without a hop to the thread, unless it would have to wait for a lock.
    fn read_at_once<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let connection = self.writer.try_lock().or_else(|| self.spare.try_lock())?;
        connection.busy_timeout(Duration::ZERO).and_then(|()| query(&connection)).ok()
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let job =
            move |connection: &Connection| drop(reply.send(query(connection).map_err(sql::failed)));
        self.jobs.send(Job::Read(Box::new(job))).map_err(stopped)?;
        answer.await.map_err(stopped)?
    }
}

fn stopped<E>(_: E) -> Error {
    Error::new(ErrorKind::Store, "the store's thread has stopped")
}

fn work(writer: &Mutex<Connection>, queue: &mpsc::Receiver<Job>) {
    let mut syncing = None;
    let mut running = true;
    while running && let Ok(first) = queue.recv() {
        let connection = writer.lock();
        // If this fails, a busy store fails the job, which says so.
        drop(connection.busy_timeout(sql::BUSY_TIMEOUT));
        let mut committing = Vec::new();
        for job in std::iter::once(first).chain(queue.try_iter().take(MAX_GROUP)) {
            match job {
                Job::Read(query) => query(&connection),
                Job::Commit(mut more) => committing.append(&mut more),
                Job::Stop => running = false,
            }
        }
        let (batches, replies): (Vec<_>, Vec<_>) = committing.into_iter().unzip();
        if batches.is_empty() {
            continue;
        }
        let commits = sql::commit_all(&connection, &batches, &mut syncing).map_err(sql::failed);
        drop(connection);
        for (index, reply) in replies.into_iter().enumerate() {
            // A caller that has gone away needs no answer.
            let _ =
                reply.send(commits.as_ref().map(|commits| commits[index]).map_err(Error::clone));
        }
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        if let Some(found) = self.read_at_once(|connection| sql::get_small(connection, key)) {
            return Ok(found);
        }
        let key = key.to_owned();
        self.read(move |connection| sql::get(connection, &key)).await
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        self.read(move |connection| sql::scan(connection, &scan)).await
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let (reply, answer) = oneshot::channel();
        self.gathered.lock().push((batch, reply));
        let gathering = Gathering(self);
        // The calls that are ready get to add theirs. Woken at once, the thread would take each
        // alone.
        tokio::task::yield_now().await;
        drop(gathering);
        answer.await.map_err(stopped)?
    }

    async fn revision(&self) -> Result<u64> {
        match self.read_at_once(sql::revision) {
            Some(revision) => Ok(revision),
            None => self.read(sql::revision).await,
        }
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        let prefix = prefix.to_owned();
        self.read(move |connection| sql::log_heads(connection, &prefix)).await
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        self.read(move |connection| sql::read_log(connection, &range)).await
    }
}

impl Drop for SqliteStore {
    /// Waits for queued batches, so that a process which exits next has written them.
    fn drop(&mut self) {
        if self.jobs.send(Job::Stop).is_ok()
            && let Some(worker) = self.worker.take()
        {
            drop(worker.join());
        }
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.path).finish()
    }
}
