//! What rules can see of a call.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityTypeName, EntityUid, Request,
    RestrictedExpression as Expression,
};
use gcs_contract::{CapabilityContract, Error, Flow, Result, ReviewState, SessionLabels};
use serde_json::{Value, json};

use super::action::Action;
use super::values::{Integers, to_cedar};
use crate::engine::PolicyRequest;
use crate::flow_rule::destinations_of;

/// The types of entity that a rule may name.
pub(super) const ENTITY_TYPES: [&str; 7] =
    ["Action", "Capability", "Connector", "Provider", "Role", "Tenant", "User"];

/// The attributes of each path that has a fixed set of them. A rule that reads another is refused.
pub(super) const ATTRIBUTES: [(&str, &[&str]); 5] = [
    ("principal", &["model", "name", "roles", "tenant", "workspace"]),
    (
        "resource",
        &[
            "class",
            "connector",
            "cost",
            "data_classes",
            "deprecated",
            "id",
            "kind",
            "network",
            "permissions",
            "provider",
            "sandboxed",
            "scope",
            "side_effects",
            "tags",
            "trust",
        ],
    ),
    ("context", &["arguments", "decimals", "destinations", "flow", "session"]),
    ("context.flow", &["destination", "source"]),
    ("context.session", &["data_classes", "flagged", "private", "sources"]),
];

/// One call in Cedar's terms. Nothing is built until a rule needs it.
pub(super) struct Facts<'a> {
    pub(super) request: &'a PolicyRequest<'a>,
    /// Every string in the rules. An attribute whose name is not among them is left out.
    mentioned: &'a BTreeSet<String>,
    built: OnceCell<Result<BuiltFacts>>,
}

/// What all the questions about one call share.
struct BuiltFacts {
    principal: EntityUid,
    resource: EntityUid,
    entities: Entities,
    context: HashMap<String, Expression>,
}

/// An attribute's name, and how to compute its value if a rule mentions it.
type LazyAttribute<'a> = (&'a str, &'a dyn Fn() -> Value);

impl<'a> Facts<'a> {
    pub(super) fn new(request: &'a PolicyRequest<'a>, mentioned: &'a BTreeSet<String>) -> Self {
        Self { request, mentioned, built: OnceCell::new() }
    }

    /// Cedar's request for `action`, with `flow` as `context.flow`, and the entities that it refers
    /// to.
    pub(super) fn question(
        &self,
        action: Action,
        flow: Option<&Flow>,
    ) -> Result<(Request, &Entities)> {
        let built = self.built.get_or_init(|| self.build());
        let built = built.as_ref().map_err(Clone::clone)?;

        let mut context = built.context.clone();
        if let Some(flow) = flow
            && let Some(value) = to_cedar(&json!(flow), Integers::AsLongs)
        {
            context.insert("flow".to_owned(), value);
        }
        let context = Context::from_pairs(context).map_err(unusable)?;

        let action = uid("Action", action.name())?;
        let request =
            Request::new(built.principal.clone(), action, built.resource.clone(), context, None)
                .map_err(unusable)?;
        Ok((request, &built.entities))
    }

    fn build(&self) -> Result<BuiltFacts> {
        let principal = uid("User", &self.request.caller.user)?;
        let resource = uid("Capability", self.request.contract.capability_id.as_str())?;

        let entities = [self.user(principal.clone())?, self.capability(resource.clone())?];
        let entities = Entities::from_entities(entities, None).map_err(unusable)?;

        Ok(BuiltFacts { principal, resource, entities, context: self.context() })
    }

    /// The principal: the caller, who is `in` each of their roles and their tenant.
    fn user(&self, id: EntityUid) -> Result<Entity> {
        let caller = self.request.caller;
        let attributes = self.attributes(&[
            ("model", &|| json!(caller.model_location)),
            ("name", &|| json!(caller.user)),
            ("roles", &|| json!(caller.roles)),
            ("tenant", &|| json!(caller.tenant)),
            ("workspace", &|| json!(caller.workspace.as_deref().unwrap_or_default())),
        ]);

        let mut parents = HashSet::from([uid("Tenant", caller.tenant.as_str())?]);
        for role in &caller.roles {
            parents.insert(uid("Role", role)?);
        }
        Entity::new(id, attributes, parents).map_err(unusable)
    }

