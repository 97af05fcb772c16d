//! Moving the journal's pages into the file, while commits go on.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::writer::{CHECKPOINT_PAGES, Writer};

/// How long a checkpoint that must succeed waits for other processes. Our own commits wait meanwhile.
const PATIENCE: Duration = Duration::from_millis(250);

/// Makes a checkpoint each time that one is `asked` for.
pub(super) fn keep_making(connection: &Connection, writer: &Mutex<Writer>, asked: &Receiver<()>) {
    for () in asked {
        // The second takes what was written during the first, so that little is left.
        make(connection, "PASSIVE");
        make(connection, "PASSIVE");

        // The journal begins anew only once it has no further page, so our commits wait for the rest.
        // If that did not do the last time, another process keeps writing, and must wait too.
        let writer = writer.lock();
        let is_overdue = writer.journal_pages() >= 2 * CHECKPOINT_PAGES;
        make(connection, if is_overdue { "RESTART" } else { "PASSIVE" });
    }
}

/// If it fails, the pages are safe in the journal until the next.
fn make(connection: &Connection, mode: &str) {
    let statement = format!("PRAGMA wal_checkpoint({mode})");
    let made = connection
        .busy_timeout(PATIENCE)
        .and_then(|()| connection.query_row(&statement, [], |_| Ok(())));

    if let Err(error) = made {
        tracing::warn!(%error, "the store's journal could not be moved into its file");
    }
}
