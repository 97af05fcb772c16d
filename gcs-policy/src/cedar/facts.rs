//! What rules can see of a call.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use cedar_policy::{
    Context, Entities, Entity, EntityId, EntityTypeName, EntityUid, Request,
    RestrictedExpression as Expression,
};
use gcs_contract::{Error, Flow, Result, ReviewState};
use serde_json::{Value, json};

use crate::engine::PolicyRequest;
use crate::flow_rule::destinations_of;

pub(super) const ENTITY_TYPES: [&str; 7] =
    ["Action", "Capability", "Connector", "Provider", "Role", "Tenant", "User"];

/// The attributes of each path that has a fixed set of them.
pub(super) const ATTRIBUTES: [(&str, &str); 5] = [
    ("principal", "model name roles tenant workspace"),
    (
        "resource",
        "class connector cost data_classes deprecated id kind network permissions provider sandboxed scope side_effects tags trust",
    ),
    ("context", "arguments decimals destinations flow session"),
    ("context.flow", "destination source"),
    ("context.session", "data_classes flagged private sources"),
];

/// Nothing is built until a rule needs it.
pub(super) struct Facts<'a> {
    pub(super) request: &'a PolicyRequest<'a>,
    /// An attribute whose name is not among these is left out.
    words: &'a BTreeSet<String>,
    built: OnceCell<Result<Built>>,
}

struct Built {
    principal: EntityUid,
    resource: EntityUid,
    entities: Entities,
    context: Vec<(String, Expression)>,
}

impl<'a> Facts<'a> {
    pub(super) fn new(request: &'a PolicyRequest<'a>, words: &'a BTreeSet<String>) -> Self {
        Self { request, words, built: OnceCell::new() }
    }

    pub(super) fn question(
        &self,
        action: &str,
        flow: Option<&Flow>,
    ) -> Result<(Request, &Entities)> {
        let built = self.built.get_or_init(|| self.build()).as_ref().map_err(Clone::clone)?;
        let flow =
            flow.and_then(|flow| Some(("flow".to_owned(), expression(&json!(flow), false)?)));
        let context =
            Context::from_pairs(built.context.iter().cloned().chain(flow)).map_err(unusable)?;
        let request = Request::new(
            built.principal.clone(),
            uid("Action", action)?,
            built.resource.clone(),
            context,
            None,
        );
        Ok((request.map_err(unusable)?, &built.entities))
    }

    fn attributes(&self, all: &[(&str, &dyn Fn() -> Value)]) -> HashMap<String, Expression> {
        let named = all.iter().filter(|(name, _)| self.words.contains(*name));
        named
            .filter_map(|(name, value)| Some(((*name).into(), expression(&value(), false)?)))
            .collect()
    }

    fn build(&self) -> Result<Built> {
        let PolicyRequest { caller, contract, labels, .. } = self.request;
        let (provider, execution) = (&contract.provider, &contract.execution);
        let (principal, resource) =
            (uid("User", &caller.user)?, uid("Capability", contract.capability_id.as_str())?);
        let user = self.attributes(&[
            ("model", &|| json!(caller.model_location)),
            ("name", &|| json!(caller.user)),
            ("roles", &|| json!(caller.roles)),
            ("tenant", &|| json!(caller.tenant)),
            ("workspace", &|| json!(caller.workspace.as_deref().unwrap_or_default())),
        ]);
        let capability = self.attributes(&[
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
        let session = || {
            json!({
                "data_classes": labels.held.iter().flat_map(|it| &it.data_classes).collect::<BTreeSet<_>>(),
                "flagged": labels.flagged,
                "private": !labels.held.is_empty(),
                "sources": labels.held.iter().map(|it| &it.source).collect::<BTreeSet<_>>(),
            })
        };
        let destinations = || json!(destinations_of(contract));
        let mut context = Vec::from_iter(
            self.attributes(&[("destinations", &destinations), ("session", &session)]),
        );
        for (name, as_decimals) in [("arguments", false), ("decimals", true)] {
            if self.words.contains(name) {
                let value = expression(self.request.arguments, as_decimals);
                context.extend(value.map(|it| (name.into(), it)));
            }
        }
        let groups = caller
            .roles
            .iter()
            .map(|role| uid("Role", role))
            .chain([uid("Tenant", caller.tenant.as_str())]);
        let owners = [
            uid("Connector", provider.connector_id.as_str())?,
            uid("Provider", provider.provider_id.as_str())?,
        ];
        let entities = [
            Entity::new(principal.clone(), user, groups.collect::<Result<_>>()?)
                .map_err(unusable)?,
            Entity::new(resource.clone(), capability, owners.into()).map_err(unusable)?,
        ];
        Ok(Built {
            principal,
            resource,
            entities: Entities::from_entities(entities, None).map_err(unusable)?,
            context,
        })
    }
}

fn uid(kind: &str, id: &str) -> Result<EntityUid> {
    // Parsing a name costs more than evaluating most rules.
    static PARSED: LazyLock<[Option<EntityTypeName>; ENTITY_TYPES.len()]> =
        LazyLock::new(|| ENTITY_TYPES.map(|name| name.parse().ok()));
    let parsed = ENTITY_TYPES.iter().position(|it| *it == kind).and_then(|at| PARSED[at].clone());
    Ok(EntityUid::from_type_name_and_id(parsed.ok_or_else(|| unusable(kind))?, EntityId::new(id)))
}

fn members(object: &Value, as_decimals: bool) -> Vec<(String, Expression)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name.clone(), expression(value, as_decimals)?)))
        .collect()
}

/// Built by hand, because Cedar's JSON form would let an argument pose as an entity. Cedar has no
/// null, and a number that it cannot hold exactly becomes text, so that comparing it is an error.
fn expression(value: &Value, as_decimals: bool) -> Option<Expression> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => Expression::new_bool(*flag),
        Value::String(text) => Expression::new_string(text.clone()),
        Value::Array(items) => {
            Expression::new_set(items.iter().filter_map(|it| expression(it, as_decimals)))
        }
        Value::Object(_) => Expression::new_record(members(value, as_decimals)).ok()?,
        Value::Number(number) => {
            let text = number.to_string();
            let is_decimal = text.split_once('.').is_some_and(|(whole, part)| {
                whole.len() <= 14 && part.len() <= 4 && !part.contains('e')
            });
            match number.as_i64() {
                Some(whole) if !as_decimals => Expression::new_long(whole),
                Some(_) if text.len() <= 14 => Expression::new_decimal(text + ".0"),
                None if is_decimal => Expression::new_decimal(text),
                _ => Expression::new_string(text),
            }
        }
    })
}

fn unusable(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the call cannot be put to Cedar: {error}"))
}
