//! Finding the stored entries that a name selects.

use gcs_contract::{CapabilityId, ConnectorId, Result, RouteId};

use super::stored::Catalog;
use crate::store::{Record, keys, records};

/// Model APIs take no longer name.
const MAX_TOOL_NAME_BYTES: usize = 64;

/// What a name stands for, whether or not that may run.
pub(crate) struct Meaning {
    pub(crate) capability: CapabilityId,
    pub(crate) connector: Option<ConnectorId>,
}

/// The stored entries that a name outside any group selects.
#[derive(Default)]
pub(super) struct Named {
    pub(super) entries: Vec<Record>,
    /// The connector that the name was given out to, if it is one that models are offered.
    pub(super) owner: Option<ConnectorId>,
}

impl Catalog {
    pub(super) async fn entries_named(&self, name: &str) -> Result<Named> {
        let store = self.store();
        let tenant = &self.tenant;

        // An id has a dot, and a name that was offered to a model has none.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let is_tool_name = name.len() <= MAX_TOOL_NAME_BYTES + 1 && name.bytes().all(is_plain);
        let meaning = if is_tool_name {
            let mut owner = store.get(&keys::tool_name(tenant, name)).await?;
            // Gemini is offered a name that begins with a digit with `_` in front.
            if owner.is_none()
                && let Some(own_name) = name.strip_prefix('_')
                && !own_name.starts_with(char::is_alphabetic)
            {
                owner = store.get(&keys::tool_name(tenant, own_name)).await?;
            }
            owner.and_then(|record| Meaning::parse(str::from_utf8(&record.value).ok()?))
        } else {
            Meaning::parse(name)
        };

        match meaning {
            None => Ok(Named::default()),
            Some(Meaning { capability, connector: Some(connector) }) if !is_tool_name => {
                let entry =
                    store.get(&keys::entry(tenant, &RouteId::new(capability, connector))).await?;
                Ok(Named { entries: Vec::from_iter(entry), owner: None })
            }
            Some(Meaning { capability, connector: owner }) => {
                let entries =
                    records::scan_all(store, keys::entries_of_capability(tenant, &capability))
                        .await?;
                Ok(Named { entries, owner })
            }
        }
    }
}

impl Meaning {
    /// Reads a route, or a capability's id alone.
    pub(super) fn parse(name: &str) -> Option<Self> {
        match name.parse() {
            Ok(route) => Some(Self::of(&route)),
            Err(_) => Some(Self { capability: name.parse().ok()?, connector: None }),
        }
    }

    pub(super) fn of(route: &RouteId) -> Self {
        Self { capability: route.capability().clone(), connector: Some(route.connector().clone()) }
    }
}
