//! A number of places that several holders share, so that none can take them all from the others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// Counts the places that each holder has taken.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Quota(Arc<Mutex<Taken>>);

#[derive(Debug, Default)]
struct Taken {
    in_all: usize,
    by_holder: HashMap<Arc<str>, usize>,
}

/// Which bound there was no room within.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Full {
    /// That of each holder.
    ForHolder,
    /// That of all together.
    ForAll,
}

/// One place, until it is dropped.
#[doc(hidden)]
#[derive(Debug)]
pub struct Place {
    quota: Quota,
    holder: Arc<str>,
}

impl Quota {
    /// Takes one of `most` places for `holder`, who may have `most_each`.
    pub fn take(&self, holder: &Arc<str>, most: usize, most_each: usize) -> Result<Place, Full> {
        let mut taken = self.0.lock();
        let held = taken.by_holder.get(holder).copied().unwrap_or(0);
        if held >= most_each {
            return Err(Full::ForHolder);
        }
        if !is_fair(held, 1, taken.in_all, most) {
            return Err(Full::ForAll);
        }

        taken.in_all += 1;
        taken.by_holder.insert(Arc::clone(holder), held + 1);
        Ok(Place { quota: self.clone(), holder: Arc::clone(holder) })
    }

    /// Whether no place is taken.
    pub fn is_idle(&self) -> bool {
        self.0.lock().in_all == 0
    }
}

/// Whether somebody who has `held` of the `taken` part of `most` may have `wanted` more.
///
/// Once there are others, nobody gets more than is left. So there is room for a newcomer.
pub(crate) fn is_fair(held: usize, wanted: usize, taken: usize, most: usize) -> bool {
    let left = most.saturating_sub(taken);
    wanted <= left && (held == taken || held < left)
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.quota.0.lock();
        taken.in_all -= 1;
        match taken.by_holder.get_mut(&self.holder) {
            Some(held @ 2..) => *held -= 1,
            _ => drop(taken.by_holder.remove(&self.holder)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greedy_holders_leave_room_for_a_newcomer() {
        let quota = Quota::default();
        let greedy = |name: &str| {
            let holder = Arc::from(name);
            Vec::from_iter(std::iter::from_fn(|| quota.take(&holder, 256, 128).ok()))
        };

        let held = ["a", "b", "c", "d"].map(greedy);
        assert_eq!(held.each_ref().map(Vec::len), [128, 64, 32, 16]);
        assert!(quota.take(&"newcomer".into(), 256, 128).is_ok());

        drop(held);
        assert!(quota.is_idle());
    }
}
