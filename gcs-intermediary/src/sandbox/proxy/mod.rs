//! The one way out of a sandbox: a proxy that reaches only the hosts that a person named.
//!
//! A program need not know of it. The sandbox hands it every connection that the program opens, and
//! says where that was meant to go. Programs that follow `HTTPS_PROXY` can ask it directly as well.

#[cfg(feature = "http")]
mod authority;
#[cfg(feature = "http")]
mod exchange;
#[cfg(feature = "http")]
mod forward;
#[cfg(feature = "http")]
mod listener;
#[cfg(feature = "http")]
mod names;
#[cfg(not(feature = "http"))]
mod no_listener;
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the proxy itself reads it"))]
mod rules;
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the proxy itself reads it"))]
mod secrets;
#[cfg(feature = "http")]
mod tunnel;

use std::net::Ipv4Addr;

#[cfg(feature = "http")]
pub(crate) use listener::{Proxy, Purpose};
#[cfg(not(feature = "http"))]
pub(crate) use no_listener::{Proxy, Purpose};
pub(crate) use rules::{Login, Rules};
pub(crate) use secrets::BoundSecret;

/// Where a program finds the proxy and its name server. Nothing listens there: the sandbox turns
/// such connections to the real listener.
pub(crate) const ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 254);
pub(crate) const PORT: u16 = 3128;
