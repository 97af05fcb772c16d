//! Identifiers. Each is checked when it is made or read, so it is safe in a key, path or terminal.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::base::encoding::wire_string;
use crate::base::error::{Error, Result};

const MAX_ID_BYTES: usize = 255;

/// Declares a checked string. `$noun` and `$rule` word its error, `$pattern` is the regular
/// expression for its JSON Schema, and `$check` is the test that parsing applies.
macro_rules! identifier {
    ($(#[$meta:meta])* $type:ident, $noun:literal, $rule:literal, $pattern:literal, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Arc<str>);

        impl $type {
            /// The identifier as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                // The length comes first, because the other message repeats the text.
                if text.len() > MAX_ID_BYTES {
                    return Err(Error::invalid(format!(
                        "{} has at most {MAX_ID_BYTES} bytes, not {}", $noun, text.len()
                    )));
                }

                let check: fn(&str) -> bool = $check;
                if !check(text) {
                    return Err(Error::invalid(format!("{text:?} is not {}: {}", $noun, $rule)));
                }
                Ok(Self(text.into()))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $type {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        wire_string!($type, $pattern);
    };
}

identifier!(
    /// Names an operation whatever its protocol, such as `email.message.read`.
    ///
    /// ```
    /// use gcs_contract::CapabilityId;
    ///
    /// assert!("github.issues.create".parse::<CapabilityId>().is_ok());
    /// assert!("GitHub/issues".parse::<CapabilityId>().is_err());
    /// ```
    CapabilityId,
    "a capability id",
    "use two or more parts joined by dots, each of lower-case letters, digits and `_`",
    r"^[a-z0-9_]+(\.[a-z0-9_]+)+$",
    |text| {
        let is_part = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| is_lower_or_digit(byte) || byte == b'_')
        };
        text.contains('.') && text.split('.').all(is_part)
    }
);

identifier!(
    /// Names one mandate within a tenant.
    MandateId,
    "a mandate's id",
    "use lower-case letters and digits",
    "^[a-z0-9]+$",
    |text| is_word(text, b"")
);

identifier!(
    /// Names one configured connector within a tenant.
    ConnectorId,
    "a connector name",
    "use lower-case letters, digits, `-` and `_`, starting with a letter or digit",
    "^[a-z0-9][a-z0-9_-]*$",
    |text| is_word(text, b"_-")
);

identifier!(
    /// Names whoever supplies a connector, such as `github` or `local.apple-mail`.
    ProviderId,
    "a provider id",
    "use lower-case letters, digits, `.`, `-` and `_`, starting with a letter or digit",
    "^[a-z0-9][a-z0-9._-]*$",
    |text| is_word(text, b"._-")
);

identifier!(
    /// A symbolic name: a folder, a credential, a data class, a tag or a kind of connector.
    Name,
    "a name",
    "use lower-case letters, digits, `.`, `-` and `_`, starting with a letter or digit",
    "^[a-z0-9][a-z0-9._-]*$",
    |text| is_word(text, b"._-")
);

identifier!(
    /// A right that a capability needs: its own id, or a provider's scope such as `repo:status`.
    Permission,
    "a permission",
    "use visible ASCII characters without spaces",
    "^[!-~]+$",
    |text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
);

identifier!(
    /// Names a tenant. Tenants share no connectors, approvals or log.
    TenantId,
    "a tenant id",
    "use letters, digits, `.`, `-` and `_`, starting with a letter or digit",
    "^[A-Za-z0-9][A-Za-z0-9._-]*$",
    |text| is_word(&text.to_ascii_lowercase(), b"._-")
);

identifier!(
    /// Names one call that waits, or waited, for a person.
    ApprovalId,
    "an approval id",
    "it consists of lower-case letters and digits",
    "^[a-z0-9]+$",
    |text| is_word(text, b"")
);

identifier!(
    /// A contract's semantic version.
    Version,
    "a semantic version",
    "write it like `1.0.0`",
    r"^[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$",
    |text| semver::Version::parse(text).is_ok()
);

fn is_lower_or_digit(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Whether `text` is a lower-case letter or digit, followed by more of those or by `punctuation`.
fn is_word(text: &str, punctuation: &[u8]) -> bool {
    text.bytes().next().is_some_and(is_lower_or_digit)
        && text.bytes().all(|byte| is_lower_or_digit(byte) || punctuation.contains(&byte))
}

impl Default for TenantId {
    /// The tenant `default`, for hosts that have only one.
    fn default() -> Self {
        Self("default".into())
    }
}

impl Version {
    /// Whether the version meets a requirement such as `^1.2`. Fails if the requirement is
    /// malformed.
    pub fn meets(&self, requirement: &str) -> Result<bool, Error> {
        let wanted = semver::VersionReq::parse(requirement).map_err(|error| {
            Error::invalid(format!("{requirement:?} is no version requirement: {error}"))
        })?;
        Ok(semver::Version::parse(&self.0).is_ok_and(|version| wanted.matches(&version)))
    }
}

impl Default for Version {
    /// Version `1.0.0`.
    fn default() -> Self {
        Self("1.0.0".into())
    }
}

impl From<ConnectorId> for ProviderId {
    fn from(connector: ConnectorId) -> Self {
        Self(connector.0)
    }
}

impl From<CapabilityId> for Permission {
    fn from(capability: CapabilityId) -> Self {
        Self(capability.0)
    }
}
