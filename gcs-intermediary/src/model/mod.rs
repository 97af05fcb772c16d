//! What a model sees: tools that every model API accepts.

mod argument_names;
mod embedder;
mod gemini;
mod index;
mod mandate_tool;
mod parts;
mod portable;
pub(crate) mod sample;
mod tool;
mod vector_file;
mod vectors;

pub(crate) use argument_names::ArgumentNames;
pub use embedder::Embedder;
pub(crate) use index::{Index, best_first};
pub(crate) use mandate_tool::{DEFAULT_MINUTES, REQUEST_MANDATE};
pub use sample::sample_arguments;
pub use tool::{FILTER_ARGUMENT, Tool};
pub(crate) use vectors::{Meanings, Vectors};
