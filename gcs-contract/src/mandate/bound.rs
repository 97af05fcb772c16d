//! What one argument may be.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};

use crate::base::error::{Error, Result};

const MAX_LISTED_VALUES: usize = 1000;

/// The limits on one argument. All that are set must hold.
///
/// If the argument is a list, `equals` and `max_length` are about the list, and the others about
/// each of its items.
///
/// ```
/// use gcs_contract::Bound;
///
/// assert_eq!(Bound::between(0, 50).to_string(), "from 0 to 50");
/// assert_eq!(Bound::under("~/project").to_string(), r#"under "~/project""#);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Bound {
    /// It is this value.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub equals: Option<Value>,
    /// It is one of these values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Value>>,
    /// It is this path or URL, or lies below it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// It is a number, or the text of one, and at least this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Number>,
    /// It is a number, or the text of one, and at most this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Number>,
    /// It has at most this many characters, or items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    /// Whether it may also be left out, or be an empty list. To many providers that means "all".
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// Reads `"equals": null` as a bound. By default it would be read as none.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Bound {
    /// Exactly `value`.
    pub fn equals(value: impl Into<Value>) -> Self {
        Self { equals: Some(value.into()), ..Self::default() }
    }

    /// Any of `values`.
    pub fn one_of(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { one_of: Some(values.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    /// The path or URL `place`, and all below it.
    pub fn under(place: impl Into<String>) -> Self {
        Self { under: Some(place.into()), ..Self::default() }
    }

    /// A number from `min` to `max`, both included.
    pub fn between(min: impl Into<Number>, max: impl Into<Number>) -> Self {
        Self { min: Some(min.into()), max: Some(max.into()), ..Self::default() }
    }

    /// A text of at most `length` characters, or a list of at most that many items.
    pub fn no_longer_than(length: u64) -> Self {
        Self { max_length: Some(length), ..Self::default() }
    }

    /// Reads a bound as people write one: in full, as the one value, or as a list of the values.
    pub(super) fn from_short_form(written: Value) -> serde_json::Result<Self> {
        match written {
            Value::Object(_) => serde_json::from_value(written),
            Value::Array(values) => Ok(Self::one_of(values)),
            value => Ok(Self::equals(value)),
        }
    }

    /// Whether it says anything about the value, and not only about its length.
    pub fn limits_value(&self) -> bool {
        self.equals.is_some()
            || self.one_of.is_some()
            || self.under.is_some()
            || self.min.is_some()
            || self.max.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        let listed = self.one_of.as_ref().map_or(1, Vec::len);
        if !(1..=MAX_LISTED_VALUES).contains(&listed) {
            return Err(Error::invalid(format!("one_of takes 1 to {MAX_LISTED_VALUES} values")));
        }
        if self.under.as_deref() == Some("") {
            return Err(Error::invalid("under is empty; write . for the current folder"));
        }
        if let (Some(min), Some(max)) = (&self.min, &self.max)
            && min.as_f64() > max.as_f64()
        {
            return Err(Error::invalid("min is more than max"));
        }
        Ok(())
    }
}

/// Words that follow an argument's name. Values are written as JSON, so none can pose as our words.
impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut limits = Vec::new();

        if let Some(value) = &self.equals {
            limits.push(value.to_string());
        }
        if let Some(values) = &self.one_of {
            let values: Vec<_> = values.iter().map(Value::to_string).collect();
            limits.push(values.join(" or "));
        }
        if let Some(place) = &self.under {
            limits.push(format!("under {}", Value::from(place.as_str())));
        }
        match (&self.min, &self.max) {
            (Some(min), Some(max)) => limits.push(format!("from {min} to {max}")),
            (Some(min), None) => limits.push(format!("at least {min}")),
            (None, Some(max)) => limits.push(format!("up to {max}")),
            (None, None) => {}
        }
        if let Some(length) = self.max_length {
            limits.push(format!("no longer than {length}"));
        }

        if limits.is_empty() {
            return f.write_str("anything");
        }
        f.write_str(&limits.join(" and "))?;
        if self.optional {
            f.write_str(" or none")?;
        }
        Ok(())
    }
}
