//! The functions of the header.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use crate::foreign::callbacks::{HostParts, Listener};
use crate::foreign::types::{
    AdminHandle, Bytes, Callback, Callbacks, GCS_CAP_OK, GCS_CAP_VERSION, Status, ToolsHandle,
};
use crate::message::{Answered, Failure, MAX_MESSAGE_BYTES, status_and_json, written};
use crate::methods::Right;
use crate::parts::questions;
use crate::{instance, registry};

/// The `GCS_CAP_VERSION` of the library that is linked.
#[unsafe(no_mangle)]
pub extern "C" fn gcs_cap_version() -> u32 {
    GCS_CAP_VERSION
}

/// Starts an intermediary with threads of its own, and gives its two handles. `host` and `reply` may be null.
///
/// # Safety
///
/// For all functions: a pointer is null, or is valid for the length or the type that goes with it. A
/// handle may be anything. Inputs are copied. `host`'s callbacks must work until the shutdown is over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_open(
    settings: *const u8,
    length: usize,
    host: *const Callbacks,
    tools: *mut *mut ToolsHandle,
    admin: *mut *mut AdminHandle,
    reply: *mut Bytes,
) -> Status {
    let opening = || {
        // SAFETY: The caller has promised that each is null or valid.
        let (Some(tools), Some(admin)) = (unsafe { (tools.as_mut(), admin.as_mut()) }) else {
            return Err(Failure::invalid("a place for a handle is null"));
        };
        (*tools, *admin) = (ptr::null_mut(), ptr::null_mut());

        // SAFETY: As above.
        let (settings, parts) = unsafe { (borrowed(settings, length)?, parts_of(host)?) };
        let (handles, about) = registry::open(settings, parts)?;
        (*tools, *admin) = (
            ptr::without_provenance_mut(handles.tools),
            ptr::without_provenance_mut(handles.admin),
        );
        written(&about)
    };
    // SAFETY: As above.
    unsafe { give(contained(opening), reply) }
}

/// Makes a request of the calling handle, and waits for its result or its error.
///
/// # Safety
///
/// As for `gcs_cap_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_call(
    tools: *mut ToolsHandle,
    request: *const u8,
    length: usize,
    reply: *mut Bytes,
) -> Status {
    // SAFETY: The caller has promised it.
    unsafe { wait_for(tools.addr(), Right::Call, request, length, reply) }
}

/// Begins a request of the calling handle. Unless that is refused here, `done` is called exactly once, with
/// the ticket and the result or the error. `ticket` may be null, and is written before that.
///
/// # Safety
///
/// As for `gcs_cap_open`. `done` must work with `context` until it has been called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_call_async(
    tools: *mut ToolsHandle,
    request: *const u8,
    length: usize,
    done: Callback,
    context: *mut c_void,
    ticket: *mut u64,
) -> Status {
    // SAFETY: The caller has promised it.
    unsafe {
        begin(tools.addr(), Right::Call, (request, length), Listener::new(done, context), ticket)
    }
}

/// Like `gcs_cap_call`, for the administering handle.
///
/// # Safety
///
/// As for `gcs_cap_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_administer(
    admin: *mut AdminHandle,
    request: *const u8,
    length: usize,
    reply: *mut Bytes,
) -> Status {
    // SAFETY: The caller has promised it.
    unsafe { wait_for(admin.addr(), Right::Administer, request, length, reply) }
}

/// Like `gcs_cap_call_async`, for the administering handle.
///
/// # Safety
///
/// As for `gcs_cap_call_async`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_administer_async(
    admin: *mut AdminHandle,
    request: *const u8,
    length: usize,
    done: Callback,
    context: *mut c_void,
    ticket: *mut u64,
) -> Status {
    // SAFETY: The caller has promised it.
    unsafe {
        begin(
            admin.addr(),
            Right::Administer,
            (request, length),
            Listener::new(done, context),
            ticket,
        )
    }
}

/// Pushes each event to `listener`, in order, until the ticket is cancelled or the library is shut down.
/// Its last call has the status `GCS_CAP_CLOSED`.
///
/// # Safety
///
/// As for `gcs_cap_open`. `listener` must work with `context` until its last call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_subscribe(
    tools: *mut ToolsHandle,
    listener: Callback,
    context: *mut c_void,
    ticket: *mut u64,
) -> Status {
    status_of(|| {
        // SAFETY: The caller has promised it.
        let (listener, ticket) = unsafe { (Listener::new(listener, context), ticket.as_mut()) };
        let listener = listener.ok_or_else(no_callback)?;
        registry::find(tools.addr(), Right::Call)?.subscribe(listener, ticket)
    })
}

/// Cancels a request or a subscription. A cancelled call still has an outcome, which says how far it got.
#[unsafe(no_mangle)]
pub extern "C" fn gcs_cap_cancel(ticket: u64) -> Status {
    status_of(|| instance::cancel(ticket))
}

