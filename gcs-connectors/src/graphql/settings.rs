//! Where a GraphQL service and its schema are.

use std::path::PathBuf;

use crate::shared::api::api_settings;
use crate::shared::settings::is_url;

api_settings! {
    /// The settings of a [`GraphQlConnector`](crate::GraphQlConnector).
    GraphQlSettings {
        /// The endpoint, which is asked for its schema. Or, with the endpoint in `base_url`, the
        /// schema: SDL or an introspection result, in a file, a folder or at a URL.
        source,
        /// A folder of saved operations, which are then offered in place of the schema's fields.
        operations: Option<PathBuf>,
    }
}

impl GraphQlSettings {
    /// Where requests go, if the settings say.
    pub(super) fn endpoint(&self) -> Option<&str> {
        self.base_url.as_deref().or(Some(&*self.source).filter(|source| is_url(source)))
    }

    /// Whether the source is the endpoint itself, which is asked for its schema.
    pub(super) fn is_live(&self) -> bool {
        self.endpoint() == Some(&self.source)
    }
}
