//! Calling the host back.

use std::cell::Cell;
use std::ffi::c_void;

use super::types::{Callback, Callbacks, GCS_CAP_OK, Status};

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running one of the host's callbacks.
pub(crate) fn is_inside_callback() -> bool {
    IS_INSIDE.get()
}

/// A callback with its context.
#[derive(Clone, Copy)]
pub(crate) struct Listener {
    function: unsafe extern "C" fn(*mut c_void, u64, Status, *const u8, usize),
    context: *mut c_void,
}

// SAFETY: The header obliges a host to let any thread use its callbacks and their context.
unsafe impl Send for Listener {}
// SAFETY: As above, and for several threads at once.
unsafe impl Sync for Listener {}

impl Listener {
    /// # Safety
    ///
    /// `function` must be callable with `context`, from any thread, for as long as this is used.
    pub(crate) unsafe fn new(function: Callback, context: *mut c_void) -> Option<Self> {
        Some(Self { function: function?, context })
    }

    /// The callback may block, or make a blocking call of its own, so this thread's other work is handed on.
    pub(crate) fn tell(self, id: u64, status: Status, json: &[u8]) {
        tokio::task::block_in_place(|| {
            let was_inside = IS_INSIDE.replace(true);
            // SAFETY: `new` was promised that it can be called, and `json` outlives the call.
            unsafe { (self.function)(self.context, id, status, json.as_ptr(), json.len()) };
            IS_INSIDE.set(was_inside);
        });
    }
}

/// The host's `sign`, with its context.
#[derive(Clone, Copy)]
pub(crate) struct Signing {
    function: unsafe extern "C" fn(*mut c_void, *const u8, usize, *mut u8) -> Status,
    context: *mut c_void,
}

// SAFETY: As for a `Listener`.
unsafe impl Send for Signing {}
// SAFETY: As for a `Listener`.
unsafe impl Sync for Signing {}

impl Signing {
    pub(crate) fn sign(self, message: &[u8]) -> Option<[u8; 64]> {
        let mut signature = [0; 64];
        // SAFETY: `HostParts::new` was promised that it can be called. It has the 64 bytes that it may write.
        let status = unsafe {
            (self.function)(self.context, message.as_ptr(), message.len(), signature.as_mut_ptr())
        };
        (status == GCS_CAP_OK).then_some(signature)
    }
}

/// The callbacks that a host has set.
#[derive(Clone, Copy, Default)]
pub(crate) struct HostParts {
    pub(crate) capability: Option<Listener>,
    pub(crate) approve: Option<Listener>,
    pub(crate) secret: Option<Listener>,
    pub(crate) sandbox: Option<Listener>,
    pub(crate) store: Option<Listener>,
    pub(crate) memory: Option<Listener>,
    pub(crate) withdraw: Option<Listener>,
    pub(crate) sign: Option<Signing>,
    pub(crate) closed: Option<Listener>,
}

impl HostParts {
    /// # Safety
    ///
    /// Each callback must be callable with the context, from any thread, until the shutdown is over.
    pub(crate) unsafe fn new(given: &Callbacks) -> Self {
        // SAFETY: The caller has promised it.
        let listener = |function| unsafe { Listener::new(function, given.context) };

        Self {
            capability: listener(given.capability),
            approve: listener(given.approve),
            secret: listener(given.secret),
            sandbox: listener(given.sandbox),
            store: listener(given.store),
            memory: listener(given.memory),
            withdraw: listener(given.withdraw),
            sign: given.sign.map(|function| Signing { function, context: given.context }),
            closed: listener(given.closed),
        }
    }
}
