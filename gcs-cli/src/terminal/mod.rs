//! Talking to a person.

pub(crate) mod contract;
pub(crate) mod plan;
mod prompt;
pub(crate) mod text;
mod ui;

pub(crate) use prompt::Prompt;
pub(crate) use ui::Ui;
