//! The settings that every described API has.

/// Defines a settings type with the common fields and then its own. Serde cannot refuse unknown
/// fields in a flattened struct, and a misspelt setting must not be ignored.
macro_rules! api_settings {
    ($(#[$about:meta])* $name:ident { $(#[$source:meta])* source, $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {
            $(#[$source])*
            pub source: String,
            /// Where all requests go, in place of whatever the source says.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub base_url: Option<String>,
            /// The provider, with which capability ids begin. It defaults to the connector's name.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub provider: Option<gcs_contract::ProviderId>,
            /// The credential. It is sent to `base_url`, or else to the source's main server only.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub credential: Option<gcs_contract::CredentialReference>,
            /// If not empty, only the capabilities that match one of these patterns are proposed.
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            pub include: Vec<gcs_contract::Pattern>,
            /// Further folders and URL prefixes to which the description may refer.
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            pub allow_references: Vec<String>,
            /// How far the provider is trusted.
            #[serde(default, skip_serializing_if = "crate::shared::settings::is_default")]
            pub trust: gcs_contract::TrustClass,
            /// The `execution.timeout_ms` of its contracts. The default is 30 seconds.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub timeout_ms: Option<u64>,
            /// Whether unencrypted HTTP may leave this machine.
            #[serde(default, skip_serializing_if = "crate::shared::settings::is_default")]
            pub allow_plain_http: bool,
            /// Whether host names may resolve to private addresses.
            #[serde(default, skip_serializing_if = "crate::shared::settings::is_default")]
            pub allow_private_network: bool,
            $(
                $(#[$doc])*
                #[serde(default, skip_serializing_if = "crate::shared::settings::is_default")]
                pub $field: $type,
            )*
        }

        impl $name {
            /// The API that `source` describes, with no credential.
            pub fn new(source: impl Into<String>) -> Self {
                Self { source: source.into(), ..Self::default() }
            }

            /// The record of a connector whose requests go to `endpoint`, and whose description
            /// may be in files that have these `extensions`.
            pub(super) fn common_record(
                &self,
                name: &str,
                kind: &str,
                endpoint: Option<&str>,
                extensions: &[&str],
            ) -> gcs_contract::Result<gcs_contract::ConnectorRecord> {
                use crate::shared::api::source::allow_documents;
                use crate::shared::settings;

                let mut record = settings::record(name, kind, self.provider.as_ref(), self.trust)?;
                let authority = &mut record.authority;
                authority.include.clone_from(&self.include);
                authority.plain_http = self.allow_plain_http;

                let private = self.allow_private_network;
                if let Some(url) = endpoint {
                    let base = gcs_contract::Destination::parse(url);
                    let base = base.map_err(|error| error.context("the base URL"))?;
                    authority.destinations.push(settings::with_private_network(base, private));
                }
                if let Some(credential) = &self.credential {
                    authority.credentials.insert(settings::CREDENTIAL.parse()?, credential.clone());
                }

                let references = &self.allow_references;
                allow_documents(authority, &self.source, references, extensions, private)?;
                Ok(record)
            }
        }
    };
}

pub(crate) use api_settings;
