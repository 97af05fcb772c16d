//! What a contract records so that a request can be built without the document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Binding {
    pub(super) method: String,
    /// The path template, which follows the contract's destination.
    pub(super) path: String,
    pub(super) parameters: Vec<Parameter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<Body>,
    pub(super) hints: Hints,
}

/// What may change without suspending the contract.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hints {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) accept: Option<String>,
    /// For an operation that takes both plain JSON and a merge patch, the media type of the patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) merge_patch_type: Option<String>,
    /// The headers that its successful responses are said to have, but for those that are shown anyway.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) response_headers: Vec<String>,
    /// The path's variables that may hold several segments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) greedy: Vec<String>,
}

/// Where one argument goes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameter {
    pub(super) argument: String,
    /// Its name on the wire.
    pub(super) name: String,
    #[serde(rename = "in")]
    pub(super) location: Location,
    pub(super) style: Style,
    pub(super) explode: bool,
    pub(super) allow_reserved: bool,
}

/// In the order in which they get to keep a name that several share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

impl Location {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    TabDelimited,
    PipeDelimited,
    /// Like `Form`, but not percent-encoded.
    Cookie,
    DeepObject,
    /// The parameter has `content` instead of a style: its value travels as JSON.
    Json,
    /// The value is the whole query.
    Whole,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Body {
    pub(super) content_type: String,
    pub(super) encoding: Encoding,
    pub(super) required: bool,
    pub(super) source: BodySource,
    /// The fields of a form that are not written in the default way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) fields: Vec<Field>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) is_file: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) style: Option<Parameter>,
}

/// In order of preference, where an operation takes several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Encoding {
    Json,
    Form,
    Multipart,
    Text,
    Binary,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum BodySource {
    /// This one argument is the whole body.
    Argument(String),
    /// The body is an object. For each of its fields, the argument that fills it.
    Fields(BTreeMap<String, String>),
}
