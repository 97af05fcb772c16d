//! The GNUS network and GAML, over what the host already links.

mod gaml;
mod node;

pub use gaml::Gaml;
pub use node::GnusNode;