    /// The resource: the capability, which is `in` its connector and its provider.
    fn capability(&self, id: EntityUid) -> Result<Entity> {
        let contract = self.request.contract;
        let CapabilityContract { provider, execution, .. } = contract;
        let attributes = self.attributes(&[
            ("class", &|| json!(contract.operation.class)),
            ("connector", &|| json!(provider.connector_id)),
            ("cost", &|| json!(contract.cost.as_ref().map_or(0, |cost| cost.micros))),
            ("data_classes", &|| {
                json!(&contract.data_classes_read | &contract.data_classes_written)
            }),
            ("deprecated", &|| json!(self.request.review_state == ReviewState::Deprecated)),
            ("id", &|| json!(contract.capability_id)),
            ("kind", &|| json!(provider.connector_type)),
            ("network", &|| json!(execution.network)),
            ("permissions", &|| json!(contract.permissions)),
            ("provider", &|| json!(provider.provider_id)),
            ("sandboxed", &|| json!(execution.requires_sandbox)),
            ("scope", &|| json!(self.request.privacy_scope())),
            ("side_effects", &|| json!(contract.operation.side_effect_class)),
            ("tags", &|| json!(contract.policy_tags)),
            ("trust", &|| json!(self.request.trust_class)),
        ]);

        let parents = HashSet::from([
            uid("Connector", provider.connector_id.as_str())?,
            uid("Provider", provider.provider_id.as_str())?,
        ]);
        Entity::new(id, attributes, parents).map_err(unusable)
    }

    /// The context of every question: where the call can go, what its session has read, and its
    /// arguments.
    fn context(&self) -> HashMap<String, Expression> {
        let PolicyRequest { contract, labels, arguments, .. } = self.request;
        let mut context = self.attributes(&[
            ("destinations", &|| json!(destinations_of(contract))),
            ("session", &|| describe_session(labels)),
        ]);

        for (name, integers) in
            [("arguments", Integers::AsLongs), ("decimals", Integers::AsDecimals)]
        {
            if self.mentioned.contains(name)
                && let Some(value) = to_cedar(arguments, integers)
            {
                context.insert(name.to_owned(), value);
            }
        }
        context
    }

    /// Computes those of `candidates` that some rule mentions.
    fn attributes(&self, candidates: &[LazyAttribute<'_>]) -> HashMap<String, Expression> {
        let mut attributes = HashMap::new();
        for &(name, compute) in candidates {
            if self.mentioned.contains(name)
                && let Some(value) = to_cedar(&compute(), Integers::AsLongs)
            {
                attributes.insert(name.to_owned(), value);
            }
        }
        attributes
    }
}

/// The value of `context.session`.
fn describe_session(labels: &SessionLabels) -> Value {
    let data_classes: BTreeSet<_> =
        labels.held.iter().flat_map(|label| &label.data_classes).collect();
    let sources: BTreeSet<_> = labels.held.iter().map(|label| &label.source).collect();

    json!({
        "data_classes": data_classes,
        "flagged": labels.flagged,
        "private": !labels.held.is_empty(),
        "sources": sources,
    })
}

/// The entity `kind::"id"`, where `kind` is one of [`ENTITY_TYPES`].
fn uid(kind: &str, id: &str) -> Result<EntityUid> {
    // Parsing a name costs more than evaluating most rules.
    static PARSED: LazyLock<[Option<EntityTypeName>; ENTITY_TYPES.len()]> =
        LazyLock::new(|| ENTITY_TYPES.map(|name| name.parse().ok()));

    let index = ENTITY_TYPES.iter().position(|known| *known == kind);
    let type_name = index.and_then(|index| PARSED[index].clone()).ok_or_else(|| unusable(kind))?;
    Ok(EntityUid::from_type_name_and_id(type_name, EntityId::new(id)))
}

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the call cannot be put to Cedar: {error}"))
}
