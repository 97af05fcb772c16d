//! Between JSON and PostgreSQL's text, which every type has.

use bytes::BytesMut;
use serde_json::Value;
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::shared::sql::table::integer;

type Fault = Box<dyn std::error::Error + Send + Sync>;

/// A bound value, which the server reads as its placeholder's type.
#[derive(Debug)]
pub(super) struct Parameter<'a>(pub(super) &'a Value);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        out.extend_from_slice(text_of(self.0, matches!(kind.kind(), Kind::Array(_))).as_bytes());
        Ok(if self.0.is_null() { IsNull::Yes } else { IsNull::No })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn text_of(value: &Value, is_array: bool) -> String {
    let item = |item: &Value| match item {
        Value::Null => "NULL".into(),
        Value::Array(_) => text_of(item, true),
        _ => format!("\"{}\"", text_of(item, false).replace('\\', "\\\\").replace('"', "\\\"")),
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) if is_array => {
            format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

/// A value whose binary form is its text.
pub(super) struct Text<'a>(pub(super) &'a str);

impl<'a> FromSql<'a> for Text<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Fault> {
        Ok(Self(str::from_utf8(raw)?))
    }

    fn accepts(kind: &Type) -> bool {
        [Type::TEXT, Type::JSON, Type::XML].contains(kind)
    }
}

/// What JSON cannot hold exactly stays text.
pub(super) fn value(text: Option<&str>, kind: &Type) -> Value {
    let Some(text) = text else { return Value::Null };
    let has_long_number =
        || text.split(|it: char| !it.is_ascii_digit() && it != '.').any(|run| run.len() > 15);
    let typed = match *kind {
        Type::BOOL => Some((text == "t").into()),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => text.parse().ok().map(integer),
        Type::FLOAT4 | Type::FLOAT8 => {
            text.parse::<f64>().ok().filter(|it| it.is_finite()).map(Into::into)
        }
        Type::JSON | Type::JSONB if !has_long_number() => serde_json::from_str(text).ok(),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}
