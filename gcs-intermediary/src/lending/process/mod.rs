//! Child processes: started for a connector, and never outliving it.

mod child;
mod group;
mod launch;

pub use child::{Child, ChildControl};
