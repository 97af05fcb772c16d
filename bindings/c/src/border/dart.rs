//! A callback that posts to a Dart native port, since Dart's own code cannot be called from our threads.

use std::ffi::c_void;

use crate::foreign::types::Status;

/// `Dart_CObject_kTypedData` and `Dart_TypedData_kUint8`.
const TYPED_DATA: i32 = 7;
const BYTES: i32 = 2;

/// The context of `gcs_cap_dart_forward`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DartPort {
    /// Dart's `NativeApi.postCObject`.
    pub post: Option<unsafe extern "C" fn(port: i64, message: *mut c_void) -> u8>,
    /// A `SendPort`'s `nativePort`.
    pub port: i64,
}

/// A `Dart_CObject` that holds typed data.
#[repr(C)]
struct DartObject {
    kind: i32,
    value: DartValue,
}

#[repr(C)]
union DartValue {
    typed_data: TypedData,
    /// These two give the union its size and its alignment.
    _largest: [usize; 5],
    _integer: i64,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct TypedData {
    kind: i32,
    length: usize,
    values: *const u8,
}

/// A `gcs_cap_callback` whose context is a `gcs_cap_dart_port`. That port gets a `Uint8List` of `id` in
/// eight bytes, `status` in four, both little-endian, and `json`.
///
/// # Safety
///
/// `context` is null or points to a `gcs_cap_dart_port`, and `json` is null or has `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gcs_cap_dart_forward(
    context: *mut c_void,
    id: u64,
    status: Status,
    json: *const u8,
    length: usize,
) {
    // SAFETY: The caller has promised it.
    let Some(&DartPort { post: Some(post), port }) =
        (unsafe { context.cast::<DartPort>().as_ref() })
    else {
        return;
    };
    // SAFETY: The caller has promised it.
    let json =
        if json.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(json, length) } };

    let message = [&id.to_le_bytes()[..], &status.to_le_bytes(), json].concat();
    let typed_data = TypedData { kind: BYTES, length: message.len(), values: message.as_ptr() };
    let mut object = DartObject { kind: TYPED_DATA, value: DartValue { typed_data } };

    // SAFETY: The object is laid out as `dart_native_api.h` says, and Dart copies it before it returns.
    // Any thread may post, and a closed port only drops the message.
    unsafe { post(port, (&raw mut object).cast()) };
}
