//! A connector's recent error output and connection events, in two files of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcs_contract::{ConnectorId, Error, ErrorKind, Result, TenantId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::services::HandleServices;
use crate::node::Node;

/// A file that has grown past this takes the place of the older one.
const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_LINE_CHARS: usize = 2000;
/// With a disk that is slower than the lines come, the oldest that wait are dropped.
const MAX_UNWRITTEN: usize = 2000;

/// One line of a connector's log. It has no secret that the connector was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogLine {
    /// When it was noted, in milliseconds since the Unix epoch.
    pub timestamp_ms: u64,
    /// Whether its program printed it. Otherwise it is our account of an event.
    pub is_output: bool,
    /// What it says.
    pub text: String,
}

/// Clones share it. Without a folder for it, it keeps nothing.
#[derive(Clone)]
pub(crate) struct ConnectorLog(Option<Arc<Writer>>);

struct Writer {
    node: Arc<Node>,
    path: PathBuf,
    unwritten: Mutex<Vec<LogLine>>,
    /// Held while the file is written, so that the lines keep their order.
    writing: Mutex<()>,
}

impl ConnectorLog {
    pub(crate) fn new(
        services: &HandleServices,
        tenant: &TenantId,
        connector: &ConnectorId,
    ) -> Self {
        Self(services.log_folder.as_ref().map(|folder| {
            Arc::new(Writer {
                node: Arc::clone(&services.node),
                path: folder.join(tenant.as_str()).join(format!("{connector}.jsonl")),
                unwritten: Mutex::default(),
                writing: Mutex::default(),
            })
        }))
    }

    /// Notes an event. `text` must be sanitized.
    pub(crate) fn note(&self, text: &str) {
        self.add(text, false);
    }

    /// Notes what a program printed. `text` must be sanitized.
    #[cfg(feature = "process")]
    pub(super) fn note_output(&self, text: &str) {
        self.add(text, true);
    }

    /// All that is kept, oldest first. It blocks.
    pub(crate) fn read(&self) -> Result<Vec<LogLine>> {
        let Some(writer) = &self.0 else { return Ok(Vec::new()) };
        writer.flush();

        let mut lines = Vec::new();
        for path in [older(&writer.path), writer.path.clone()] {
            let bytes = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => read.map_err(|error| {
                    Error::new(ErrorKind::Store, format!("cannot read {}: {error}", path.display()))
                })?,
            };
            // A process that was killed may have left half a line.
            lines.extend(
                bytes
                    .split(|byte| *byte == b'\n')
                    .filter_map(|line| serde_json::from_slice::<LogLine>(line).ok()),
            );
        }
        Ok(lines)
    }

    /// Deletes it. It blocks.
    pub(crate) fn clear(&self) {
        for path in self.0.iter().flat_map(|writer| [older(&writer.path), writer.path.clone()]) {
            // Most connectors never had one.
            let _ = fs::remove_file(path);
        }
    }

    /// It waits for no disk, and so can be called from a call's own task.
    fn add(&self, text: &str, is_output: bool) {
        let Some(writer) = &self.0 else { return };
        let timestamp_ms = writer.node.now_ms();

        let mut unwritten = writer.unwritten.lock();
        let is_being_written = !unwritten.is_empty();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            unwritten.push(LogLine {
                timestamp_ms,
                is_output,
                text: line.chars().take(MAX_LINE_CHARS).collect(),
            });
        }
        let excess = unwritten.len().saturating_sub(MAX_UNWRITTEN);
        unwritten.drain(..excess);

        if !is_being_written && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let writer = Arc::clone(writer);
            runtime.spawn_blocking(move || writer.flush());
        }
    }
}

impl Writer {
    fn flush(&self) {
        let _turn = self.writing.lock();
        let lines = std::mem::take(&mut *self.unwritten.lock());

        // A log that cannot be written must not stop its connector.
        if !lines.is_empty() && self.append(&lines).is_err() {
            tracing::warn!("a connector's log could not be written");
        }
    }

    fn append(&self, lines: &[LogLine]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut bytes, line)?;
            bytes.push(b'\n');
        }

        if fs::metadata(&self.path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            fs::rename(&self.path, older(&self.path))?;
        }
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;

        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // In one write, so that another process's lines come before or after these.
        options.create(true).append(true).open(&self.path)?.write_all(&bytes)
    }
}

/// A command that ends at once may not have waited for the last lines.
impl Drop for Writer {
    fn drop(&mut self) {
        self.flush();
    }
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}
