//! Where a gRPC service and its description are.

use crate::shared::api::api_settings;
use crate::shared::settings::is_url;

/// How many folders above a `.proto` file its imports may start.
pub(super) const MAX_IMPORT_LEVELS: usize = 8;

api_settings! {
    /// The settings of a [`GrpcConnector`](crate::GrpcConnector).
    GrpcSettings {
        /// The server's `http` or `https` address, which is asked by reflection. Or, with the address
        /// in `base_url`: a `.proto` file, a folder of them, or a descriptor set.
        source,
        /// How many messages of a stream are collected. The default is 100.
        max_stream_messages: Option<usize>,
        /// For how long they are collected. The default is 5 seconds.
        max_stream_ms: Option<u64>,
    }
}

impl GrpcSettings {
    /// Whether the source is the server itself, which is asked for its description.
    pub(super) fn is_live(&self) -> bool {
        is_url(&self.source)
            && !self.source.ends_with(".proto")
            && self.base_url.as_ref().is_none_or(|url| *url == self.source)
    }
}
