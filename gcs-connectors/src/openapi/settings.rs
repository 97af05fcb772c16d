//! How an OpenAPI connector is configured, and the authority that follows from that.

use std::collections::BTreeMap;

use gcs_contract::{ConnectorRecord, CredentialReference, Destination, Name, Result};
use serde_json::Value;

use crate::shared::api::api_settings;

api_settings! {
    /// The settings of an [`OpenApiConnector`](crate::OpenApiConnector).
    OpenApiSettings {
        /// The document, in JSON or YAML: a file, the folder that holds it and its parts, or a URL.
        source,
        /// Credentials by the name of the security scheme that each is for, where one is not enough.
        credentials: BTreeMap<String, CredentialReference>,
        /// If not empty, only operations with one of these tags are proposed.
        tags: Vec<String>,
        /// If not empty, only those whose path matches one of these, in which `*` is a wildcard.
        paths: Vec<String>,
        /// If not empty, only those with one of these methods.
        methods: Vec<String>,
    }
}

impl OpenApiSettings {
    pub(super) fn widen(&self, destination: Destination) -> Destination {
        crate::shared::settings::with_private_network(destination, self.allow_private_network)
    }

    pub(super) fn record(&self, name: &str) -> Result<ConnectorRecord> {
        let mut record = self.common_record(
            name,
            "openapi",
            self.base_url.as_deref(),
            &["json", "yaml", "yml"],
        )?;
        record.authority.discovered_destinations = self.base_url.is_none();
        for (scheme, credential) in &self.credentials {
            record.authority.credentials.insert(credential_name(scheme)?, credential.clone());
        }
        Ok(record)
    }

    pub(super) fn admits(&self, method: &str, path: &str, tags: &Value) -> bool {
        let any = |wanted: &[String], test: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|it| test(it))
        };
        let tags = || tags.as_array().into_iter().flatten().filter_map(Value::as_str);
        any(&self.methods, &|it| it.eq_ignore_ascii_case(method))
            && any(&self.paths, &|it| wildmatch::WildMatch::new(it).matches(path))
            && any(&self.tags, &|it| tags().any(|tag| tag.eq_ignore_ascii_case(it)))
    }
}

pub(super) fn credential_name(scheme: &str) -> Result<Name> {
    format!("scheme.{}", crate::shared::naming::dotted(scheme)).parse()
}
