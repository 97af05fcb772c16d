//! What a client's revision of MCP can take in a result.

use rmcp::model::ProtocolVersion;

#[derive(Clone, Copy)]
pub(super) struct Revision {
    pub(super) takes_audio: bool,
    pub(super) takes_links: bool,
    /// Whether structured content may be any JSON, and not only an object.
    pub(super) takes_any_structure: bool,
}

impl Revision {
    pub(super) fn of(version: Option<ProtocolVersion>) -> Self {
        // Revisions are named by their dates. A client that names none is taken to speak the first of
        // Streamable HTTP.
        let date = version.as_ref().map_or("2025-03-26", ProtocolVersion::as_str);
        Self {
            takes_audio: date >= "2025-03-26",
            takes_links: date >= "2025-06-18",
            takes_any_structure: date >= "2026-07-28",
        }
    }
}
