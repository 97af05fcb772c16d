//! YAML as JSON: keys of any type become text, and integers of any size become numbers.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub(super) struct Node(pub(super) Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

struct NodeVisitor;

macro_rules! visit_scalars {
    ($($method:ident($type:ty) as $json:ty;)+) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(Value::from(value as $json))
        }
    )+};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML value")
    }

    visit_scalars! {
        visit_bool(bool) as bool;
        visit_i64(i64) as i64;
        visit_u64(u64) as u64;
        visit_i128(i128) as f64;
        visit_u128(u128) as f64;
        visit_f64(f64) as f64;
        visit_str(&str) as &str;
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Node(item)) = sequence.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((Node(key), Node(value))) = mapping.next_entry()? {
            let key = if let Value::String(text) = key { text } else { key.to_string() };
            members.insert(key, value);
        }
        Ok(Value::Object(members))
    }
}
