//! The arguments of a contract or a call, each with its role.

use std::collections::{BTreeSet, VecDeque};

use gcs_contract::{Allowance, ArgumentRole, CapabilityContract};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::{Action, name_of};
use super::role::{Argument, Operation};
use super::words::Words;
use crate::argument_paths::{Described, find};

/// Below this depth, and past this many arguments, an object counts as one argument.
const MAX_DEPTH: usize = 4;
const MAX_ARGUMENTS: usize = 200;

/// What an operation does, and the role of each argument in that.
///
/// ```
/// # use gcs_contract::*;
/// use gcs_policy::{Action, Stakes};
/// use serde_json::json;
///
/// # let connector = ConnectorRecord::new("bank".parse()?, "native".parse()?);
/// let pay = CapabilityContract::new(&connector, "bank.pay".parse()?, OperationClass::Write);
/// let stakes = Stakes::of_call(&pay, &json!({ "payee": "ada", "amount": 50, "memo": "Lunch" }));
///
/// assert_eq!(stakes.action, Action::Pays);
/// assert_eq!(stakes.names(ArgumentRole::Target), ["payee"]);
/// assert_eq!(stakes.names(ArgumentRole::Amount), ["amount"]);
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stakes {
    /// What the operation does.
    pub action: Action,
    /// Its arguments, the outermost first.
    pub arguments: Vec<Stake>,
}

/// One argument with its role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stake {
    /// Its name, as an [`Allowance`] writes it.
    pub name: String,
    /// What becomes of it when an answer covers later calls.
    pub role: ArgumentRole,
    /// Whether every call has it.
    pub is_required: bool,
    /// Whether it says who gets a message or a payment.
    pub is_addressee: bool,
    /// The names of the lists that it is, or is in.
    pub lists: Vec<String>,
}

/// An argument that is not looked into any further.
struct Leaf<'a> {
    path: Vec<String>,
    schema: Described<'a>,
    value: Option<&'a Value>,
    is_required: bool,
    is_list: bool,
    /// Whether it has members all the same, among which there may be a target.
    is_opaque: bool,
}

impl Stakes {
    /// The stakes in calls of `contract`.
    pub fn of(contract: &CapabilityContract) -> Self {
        Self::of_call(contract, &Value::Null)
    }

    /// The stakes in one call. It may have arguments that the schema does not name.
    pub fn of_call(contract: &CapabilityContract, arguments: &Value) -> Self {
        let leaves = leaves(contract, arguments);
        let operation = Operation {
            action: Action::of(contract, arguments),
            name: name_of(contract),
            has_addressee: leaves.iter().any(|leaf| leaf.argument().is_addressee()),
            has_place: leaves.iter().any(|leaf| leaf.is_required && leaf.argument().is_place()),
        };

        let mut stakes = Vec::new();
        for leaf in &leaves {
            let name = Allowance::name_of(&leaf.path);
            let role = match contract.argument_roles.get(&name) {
                Some(stated) => *stated,
                None if leaf.is_opaque && !leaf.is_label() => ArgumentRole::Target,
                None => leaf.argument().role(&operation),
            };
            let is_addressee = role == ArgumentRole::Target && leaf.argument().is_addressee();
            let lists = lists_on(&leaf.path, &contract.input_schema, arguments);
            stakes.push(Stake { name, role, is_required: leaf.is_required, is_addressee, lists });
        }
        Self { action: operation.action, arguments: stakes }
    }

    /// The names of the arguments that have `role`.
    pub fn names(&self, role: ArgumentRole) -> Vec<&str> {
        let having = self.arguments.iter().filter(|stake| stake.role == role);
        having.map(|stake| stake.name.as_str()).collect()
    }
}

impl Stake {
    /// What `arguments` have for it: no value, one, or the items of the lists that it is, or is in.
    pub fn values<'a>(&self, arguments: &'a Value) -> Vec<&'a Value> {
        items(find(arguments, &Allowance::path_of(&self.name)).values)
    }
}

/// The values of those arguments of a call that are paths.
pub(crate) fn local_paths<'a>(
    contract: &CapabilityContract,
    arguments: &'a Value,
) -> Vec<&'a Value> {
    let mut paths = Vec::new();
    for leaf in leaves(contract, arguments) {
        let stated = contract.argument_roles.get(&Allowance::name_of(&leaf.path));
        if leaf.argument().is_path() || stated == Some(&ArgumentRole::Path) {
            paths.extend(items(find(arguments, &leaf.path).values));
        }
    }
    paths
}

/// The names of the arguments on the way to `path` that are lists, by the schema or in the call.
fn lists_on(path: &[String], schema: &Value, arguments: &Value) -> Vec<String> {
    let is_list = |start: &&[String]| {
        let described = Described::at(schema, start);
        (described.has_type("array") && !described.has_type("string"))
            || find(arguments, start).values.iter().any(|value| value.is_array())
    };
    (1..=path.len()).map(|depth| &path[..depth]).filter(is_list).map(Allowance::name_of).collect()
}

/// `values`, with each list replaced by its items.
fn items(values: Vec<&Value>) -> Vec<&Value> {
    let each = values.into_iter().flat_map(|value| match value {
        Value::Array(items) => items.as_slice(),
        value => std::slice::from_ref(value),
    });
    each.collect()
}

/// The arguments that the schema names or the call has, down to those that have no members.
fn leaves<'a>(contract: &'a CapabilityContract, arguments: &'a Value) -> Vec<Leaf<'a>> {
    let mut leaves = Vec::new();
    let mut waiting = VecDeque::from([(Vec::new(), Described::root(&contract.input_schema), true)]);

    while let Some((path, schema, is_required)) = waiting.pop_front() {
        let found = find(arguments, &path).values;
        let is_list = schema.has_type("array") || found.iter().any(|value| value.is_array());
        let values = items(found);
        let mut members: BTreeSet<_> = schema.member_names().collect();
        members.extend(
            values.iter().filter_map(|value| value.as_object()).flat_map(|object| object.keys()),
        );

        let is_stated = contract.argument_roles.contains_key(&Allowance::name_of(&path));
        let has_room =
            path.len() < MAX_DEPTH && leaves.len() + waiting.len() + members.len() <= MAX_ARGUMENTS;
        let are_objects = values.iter().all(|value| value.is_object());

        if path.is_empty() || (!members.is_empty() && are_objects && has_room && !is_stated) {
            for name in members.into_iter().take(MAX_ARGUMENTS) {
                let member_path = [path.as_slice(), std::slice::from_ref(name)].concat();
                waiting.push_back((
                    member_path,
                    schema.member(name),
                    is_required && schema.requires(name),
                ));
            }
        } else {
            let is_opaque = !members.is_empty()
                || values.iter().any(|value| value.is_object() || value.is_array())
                || (values.is_empty() && schema.has_type("object"));
            leaves.push(Leaf {
                value: values.first().copied(),
                path,
                schema,
                is_required,
                is_list,
                is_opaque,
            });
        }
    }
    leaves
}

impl Leaf<'_> {
    /// Whether it is a label or the like that the call gives as text, whatever other forms it has.
    fn is_label(&self) -> bool {
        self.value.is_some_and(Value::is_string) && self.argument().is_presentation()
    }

    fn argument(&self) -> Argument<'_> {
        let (name, parents) =
            self.path.split_last().map_or(("", &[][..]), |(name, parents)| (name, parents));
        Argument {
            name: Words::of(name),
            parents: Words::of(&parents.join(" ")),
            schema: &self.schema,
            value: self.value,
            is_list: self.is_list,
        }
    }
}
