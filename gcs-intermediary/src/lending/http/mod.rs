//! Guarded HTTP: declared destinations, exact audiences, and bounded responses.

#[cfg(not(feature = "http"))]
mod no_transport;
mod response;
#[cfg(feature = "http")]
mod transport;
mod wire;

#[cfg(not(feature = "http"))]
pub(super) use no_transport::Transport;
pub use response::HttpResponse;
#[cfg(feature = "http")]
pub(super) use transport::Transport;
pub(super) use wire::{check_request, placement_of};
