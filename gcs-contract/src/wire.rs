//! What all wire formats share: the format version, and the two ways a value becomes a string.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The version of a record's layout and of the rules for hashing it.
///
/// It is written as the number 1. Any other number is refused when read, so that a record from a
/// newer release is never half understood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FormatVersion {
    /// The first format.
    #[default]
    V1,
}

impl Serialize for FormatVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(1)
    }
}

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            1 => Ok(Self::V1),
            other => Err(de::Error::custom(format_args!(
                "format version {other} is not known to this release, which reads version 1"
            ))),
        }
    }
}

impl JsonSchema for FormatVersion {
    fn schema_name() -> Cow<'static, str> {
        "FormatVersion".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "const": 1 })
    }
}

/// Puts a type on the wire through its `Display` and `FromStr`, so that reading it validates it.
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

/// Declares an enum of fixed words, each spelled once for serde, `Display` and `FromStr`.
macro_rules! wire_enum {
    (
        $(#[$meta:meta])*
        $type:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }
    ) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, schemars::JsonSchema,
        )]
        $(#[$meta])*
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $type {
            /// The word that stands for this value on the wire.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(text: &str) -> std::result::Result<Self, $crate::error::Error> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::error::Error::invalid(format!(
                        "{text:?} is not one of: {}",
                        [$($word),+].join(", ")
                    ))),
                }
            }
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
    let mut bytes = [0; N];
    let lower_case = !digits.bytes().any(|byte| byte.is_ascii_uppercase());
    (lower_case && hex::decode_to_slice(digits, &mut bytes).is_ok()).then_some(bytes)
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
