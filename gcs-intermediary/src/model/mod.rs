//! What a model sees: tools that every model API accepts.

mod argument_names;
mod index;
mod mandate_tool;
mod parts;
mod portable;
pub(crate) mod sample;
mod tool;

pub(crate) use argument_names::ArgumentNames;
pub(crate) use index::Index;
pub(crate) use mandate_tool::{DEFAULT_MINUTES, REQUEST_MANDATE};
pub use sample::sample_arguments;
pub use tool::Tool;
