//! How far a module's memory and tables may grow.

use wasmi::ResourceLimiter;
use wasmi::errors::LimiterError;

const MAX_TABLES: usize = 8;
const MAX_TABLE_ELEMENTS: usize = 1_000_000;

/// Stops a module at its bound, so that the error can name the setting.
///
/// wasmi's own limiter would also stop one whose growth only has to wait for the next slice of fuel.
pub(super) struct Bounds {
    pub(super) max_memory_bytes: usize,
}

impl ResourceLimiter for Bounds {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        own_most: Option<usize>,
    ) -> Result<bool, LimiterError> {
        may_grow(desired, own_most, self.max_memory_bytes)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        own_most: Option<usize>,
    ) -> Result<bool, LimiterError> {
        may_grow(desired, own_most, MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        1
    }
}

/// A module that passes the maximum which it declared itself is told so, and goes on.
fn may_grow(desired: usize, own_most: Option<usize>, bound: usize) -> Result<bool, LimiterError> {
    if own_most.is_some_and(|most| desired > most) {
        return Ok(false);
    }
    if desired > bound { Err(LimiterError::ResourceLimiterDeniedAllocation) } else { Ok(true) }
}
