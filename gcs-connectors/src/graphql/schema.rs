//! A schema, the same whether it came as SDL or from introspection, and in whatever order.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{Error, Result};
use serde_json::Value;

pub(super) const NO_SUBSCRIPTIONS: &str = "it is a subscription, which never ends";

/// Stands for a type within more lists than the server let us ask about. GraphQL keeps such names for itself.
pub(super) const UNKNOWN_TYPE: &str = "__Unknown";

#[derive(Default)]
pub(super) struct Schema {
    /// The names of the root types, by `query`, `mutation` and `subscription`.
    pub(super) roots: BTreeMap<String, String>,
    pub(super) types: BTreeMap<String, Definition>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Scalar,
    Enum,
    Input,
    Object,
    Interface,
    Union,
}

#[derive(Default)]
pub(super) struct Definition {
    pub(super) kind: Kind,
    pub(super) description: String,
    pub(super) fields: BTreeMap<String, Field>,
    /// An enum's values, or the objects that a union or an interface can be.
    pub(super) members: BTreeSet<String>,
}

/// A field, an argument or a variable.
#[derive(Default)]
pub(super) struct Field {
    /// As GraphQL writes it: `[Item!]!`.
    pub(super) written_type: String,
    pub(super) description: String,
    pub(super) arguments: BTreeMap<String, Field>,
    pub(super) default: Option<Value>,
    pub(super) is_deprecated: bool,
}

impl Field {
    pub(super) fn type_name(&self) -> &str {
        self.written_type.trim_matches(['[', ']', '!'])
    }

    pub(super) fn is_required(&self) -> bool {
        self.written_type.ends_with('!') && self.default.is_none()
    }
}

impl Schema {
    /// Names go into requests as they are, so they must be names.
    pub(super) fn checked(self) -> Result<Self> {
        if !self.roots.values().any(|root| self.types.contains_key(root)) {
            return Err(Error::invalid(
                "the GraphQL schema has no query or mutation type; perhaps it is cut short",
            ));
        }
        let fields = self.types.values().flat_map(|it| &it.fields);
        let fields = fields.flat_map(|field| field.1.arguments.iter().chain([field]));
        let members = self
            .types
            .values()
            .flat_map(|it| &it.members)
            .chain(self.types.keys())
            .map(String::as_str);
        let names = fields.flat_map(|(name, field)| [name, field.type_name()]).chain(members);
        let is_odd = |name: &&str| {
            name.is_empty() || !name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        };
        if let Some(name) = { names }.find(is_odd) {
            return Err(Error::invalid(format!(
                "the GraphQL schema has {name:?} where a name belongs"
            )));
        }
        Ok(self)
    }

    /// The type `name`, if a selection can be made from it.
    pub(super) fn composite(&self, name: &str) -> Option<&Definition> {
        self.types
            .get(name)
            .filter(|it| matches!(it.kind, Kind::Object | Kind::Interface | Kind::Union))
    }
}
