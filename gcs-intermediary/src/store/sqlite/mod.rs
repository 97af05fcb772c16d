//! A store in one SQLite file, which several processes may share.

mod sql;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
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
/// One thread owns the connection, so the async runtime never waits for the disk.
pub struct SqliteStore {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// Reads the revision and small records without a hop to that thread. It never waits for a lock.
    watcher: Mutex<Connection>,
    worker: Option<JoinHandle<()>>,
}

enum Job {
    Read(Box<dyn FnOnce(&Connection) + Send>),
    Commit(Batch, oneshot::Sender<Result<Commit>>),
    Stop,
}

impl SqliteStore {
    /// Opens the file, or makes it. It blocks while doing so.
    ///
    /// Fails if the file is no store, or if a newer release wrote it; it is then left untouched.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let cannot_open = |error: Error| error.context(format!("cannot open {}", path.display()));
        let connection = sql::open(&path).map_err(cannot_open)?;
        let watcher = Connection::open(&path)
            .and_then(|watcher| watcher.busy_timeout(Duration::ZERO).map(|()| watcher))
            .map_err(|error| cannot_open(sql::failed(error)))?;
        let (jobs, queue) = mpsc::channel();
        let worker = std::thread::Builder::new()
            .name("gcs-sqlite".into())
            .spawn(move || work(connection, &queue))
            .map_err(|error| cannot_open(Error::new(ErrorKind::Store, error.to_string())))?;
        Ok(Self { path, jobs, watcher: Mutex::new(watcher), worker: Some(worker) })
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let job =
            move |connection: &Connection| drop(reply.send(query(connection).map_err(sql::failed)));
        self.submit(Job::Read(Box::new(job)), answer).await
    }

    async fn submit<T>(&self, job: Job, answer: oneshot::Receiver<Result<T>>) -> Result<T> {
        let stopped = || Error::new(ErrorKind::Store, "the store's thread has stopped");
        self.jobs.send(job).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

fn work(connection: Connection, queue: &mpsc::Receiver<Job>) {
    let mut syncing = None;
    let mut running = true;
    while running && let Ok(first) = queue.recv() {
        let (mut batches, mut replies) = (Vec::new(), Vec::new());
        for job in std::iter::once(first).chain(queue.try_iter().take(MAX_GROUP)) {
            match job {
                Job::Read(query) => query(&connection),
                Job::Commit(batch, reply) => {
                    batches.push(batch);
                    replies.push(reply);
                }
                Job::Stop => running = false,
            }
        }
        if batches.is_empty() {
            continue;
        }
        let commits = sql::commit_all(&connection, &batches, &mut syncing).map_err(sql::failed);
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
        if let Some(found) = self.watcher.try_lock().and_then(|it| sql::get_small(&it, key).ok()) {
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
        self.submit(Job::Commit(batch, reply), answer).await
    }

    async fn revision(&self) -> Result<u64> {
        let at_once = self.watcher.try_lock().and_then(|watcher| sql::revision(&watcher).ok());
        match at_once {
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
