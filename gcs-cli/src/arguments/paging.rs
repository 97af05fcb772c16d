//! The options with which a list is taken in parts.

use clap::Args;
use clap::builder::RangedU64ValueParser;

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Paging {
    /// Show at most so many
    #[arg(long, short = 'n', value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    pub(crate) limit: Option<usize>,
    /// Leave out the first so many
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) skip: usize,
}
