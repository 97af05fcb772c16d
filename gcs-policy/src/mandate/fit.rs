//! Whether an allowance could ever admit a call of a contract, so that a misspelling shows at once.

use gcs_contract::{Allowance, CapabilityContract};
use serde_json::Value;

use crate::argument_paths::Described;

/// Says why not, if `allowance` can admit no call of `contract`, or names what that does not have.
#[doc(hidden)]
pub fn check_fit(allowance: &Allowance, contract: &CapabilityContract) -> Result<(), String> {
    let schema = &contract.input_schema;
    let id = &contract.capability_id;
    let names = || allowance.arguments.keys().chain(&allowance.free);

    for name in names() {
        let mut parent = Described::root(schema);
        for step in Allowance::path_of(name) {
            let is_open = parent.member_names().next().is_none()
                || parent.keyword("additionalProperties").is_some_and(|extra| *extra != false);
            if !is_open && !parent.member_names().any(|member| *member == step) {
                return Err(format!("{id} has no argument {name}"));
            }
            parent = parent.member(&step);
        }

        let bound = allowance.arguments.get(name);
        let mut values = bound
            .into_iter()
            .flat_map(|bound| bound.equals.iter().chain(bound.one_of.iter().flatten()));
        if let Some(value) = values.find(|value| !could_be(value, &parent)) {
            return Err(format!("{name} of {id} is of another type than {value}"));
        }
    }

    let root = Described::root(schema);
    let is_named =
        |member: &String| names().any(|name| Allowance::path_of(name).first() == Some(member));
    let unnamed = root.member_names().find(|member| root.requires(member) && !is_named(member));
    match unnamed {
        Some(member) if !allowance.takes_other_arguments() => {
            Err(format!("{id} needs the argument {member}; bound it, or list it under free"))
        }
        _ => Ok(()),
    }
}

fn could_be(value: &Value, schema: &Described<'_>) -> bool {
    let types: &[&str] = match value {
        Value::String(_) => &["string"],
        Value::Number(_) => &["integer", "number"],
        Value::Bool(_) => &["boolean"],
        _ => return true,
    };
    let says_nothing =
        !["string", "integer", "number", "boolean"].iter().any(|name| schema.has_type(name));

    says_nothing || types.iter().any(|name| schema.has_type(name))
}
