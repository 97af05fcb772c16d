//! Child processes: started for a connector, and never outliving it.

mod child;
#[cfg(unix)]
mod fork;
mod group;
mod launch;
mod parser;
mod run;
#[cfg(target_os = "linux")]
mod watchdog;

pub use child::{Child, ChildControl};
pub use run::CommandOutput;
