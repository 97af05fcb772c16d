//! Telling people of what needs them: by webhook, in a chat, and on the desktop.

mod channel;
mod delivery;
mod message;

pub(crate) use channel::check;
pub(crate) use delivery::Courier;
