//! Moving the journal's pages into the file, while commits go on.

use std::sync::mpsc::Receiver;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::writer::Writer;

/// Makes a checkpoint each time that one is `asked` for.
pub(super) fn keep_making(connection: &Connection, writer: &Mutex<Writer>, asked: &Receiver<()>) {
    for () in asked {
        // The second takes what was written during the first, so that little is left.
        make(connection);
        make(connection);

        // The journal begins anew only once it has no further page, so commits wait for the rest.
        let mut writer = writer.lock();
        make(connection);
        writer.follows_checkpoint = true;
    }
}

/// It waits for nobody. If it fails, the pages are safe in the journal until the next.
fn make(connection: &Connection) {
    if let Err(error) = connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())) {
        tracing::warn!(%error, "the store's journal could not be moved into its file");
    }
}
