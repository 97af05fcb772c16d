//! YAML as JSON: keys of any type become text, and integers of any size become numbers.

use std::fmt;

use gcs_intermediary::Limits;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Parses one document within `limits`. The error is the parser's own message.
pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Value, String> {
    // Aliases may expand a document, but not beyond what its size limit would allow written out.
    let nodes = (text.len() * 4).clamp(1 << 20, limits.max_description_bytes.max(1 << 20));

    // By default, `NO`, `044925` and `1_000` would not stay text.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: nodes,
            max_events: nodes * 2,
            max_depth: limits.max_nesting,
            max_total_scalar_bytes: limits.max_description_bytes,
            enforce_alias_anchor_ratio: false,
        },
    };

    let parsed = serde_saphyr::from_str_with_options::<Node>(text, options);
    parsed.map(|node| node.0).map_err(|error| error.to_string())
}

/// A YAML node. Read as a plain `Value`, a key that is no string or a huge integer would fail.
struct Node(Value);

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

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any YAML value")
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
