//! Child processes: started for a connector, and never outliving it.

mod child;
#[cfg(target_os = "linux")]
mod disk;
mod error_output;
mod group;
mod launch;
mod output_log;
mod parser;
mod run;
mod secrets;
mod tree;
#[cfg(target_os = "linux")]
mod watchdog;

pub use child::{Child, ChildControl};
pub(crate) use launch::package_versions;
pub use run::CommandOutput;
