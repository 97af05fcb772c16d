//! Dividing what a server has among tenants, and a tenant's part among its users.

use std::collections::HashMap;
use std::sync::Arc;

use gcs_contract::{Caller, TenantId};
use gcs_intermediary::{Full, Limits, Place, Quota};
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Shares {
    of_tenants: Quota,
    of_users: Mutex<HashMap<TenantId, Quota>>,
}

/// One of the things that are shared, until it is dropped.
pub(super) struct Share {
    _places: [Place; 2],
}

/// How many there are of one thing.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// As the settings name it.
    thing: &'static str,
    for_all: usize,
    per_tenant: usize,
    per_user: usize,
}

impl Bounds {
    pub(super) fn of_calls(limits: &Limits) -> Self {
        Self {
            thing: "requests",
            for_all: usize::MAX,
            per_tenant: limits.max_requests_per_tenant,
            per_user: limits.max_requests_per_user,
        }
    }

    /// Each request keeps one of so many `connections` busy. Some stay for those who come next.
    pub(super) fn of_requests(limits: &Limits, connections: usize) -> Self {
        Self { for_all: connections - connections / 8, ..Self::of_calls(limits) }
    }

    pub(super) fn of_sessions(limits: &Limits) -> Self {
        Self {
            thing: "sessions",
            for_all: usize::MAX,
            per_tenant: limits.max_sessions_per_tenant,
            per_user: limits.max_sessions_per_user,
        }
    }
}

impl Shares {
    /// Fails, with the reason, if `caller` may have no more.
    pub(super) fn take(&self, caller: &Caller, bounds: Bounds) -> Result<Share, String> {
        let Bounds { thing, for_all, per_tenant, per_user } = bounds;
        let too_many = |who: &str, most: usize| {
            format!("this {who} has too many {thing} open (limits.max_{thing}_per_{who} is {most})")
        };

        // However few there are, nobody can take them all.
        let tenant_part = per_tenant.min(for_all - for_all / 4);
        let user_part = per_user.min(tenant_part - tenant_part / 4);
        let is_scarce = tenant_part < per_tenant;
        let scarce = || {
            format!(
                "the server has too few connections left (limits.max_client_connections allows {for_all} requests)"
            )
        };

        let users = self.of_users.lock().entry(caller.tenant.clone()).or_default().clone();
        let of_user = users.take(&Arc::from(&*caller.user), tenant_part, user_part).map_err(
            |full| match full {
                Full::ForHolder if user_part == per_user => too_many("user", per_user),
                _ if is_scarce => scarce(),
                _ => too_many("tenant", per_tenant),
            },
        )?;
        let of_tenant = self
            .of_tenants
            .take(&Arc::from(caller.tenant.as_str()), for_all, usize::MAX)
            .map_err(|_| scarce())?;
        Ok(Share { _places: [of_user, of_tenant] })
    }
}
