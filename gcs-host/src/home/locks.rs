//! The file locks by which the processes on one home notice each other.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use gcs_contract::{Error, ErrorKind, Result};

use super::private::create_file;

const STORE_LOCK: &str = "store.lock";

/// The lock on `store.lock`. Every process that has the store open shares it, and one that moves or
/// replaces the store holds it alone.
#[derive(Clone, Debug, Default)]
pub(super) struct StoreLock(OnceLock<Option<Arc<File>>>);

impl StoreLock {
    /// Takes a share of the lock on first use, and waits for that. `None` where files cannot be locked.
    pub(super) fn share(&self, home: &Path) -> Option<&Arc<File>> {
        let lock = || {
            let path = create_file(home, STORE_LOCK, b"").ok()?;
            let file = File::options().write(true).open(path).ok()?;
            file.lock_shared().ok()?;
            Some(Arc::new(file))
        };
        self.0.get_or_init(lock).as_ref()
    }

    /// Turns the share into the whole lock. Fails if anybody else has a share.
    pub(super) fn take_alone(&self, home: &Path) -> Result<()> {
        let in_use =
            || Error::new(ErrorKind::Conflict, "another process is using this home; stop it first");
        let file = self.share(home).ok_or_else(in_use)?;

        // Not every system can change the kind of a lock that is held.
        file.unlock().map_err(|_| in_use())?;
        if file.try_lock().is_ok() {
            return Ok(());
        }

        // This process may go on using the store, so the others must still notice it.
        let _ = file.lock_shared();
        Err(in_use())
    }
}

/// Waits for the lock on `connectors.lock`, and holds it until the file is dropped.
#[cfg(feature = "host")]
pub(super) fn lock_connectors(home: &Path) -> Result<File> {
    let path = home.join("connectors.lock");
    let cannot_lock =
        |error| Error::new(ErrorKind::Internal, format!("cannot lock {}: {error}", path.display()));

    let file = File::create(&path).map_err(cannot_lock)?;
    file.lock().map_err(cannot_lock)?;
    Ok(file)
}
