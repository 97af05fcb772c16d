//! The macro behind every enum that is stored as a word.

/// Declares an enum of fixed words, each spelled once for serde, `Display` and `FromStr`.
///
/// `FromStr` fails with `$error::invalid(message)`. The error type is a parameter because the
/// library's own error is built from such enums. Every other file uses `wire_enum!`, which fills it
/// in.
macro_rules! enum_of_words {
    (
        error: $error:ty;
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
            type Err = $error;

            fn from_str(text: &str) -> std::result::Result<Self, $error> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(<$error>::invalid(format!(
                        "{text:?} is not one of: {}",
                        [$($word),+].join(", ")
                    ))),
                }
            }
        }
    };
}

pub(crate) use enum_of_words;
