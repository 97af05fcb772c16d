//! A caller's tools as a model uses them: within a budget, with filters, long results in parts, and scripts.

mod builtins;
mod finding;
mod handle;
mod held;
mod offer;
mod presenting;
mod reply;
mod settings;

pub use handle::Toolbox;
pub use offer::Offer;
pub use reply::ToolReply;
pub use settings::{ToolMode, ToolboxSettings};
