//! The C interface of the GCS Capability System. `docs/c.md` has its methods and their JSON.
//!
//! Only `border` and `foreign` handle the host's pointers. Between them, an `Instance` runs `methods`,
//! and `parts` puts the library's questions to the host's callbacks.

#[expect(unsafe_code, reason = "this is the border with C")]
mod border;
#[expect(unsafe_code, reason = "it calls the host's C")]
mod foreign;
mod instance;
mod message;
mod methods;
mod opening;
mod parts;
mod registry;

pub use border::dart::{DartPort, gcs_cap_dart_forward};
pub use border::functions::*;
pub use foreign::types::*;
