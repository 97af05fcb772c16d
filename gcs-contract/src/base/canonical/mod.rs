//! Canonical JSON: RFC 8785, except that 64-bit integers keep all their digits.
//!
//! The RFC reads every number as a double, which would give two different 64-bit ids one hash.
//! For integers up to 2^53, and for all other values, the output is the RFC's.
//!
//! The bytes do not depend on `serde_json`'s `preserve_order` or `arbitrary_precision` features.
//!
//! ```
//! use serde_json::json;
//!
//! let text = gcs_contract::canonical::to_string(&json!({ "z": 4.50, "id": 9007199254740993_u64 }))?;
//! assert_eq!(text, r#"{"id":9007199254740993,"z":4.5}"#);
//! # Ok::<(), gcs_contract::Error>(())
//! ```

mod formatter;
mod recognize;

use serde::Serialize;

use crate::base::error::{Error, Result};
pub(crate) use formatter::to_vec_without;
pub(crate) use recognize::is_canonical;

/// The canonical bytes of `value`.
///
/// # Errors
///
/// Fails if `value` has no JSON form, or if an object in it repeats a key.
pub fn to_vec<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    to_vec_without(value, &[])
}

/// The canonical text of `value`.
///
/// # Errors
///
/// Fails if `value` has no JSON form, or if an object in it repeats a key.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    String::from_utf8(to_vec(value)?).map_err(|error| Error::invalid(error.to_string()))
}
