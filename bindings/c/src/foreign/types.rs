//! The types and constants of the header.

use std::ffi::c_void;

/// How a function or a request ended.
pub type Status = i32;

/// It succeeded. A governed call that was denied or has failed is such a result too.
pub const GCS_CAP_OK: Status = 0;
/// The request was understood and has failed. The error's `kind` says why.
pub const GCS_CAP_FAILED: Status = 1;
/// A pointer is null, or the request is malformed.
pub const GCS_CAP_INVALID_ARGUMENT: Status = 2;
/// The handle, ticket or question is not, or no longer, open.
pub const GCS_CAP_CLOSED: Status = 3;
/// The request was cancelled.
pub const GCS_CAP_CANCELLED: Status = 4;
/// A fault in this library.
pub const GCS_CAP_INTERNAL: Status = 5;

/// The `version` of all JSON that crosses this interface.
pub const GCS_CAP_VERSION: u32 = 1;

/// The handle that makes calls. It cannot approve any.
#[derive(Debug)]
pub struct ToolsHandle(());

/// The handle that administers. Keep it from code that a model steers.
#[derive(Debug)]
pub struct AdminHandle(());

/// JSON that the library gives away, for `gcs_cap_bytes_free`. It does not end with a zero byte.
#[repr(C)]
#[derive(Debug)]
pub struct Bytes {
    /// Its first byte.
    pub data: *mut u8,
    /// How many it has.
    pub length: usize,
}

/// Takes a result, an event or a question. `json` lasts only until it returns.
///
/// It may be called on any thread, and on several at once. It may use this library, and must not throw.
pub type Callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        id: u64,
        status: Status,
        json: *const u8,
        length: usize,
    ),
>;

/// The parts that a host brings. Set it to zeroes, and then set `size` and what you have.
///
/// A question's `id` is answered with `gcs_cap_reply`: inside the callback, or later from any thread.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Callbacks {
    /// `sizeof(gcs_cap_host)`, so that later releases can add members.
    pub size: usize,
    /// Given to each of the others.
    pub context: *mut c_void,
    /// Carries out a call of one of the host's own capabilities.
    pub capability: Callback,
    /// Asks a person about a call.
    pub approve: Callback,
    /// Gives or keeps a secret.
    pub secret: Callback,
    /// Gives the command that runs a program in the host's sandbox.
    pub sandbox: Callback,
    /// Reads and writes the host's store.
    pub store: Callback,
    /// Keeps an asset in the host's memory.
    pub memory: Callback,
    /// Is told that the question `id` needs no reply any more.
    pub withdraw: Callback,
    /// Writes the 64 bytes of the Ed25519 signature of `message`, and returns `GCS_CAP_OK`. It must be
    /// quick, and must not use this library.
    pub sign: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            message: *const u8,
            length: usize,
            signature: *mut u8,
        ) -> Status,
    >,
    /// Is told, last of all, that the shutdown is over and `context` is no longer used.
    pub closed: Callback,
}
