//! Talking to a person.

pub(crate) mod contract;
pub(crate) mod diff;
pub(crate) mod groups;
pub(crate) mod plan;
mod prompt;
pub(crate) mod question;
pub(crate) mod text;
mod ui;

pub(crate) use prompt::{Prompt, confirm};
pub(crate) use ui::Ui;
