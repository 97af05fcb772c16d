//! How values are written as text in records: validated strings, fixed words, hex and Base64.

/// Stores a type as a string, through its `Display` and `FromStr`, so that reading it validates it.
///
/// `$pattern` is the regular expression for its JSON Schema. The type also gets `Debug`.
macro_rules! wire_string {
    ($type:ident, $pattern:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(
                &self,
                serializer: S,
            ) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "pattern": $pattern })
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($type))
            }
        }
    };
}

/// Declares an enum that is stored as a word, and whose `FromStr` fails with the library's error.
macro_rules! wire_enum {
    ($($declaration:tt)+) => {
        $crate::base::enum_of_words::enum_of_words! {
            error: $crate::base::error::Error;
            $($declaration)+
        }
    };
}

pub(crate) use {wire_enum, wire_string};

/// Writes `prefix` and then `bytes` in lower-case hex, without allocating.
pub(crate) fn write_hex(
    f: &mut std::fmt::Formatter<'_>,
    prefix: &str,
    bytes: &[u8],
) -> std::fmt::Result {
    f.write_str(prefix)?;

    for chunk in bytes.chunks(32) {
        let mut buffer = [0; 64];
        let text = &mut buffer[..chunk.len() * 2];
        hex::encode_to_slice(chunk, text).map_err(|_| std::fmt::Error)?;
        f.write_str(std::str::from_utf8(text).map_err(|_| std::fmt::Error)?)?;
    }
    Ok(())
}

/// Reads what [`write_hex`] wrote. Upper case is refused, so that a value has one spelling.
pub(crate) fn read_hex<const N: usize>(text: &str, prefix: &str) -> Option<[u8; N]> {
    let digits = text.strip_prefix(prefix)?;
    if digits.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return None;
    }

    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    Some(bytes)
}

/// Keeps bytes as standard Base64 text in JSON.
pub(crate) mod base64_text {
    use base64::Engine as _;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)
    }
}
