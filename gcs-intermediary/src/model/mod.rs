//! What a model sees: tools that every model API accepts, and results that fit its context.

mod argument_names;
mod cut;
mod portable;
mod result;
mod tool;

pub(crate) use argument_names::ArgumentNames;
pub use result::ToolResult;
pub use tool::Tool;
