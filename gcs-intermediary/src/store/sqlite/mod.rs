//! A store in one SQLite file, which several processes may share.

mod checkpoints;
mod recent;
mod sql;
mod stamp;
mod writer;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use async_trait::async_trait;
use gcs_contract::{Error, ErrorKind, Result};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::interface::{Batch, Commit, LogEntry, LogRange, Record, Scan, Store};
use recent::Recent;
use stamp::Stamps;
use writer::Writer;

/// How many waiting jobs are taken at once. Their batches share one transaction and one sync.
const MAX_GROUP: usize = 256;

/// A store in an SQLite file in write-ahead-log mode, on a local file system.
///
/// It has a thread that scans, and writes whatever could take long, so the async runtime waits for no lock and no sync.
pub struct SqliteStore {
    path: PathBuf,
    jobs: mpsc::Sender<Job>,
    /// Batches that nobody has begun to commit.
    gathered: Mutex<Group>,
    /// Its own commits leave its cache of pages valid, so it is the quicker to read.
    writer: Arc<Mutex<Writer>>,
    /// For short reads while the writer is at work.
    spare: Mutex<Connection>,
    recent: Arc<Recent>,
    threads: Vec<JoinHandle<()>>,
}

/// Batches that share a transaction, and those who wait for each.
#[derive(Default)]
struct Group {
    batches: Vec<Batch>,
    replies: Vec<oneshot::Sender<Result<Commit>>>,
}

impl Group {
    fn answer(self, commits: rusqlite::Result<Vec<Commit>>) {
        let commits = commits.map_err(sql::failed);
        for (index, reply) in self.replies.into_iter().enumerate() {
            // A caller that has gone away needs no answer.
            let _ =
                reply.send(commits.as_ref().map(|commits| commits[index]).map_err(Error::clone));
        }
    }
}

enum Job {
    Read(Box<dyn FnOnce(&Connection) + Send>),
    Commit(Group),
    Stop,
}

/// Has what was gathered committed when it is dropped, so also if its own commit is abandoned.
struct Gathering<'a>(&'a SqliteStore);

impl Drop for Gathering<'_> {
    fn drop(&mut self) {
        let store = self.0;
        let group = std::mem::take(&mut *store.gathered.lock());
        if group.batches.is_empty() {
            return;
        }

        let committed =
            store.writer.try_lock().and_then(|mut writer| writer.commit_at_once(&group.batches));
        match committed {
            Some(commits) => group.answer(commits),
            // If the thread has stopped, each caller learns so from its closed channel.
            None => drop(store.jobs.send(Job::Commit(group))),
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
        let connect = || Connection::open(&path).map_err(|error| cannot_open(sql::failed(error)));

        let first = sql::open(&path).map_err(cannot_open)?;
        let recent = Arc::new(Recent::new(Stamps::of(connect()?)));
        let (ask, asked) = mpsc::sync_channel(1);
        let writer = Writer::new(first, Arc::clone(&recent), ask)
            .map_err(|error| cannot_open(sql::failed(error)))?;
        let (jobs, queue) = mpsc::channel();
        let mut store = Self {
            path: path.clone(),
            jobs,
            gathered: Mutex::default(),
            writer: Arc::new(Mutex::new(writer)),
            spare: Mutex::new(connect()?),
            recent,
            threads: Vec::new(),
        };

        let own = connect()?;
        store.start("gcs-sqlite", move |writer| work(writer, &queue)).map_err(cannot_open)?;
        store
            .start("gcs-checkpoints", move |writer| checkpoints::keep_making(&own, writer, &asked))
            .map_err(cannot_open)?;
        Ok(store)
    }

    fn start(
        &mut self,
        name: &str,
        job: impl FnOnce(&Mutex<Writer>) + Send + 'static,
    ) -> Result<()> {
        let writer = Arc::clone(&self.writer);
        let started = std::thread::Builder::new().name(name.into()).spawn(move || job(&writer));

        self.threads
            .push(started.map_err(|error| Error::new(ErrorKind::Store, error.to_string()))?);
        Ok(())
    }

    /// Writes all of the store in `from`, its journal included, to the empty file `to`.
    /// Fails if it is no store, is corrupt, or was written by none of these nodes.
    pub fn copy_file(from: &Path, to: &Path, node_ids: &[String]) -> Result<()> {
        sql::copy_file(from, to, node_ids).map_err(|error| error.context(from.display()))
    }

    /// A short read without a hop to the thread, unless it would have to wait for a lock.
    fn read_at_once<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let connection = match self.writer.try_lock() {
            Some(writer) => MutexGuard::map(writer, |writer| &mut writer.connection),
            None => MutexGuard::map(self.spare.try_lock()?, |spare| spare),
        };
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

fn work(writer: &Mutex<Writer>, queue: &mpsc::Receiver<Job>) {
    let mut running = true;
    while running && let Ok(first) = queue.recv() {
        let mut writer = writer.lock();
        // If this fails, a busy store fails the job, which says so.
        drop(writer.connection.busy_timeout(sql::BUSY_TIMEOUT));

        let mut group = Group::default();
        for job in std::iter::once(first).chain(queue.try_iter().take(MAX_GROUP)) {
            match job {
                Job::Read(query) => query(&writer.connection),
                Job::Commit(more) => {
                    group.batches.extend(more.batches);
                    group.replies.extend(more.replies);
                }
                Job::Stop => running = false,
            }
        }

        if !group.batches.is_empty() {
            let commits = writer.commit(&group.batches);
            drop(writer);
            group.answer(commits);
        }
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        let stamp = self.recent.stamp();
        if let Some(known) = self.recent.record(stamp, key) {
            return Ok(known);
        }

        let found = match self.read_at_once(|connection| sql::get_small(connection, key)) {
            Some(found) => found,
            None => {
                let key = key.to_owned();
                self.read(move |connection| sql::get(connection, &key)).await?
            }
        };
        self.recent.note_record(stamp, key, found.as_ref());
        Ok(found)
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        self.read(move |connection| sql::scan(connection, &scan)).await
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let (reply, answer) = oneshot::channel();
        {
            let mut gathered = self.gathered.lock();
            gathered.batches.push(batch);
            gathered.replies.push(reply);
        }

        // The calls that are ready get to add theirs, since a transaction costs more than a batch.
        let gathering = Gathering(self);
        tokio::task::yield_now().await;
        drop(gathering);
        answer.await.map_err(stopped)?
    }

    async fn revision(&self) -> Result<u64> {
        let stamp = self.recent.stamp();
        if let Some(known) = self.recent.revision(stamp) {
            return Ok(known);
        }

        let revision = match self.read_at_once(sql::revision) {
            Some(revision) => revision,
            None => self.read(sql::revision).await?,
        };
        self.recent.note_revision(stamp, revision);
        Ok(revision)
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
        drop(self.jobs.send(Job::Stop));
        self.writer.lock().checkpoints = None;
        for thread in self.threads.drain(..) {
            drop(thread.join());
        }
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.path).finish()
    }
}
