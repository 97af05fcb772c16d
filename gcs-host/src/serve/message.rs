//! Parsing a client's message, and saying why it cannot be parsed.

use rmcp::ErrorData;
use rmcp::model::ClientJsonRpcMessage;

use super::settings::ServeSettings;

/// From this size on, a message is parsed off the async runtime.
pub(super) const LARGE_BYTES: usize = 64 * 1024;

pub(super) fn parse(
    bytes: &[u8],
    settings: &ServeSettings,
) -> Result<ClientJsonRpcMessage, ErrorData> {
    check_structure(bytes, settings)?;
    serde_json::from_slice(bytes).map_err(|error| explain(&error))
}

/// Fails if the message would take too much memory once it is parsed.
pub(super) fn check_structure(bytes: &[u8], settings: &ServeSettings) -> Result<(), ErrorData> {
    settings
        .limits
        .check_structure(bytes)
        .map_err(|error| ErrorData::invalid_request(error.message().to_owned(), None))
}

pub(super) fn too_long(settings: &ServeSettings) -> ErrorData {
    let message = format!(
        "the message is longer than {} bytes, which leaves the largest arguments room for escapes (limits.max_argument_bytes is {})",
        settings.max_request_bytes, settings.limits.max_argument_bytes
    );
    ErrorData::invalid_request(message, None)
}

pub(super) fn explain(error: &serde_json::Error) -> ErrorData {
    if error.is_data() {
        return ErrorData::invalid_request(
            "the message is no request, notification or response of MCP",
            None,
        );
    }

    let cause = error.to_string();
    let meaning = if cause.contains("hex escape") {
        "a text holds half of a character, as when it was cut inside an emoji"
    } else if cause.contains("recursion limit") {
        "the whole message may have 127 levels, and limits.max_nesting cannot raise that"
    } else {
        "the message is not JSON that can be read"
    };
    ErrorData::parse_error(format!("{meaning}: {cause}"), None)
}
