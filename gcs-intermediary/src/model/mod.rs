//! What a model sees: tools that every model API accepts.

mod argument_names;
mod index;
mod parts;
mod portable;
pub(crate) mod sample;
mod tool;

pub(crate) use argument_names::ArgumentNames;
pub(crate) use index::Index;
pub use sample::sample_arguments;
pub use tool::Tool;
