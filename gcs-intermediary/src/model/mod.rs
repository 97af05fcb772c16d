//! What a model sees: tools that every model API accepts, and results that fit its context.

mod argument_names;
mod cut;
mod index;
mod portable;
mod result;
mod sample;
mod tool;

pub(crate) use argument_names::ArgumentNames;
pub(crate) use index::Index;
pub use result::ToolResult;
pub use sample::sample_arguments;
pub use tool::Tool;
