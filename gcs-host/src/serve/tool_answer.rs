//! The result of `tools/call`, with its attestation apart, which is text already and is not parsed needlessly.

use gcs_contract::ToolAttestation;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, JsonRpcVersion2_0, MetaObject, RequestId};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub(super) const ATTESTATION: &str = "gcs/attestation";
/// Room for the attestation and a short result.
const USUAL_BYTES: usize = 4096;

pub(super) struct ToolAnswer {
    pub(super) content: Vec<ContentBlock>,
    pub(super) structure: Option<Value>,
    pub(super) is_error: bool,
    /// All of `_meta` but the attestation.
    pub(super) meta: Map<String, Value>,
    pub(super) attestation: Option<ToolAttestation>,
}

#[derive(Serialize)]
struct Message<'a> {
    jsonrpc: JsonRpcVersion2_0,
    id: &'a RequestId,
    result: WrittenResult,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WrittenResult {
    content: Vec<ContentBlock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<Value>,
    is_error: bool,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<WrittenMeta>,
}

#[derive(Serialize)]
struct WrittenMeta {
    #[serde(flatten)]
    others: Map<String, Value>,
    #[serde(rename = "gcs/attestation", skip_serializing_if = "Option::is_none")]
    attestation: Option<Box<RawValue>>,
}

impl ToolAnswer {
    pub(super) fn into_result(mut self) -> CallToolResult {
        self.meta
            .extend(self.attestation.map(|attested| (ATTESTATION.into(), attested.to_value())));

        let mut result = CallToolResult::success(self.content);
        result.structured_content = self.structure;
        result.is_error = Some(self.is_error);
        result.meta = (!self.meta.is_empty()).then_some(MetaObject(self.meta));
        result
    }

    /// The whole answer to the request `id`, as revisions before 2026-07-28 have it.
    pub(super) fn into_message(self, id: &RequestId) -> Result<Vec<u8>, ErrorData> {
        let failed = |error: serde_json::Error| ErrorData::internal_error(error.to_string(), None);
        let attestation =
            self.attestation.map(|attested| RawValue::from_string(attested.to_json()));
        let attestation = attestation.transpose().map_err(failed)?;

        let result = WrittenResult {
            content: self.content,
            structured_content: self.structure,
            is_error: self.is_error,
            meta: (!self.meta.is_empty()).then_some(WrittenMeta { others: self.meta, attestation }),
        };
        let mut bytes = Vec::with_capacity(USUAL_BYTES);
        serde_json::to_writer(&mut bytes, &Message { jsonrpc: JsonRpcVersion2_0, id, result })
            .map_err(failed)?;
        Ok(bytes)
    }
}
