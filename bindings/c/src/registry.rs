//! The handles that are open.
//!
//! A handle is a number that is never used twice, and no address. So one that is stale, made up or of the
//! other kind is only not found.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use arc_swap::ArcSwap;
use serde_json::Value;

use crate::foreign::callbacks::{HostParts, is_inside_callback};
use crate::instance::Instance;
use crate::message::Failure;
use crate::methods::Right;

type OpenHandles = HashMap<usize, (Right, Arc<Instance>)>;

static OPEN: LazyLock<ArcSwap<OpenHandles>> = LazyLock::new(ArcSwap::default);
/// Far from the small numbers that a mistake would give.
static NEXT: AtomicUsize = AtomicUsize::new(0x6c5_0000);

pub(crate) struct Handles {
    pub(crate) tools: usize,
    pub(crate) admin: usize,
}

/// The new handles, and what a host should know of them.
pub(crate) fn open(settings: &[u8], parts: HostParts) -> Result<(Handles, Value), Failure> {
    let (instance, about) = Instance::open(settings, parts)?;
    let [tools, admin] = [(); 2].map(|()| NEXT.fetch_add(16, Ordering::Relaxed));

    OPEN.rcu(|open| {
        let mut open = HashMap::clone(open);
        open.insert(tools, (Right::Call, Arc::clone(&instance)));
        open.insert(admin, (Right::Administer, Arc::clone(&instance)));
        open
    });
    Ok((Handles { tools, admin }, about))
}

pub(crate) fn find(handle: usize, wanted: Right) -> Result<Arc<Instance>, Failure> {
    if handle == 0 {
        return Err(Failure::invalid("the handle is null"));
    }

    match OPEN.load().get(&handle) {
        Some((right, _)) if *right != wanted => {
            Err(Failure::invalid("the handle is of the other kind"))
        }
        Some((_, instance)) if instance.is_of_this_process() => Ok(Arc::clone(instance)),
        Some(_) => Err(Failure::closed("after a fork, the parent's handle")),
        None => Err(Failure::closed("the handle")),
    }
}

pub(crate) fn shut_down(admin: usize) {
    let Ok(instance) = find(admin, Right::Administer) else { return };
    instance.refuse_more();

    // The handles stay until the end, so that a second shutdown waits for the first.
    let finish = move || {
        instance.finish();
        OPEN.rcu(|open| {
            let mut open = HashMap::clone(open);
            open.retain(|_, (_, other)| !Arc::ptr_eq(other, &instance));
            open
        });
    };

    // It would wait for the very callback that it was called from.
    if is_inside_callback() {
        std::thread::spawn(finish);
    } else {
        finish();
    }
}
