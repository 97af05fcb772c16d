//! Reading less than all of a result: in parts, by a filter, or only its shape.

#[cfg(all(feature = "filters", unix))]
mod filter;
mod parts;
mod shape;
mod structure;

#[cfg(all(feature = "filters", unix))]
pub(crate) use filter::apply as apply_filter;
pub(crate) use parts::Divided;
pub use parts::Rest;
pub(crate) use shape::shape_of;
pub use structure::{data_of, distinct_structure};

#[cfg(not(all(feature = "filters", unix)))]
pub(crate) fn apply_filter(
    _: &str,
    _: &str,
    _: &crate::base::Limits,
    _: impl Fn() -> bool,
) -> gcs_contract::Result<String> {
    let message = "filters need the feature `filters`, and a system that can fork";
    Err(gcs_contract::Error::new(gcs_contract::ErrorKind::Unsupported, message))
}
