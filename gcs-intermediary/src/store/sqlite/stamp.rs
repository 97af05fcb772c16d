//! Telling, without a lock or a system call, that nobody has committed to the file.
//!
//! All connections to a file in write-ahead-log mode share a header in memory, which each commit
//! rewrites before it returns. SQLite goes by it to keep its own cache of pages. Its layout is part of
//! the file format, since different versions of SQLite may use one file at the same time.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rusqlite::{Connection, ffi};

const HEADER_WORDS: usize = 12;
/// The word of the header that counts the transactions which have written something.
const COUNTER: usize = 2;
/// The word that says how many pages the journal has.
const JOURNAL_PAGES: usize = 4;
/// After two copies of the header comes the number of those pages that are in the file as well.
const MOVED_PAGES: usize = 2 * HEADER_WORDS;
/// The size in which SQLite maps the shared memory.
const REGION_BYTES: i32 = 32 * 1024;

type Header = [AtomicU32; MOVED_PAGES + 1];

/// The header at one moment. No later state of the file has the same.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp([u32; HEADER_WORDS]);

impl Stamp {
    pub(super) fn journal_pages(self) -> u32 {
        self.0[JOURNAL_PAGES]
    }

    /// Whether exactly one transaction has written since `earlier`.
    pub(super) fn is_next_after(self, earlier: Self) -> bool {
        self.0[COUNTER] == earlier.0[COUNTER].wrapping_add(1)
    }
}

/// The shared header of one file.
pub(super) struct Stamps {
    /// It is never handed out, since it lives only as long as the connection.
    header: &'static Header,
    _keeps_it_mapped: Mutex<Connection>,
}

impl Stamps {
    /// `None` if the file of `connection` has no write-ahead log.
    pub(super) fn of(connection: Connection) -> Option<Self> {
        // Reading the file also makes SQLite map the memory.
        let query = "SELECT journal_mode FROM pragma_journal_mode, revision";
        let mode: String = connection.query_row(query, [], |row| row.get(0)).ok()?;

        let header = if mode == "wal" { header_of(&connection)? } else { return None };
        Some(Self { header, _keeps_it_mapped: Mutex::new(connection) })
    }

    pub(super) fn now(&self) -> Stamp {
        Stamp(std::array::from_fn(|word| self.header[word].load(Ordering::SeqCst)))
    }

    /// Whether the next commit begins the journal anew, which syncs.
    pub(super) fn is_journal_spent(&self) -> bool {
        self.header[MOVED_PAGES].load(Ordering::SeqCst) == self.now().journal_pages()
    }
}

/// The result must not outlive `connection`, whose file must be in write-ahead-log mode.
#[expect(unsafe_code, reason = "no safe wrapper has these calls")]
fn header_of(connection: &Connection) -> Option<&'static Header> {
    let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
    let mut region: *mut c_void = ptr::null_mut();

    // SAFETY: The connection is open and no other thread has it. This control writes a pointer to
    // its open file, whose methods stay valid while it is open. Version 2 of them has `xShmMap`,
    // which gives null or an aligned region that stays mapped until the connection closes. Others
    // write to that at any time, so it is read only through atomics.
    unsafe {
        let control = ffi::SQLITE_FCNTL_FILE_POINTER;
        ffi::sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            control,
            (&raw mut file).cast(),
        );

        let methods = file.as_ref()?.pMethods.as_ref().filter(|methods| methods.iVersion >= 2)?;
        let status = methods.xShmMap?(file, 0, REGION_BYTES, 0, &raw mut region);
        region.cast::<Header>().as_ref().filter(|_| status == ffi::SQLITE_OK)
    }
}
