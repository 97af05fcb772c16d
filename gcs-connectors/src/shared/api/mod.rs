//! What the connectors for described APIs share: settings, descriptions, requests and responses.

mod contracts;
mod detect;
pub(crate) mod encoding;
#[cfg(any(feature = "graphql", feature = "openapi"))]
pub(crate) mod ordered_json;
mod requests;
pub(crate) mod response;
mod settings;
pub(crate) mod source;

pub(crate) use contracts::{select, use_endpoint};
pub use detect::kinds_of;
pub(crate) use requests::{base_of, invalid_arguments, planned_request, probe, with_credentials};
pub(crate) use settings::api_settings;
pub(crate) use source::{FOLDER, Location, Reader};