/// Answers the question `id`: with `GCS_CAP_OK` and JSON, or with another status and a text that says why not.
///
/// # Safety
///
/// As for `gcs_cap_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_reply(
    id: u64,
    status: Status,
    bytes: *const u8,
    length: usize,
) -> Status {
    status_of(|| {
        // SAFETY: The caller has promised it.
        let bytes = if length == 0 { Ok(&[][..]) } else { unsafe { borrowed(bytes, length) } };

        // Whoever waits is told of a reply that cannot be read, and does not wait for another.
        match bytes {
            Ok(bytes) => questions::reply(id, status == GCS_CAP_OK, bytes),
            Err(failure) => {
                questions::reply(id, false, failure.error.message().as_bytes()).and(Err(failure))
            }
        }
    })
}

/// Frees what a function gave, and empties `bytes`. It may be null or empty.
///
/// # Safety
///
/// `bytes` is null, is zeroes, or is as this library left it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_bytes_free(bytes: *mut Bytes) {
    // SAFETY: The caller has promised it.
    let Some(bytes) = (unsafe { bytes.as_mut() }).filter(|bytes| !bytes.data.is_null()) else {
        return;
    };

    // SAFETY: `give` made these two of a box, and they are emptied so that it is freed only once.
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(bytes.data, bytes.length)) });
    *bytes = Bytes { data: ptr::null_mut(), length: 0 };
}

/// Cancels all requests, waits until they are attested and their callbacks are over, and closes both handles.
///
/// It takes null, and can be repeated. Inside a callback it does not wait, and `closed` tells of the end.
#[unsafe(no_mangle)]
pub extern "C" fn gcs_cap_shutdown(admin: *mut AdminHandle) {
    status_of(|| {
        registry::shut_down(admin.addr());
        Ok(())
    });
}

/// # Safety
///
/// As for `gcs_cap_call`.
unsafe fn wait_for(
    handle: usize,
    right: Right,
    request: *const u8,
    length: usize,
    reply: *mut Bytes,
) -> Status {
    // SAFETY: The caller has promised it.
    let answered = contained(|| {
        registry::find(handle, right)?.wait_for(right, unsafe { borrowed(request, length) }?)
    });
    // SAFETY: As above.
    unsafe { give(answered, reply) }
}

/// # Safety
///
/// As for `gcs_cap_call_async`.
unsafe fn begin(
    handle: usize,
    right: Right,
    (request, length): (*const u8, usize),
    done: Option<Listener>,
    ticket: *mut u64,
) -> Status {
    status_of(|| {
        // SAFETY: The caller has promised it.
        let (request, ticket) = unsafe { (borrowed(request, length)?, ticket.as_mut()) };
        registry::find(handle, right)?.begin(
            right,
            request.to_vec(),
            done.ok_or_else(no_callback)?,
            ticket,
        )
    })
}

/// # Safety
///
/// `data` is null, or has `length` bytes that do not change while the result is used.
unsafe fn borrowed<'a>(data: *const u8, length: usize) -> Result<&'a [u8], Failure> {
    if data.is_null() || length == 0 {
        return Err(Failure::invalid("the JSON is null or empty"));
    }
    if length > MAX_MESSAGE_BYTES {
        return Err(Failure::invalid(format!("a message has at most {MAX_MESSAGE_BYTES} bytes")));
    }
    // SAFETY: The caller has promised it, and the length is within `isize`.
    Ok(unsafe { std::slice::from_raw_parts(data, length) })
}

/// # Safety
///
/// As for `gcs_cap_open`'s `host`.
unsafe fn parts_of(host: *const Callbacks) -> Result<HostParts, Failure> {
    if host.is_null() {
        return Ok(HostParts::default());
    }

    // SAFETY: The struct of every release begins with its size.
    if unsafe { host.cast::<usize>().read() } != size_of::<Callbacks>() {
        return Err(Failure::invalid("host->size is not sizeof(gcs_cap_host)"));
    }
    // SAFETY: It has this release's size, and the caller has promised that its callbacks work.
    Ok(unsafe { HostParts::new(&*host) })
}

/// # Safety
///
/// `reply` is null, or may be written.
unsafe fn give(answered: Answered, reply: *mut Bytes) -> Status {
    let (status, json) = status_and_json(answered);
    if !reply.is_null() {
        let json = Box::into_raw(json.into_boxed_slice());
        // SAFETY: The caller has promised it. What was there is not read, since it may be unset.
        unsafe { reply.write(Bytes { data: json.cast(), length: json.len() }) };
    }
    status
}

fn contained<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::panicked()))
}

fn status_of(work: impl FnOnce() -> Result<(), Failure>) -> Status {
    contained(work).map_or_else(|failure| failure.status, |()| GCS_CAP_OK)
}

fn no_callback() -> Failure {
    Failure::invalid("the callback is null")
}
