//! JSON as the validator sees it: each look at it is a step on the meter.

use std::borrow::Cow;
use std::iter::Map as Mapped;

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Map, Number, Value};

use super::meter::{step, step_through};

pub(super) struct MeteredJson;

#[derive(Clone, Copy)]
pub(super) struct Metered<T>(pub(super) T);

impl Json for MeteredJson {
    type Node<'a> = Metered<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const SORTED_MEMBERS: bool = SerdeJson::SORTED_MEMBERS;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(_: &mut (), text: &str, work: impl FnOnce(Self::Node<'_>) -> T) -> T {
        step_through(text.len());
        work(Metered(&Value::from(text)))
    }
}

impl<'a> Metered<&'a Value> {
    fn look(&self) -> &'a Value {
        step();
        self.0
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<&'a Value> {
    type Object = Metered<&'a Map<String, Value>>;
    type Array = Metered<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.look().as_object().map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.look().as_array().map(|items| Metered(&items[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.look().as_str()?;
        step_through(text.len());
        Some(text.into())
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.look())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.look())
    }
}

type Member<'a> = (&'a str, Metered<&'a Value>);

impl<'a> Object<'a, MeteredJson> for Metered<&'a Map<String, Value>> {
    type Node = Metered<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = Mapped<serde_json::map::Iter<'a>, fn((&'a String, &'a Value)) -> Member<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        step();
        self.0.get(key).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(name, member)| {
            // Patterns may be tried on the name.
            step_through(name.len().saturating_mul(name.len()));
            (name, Metered(member))
        })
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<&'a [Value]> {
    type Node = Metered<&'a Value>;
    type ElementsIter = Mapped<std::slice::Iter<'a, Value>, fn(&'a Value) -> Metered<&'a Value>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(|item| {
            step();
            Metered(item)
        })
    }

    fn is_unique(&self) -> bool {
        self.0.iter().for_each(step_through_all);
        jsonschema::json::unique::is_unique(self.0)
    }
}

fn step_through_all(value: &Value) {
    step_through(value.as_str().map_or(0, str::len));
    match value {
        Value::Array(items) => items.iter().for_each(step_through_all),
        Value::Object(members) => members.values().for_each(step_through_all),
        _ => {}
    }
}
