//! An HTTP request as a plan holds it.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::canonical;
use crate::base::digest::Digest;
use crate::base::encoding::base64_text;
use crate::base::id::Name;

/// An HTTP request, complete but for its secrets, which the intermediary attaches when it is sent.
///
/// ```
/// use gcs_contract::{Body, HttpRequest};
/// use serde_json::json;
///
/// let request = HttpRequest::new("post", "https://example.com/notes").with_json(&json!({ "n": 1 }));
/// assert_eq!(request.method, "POST");
/// assert_eq!(request.body, Some(Body::Text(r#"{"n":1}"#.into())));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpRequest {
    /// The method, in upper case.
    pub method: String,
    /// The URL, exactly as it will be sent.
    pub url: String,
    /// The headers, as pairs of a lower-case name and a value.
    pub headers: Vec<(String, String)>,
    /// The body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// What a binary body says, for the person who approves it. It is not sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<String>,
    /// The names of the credentials that the intermediary attaches.
    pub credentials: BTreeSet<Name>,
}

impl HttpRequest {
    /// A request with no headers, body or credentials.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self {
            method: method.to_ascii_uppercase(),
            url: url.into(),
            headers: Vec::new(),
            body: None,
            reading: None,
            credentials: BTreeSet::new(),
        }
    }

    /// Adds a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body and adds its `content-type` header.
    #[must_use]
    pub fn with_body(mut self, content_type: impl Into<String>, body: Body) -> Self {
        self.body = Some(body);
        self.with_header("content-type", content_type)
    }

    /// Sets the body to `value`, as `application/json`.
    #[must_use]
    pub fn with_json(self, value: &Value) -> Self {
        let text = canonical::to_string(value).unwrap_or_else(|_| value.to_string());
        self.with_body("application/json", Body::Text(text))
    }

    /// Adds a parameter to the URL's query.
    ///
    /// ```
    /// let request = gcs_contract::HttpRequest::new("GET", "https://example.com/notes");
    /// let request = request.with_query("q", "it's a&b").with_query("n", "1");
    /// assert_eq!(request.url, "https://example.com/notes?q=it%27s+a%26b&n=1");
    /// ```
    #[must_use]
    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        let pair =
            url::form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish();
        let separator = if self.url.contains('?') { '&' } else { '?' };

        self.url.push(separator);
        self.url += &pair;
        self
    }

    /// Asks for the credential `name` to be attached.
    #[must_use]
    pub fn with_credential(mut self, name: Name) -> Self {
        self.credentials.insert(name);
        self
    }
}

impl fmt::Display for HttpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.url)?;
        for (name, value) in &self.headers {
            write!(f, "\n{name}: {value}")?;
        }

        if let Some(body) = &self.body {
            f.write_str("\n\n")?;
            write_body(f, body)?;
        }
        if let Some(reading) = &self.reading {
            write!(f, "\n{reading}")?;
        }
        Ok(())
    }
}

/// Shows a body to the person who approves it.
fn write_body(f: &mut fmt::Formatter<'_>, body: &Body) -> fmt::Result {
    match body {
        // JSON is indented only if that loses nothing, as it would with a repeated key.
        Body::Text(text) => match serde_json::from_str::<Value>(text) {
            Ok(json) if canonical::to_string(&json).is_ok_and(|again| again == *text) => {
                write!(f, "{json:#}")
            }
            _ => f.write_str(text),
        },
        Body::Binary(bytes) => write!(f, "({} bytes, {})", bytes.len(), Digest::sha256(bytes)),
    }
}

/// The body of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Body {
    /// Text, sent as UTF-8.
    #[serde(rename = "text")]
    Text(String),
    /// Any bytes, which are Base64 in JSON.
    #[serde(rename = "base64")]
    Binary(
        #[serde(with = "base64_text")]
        #[schemars(with = "String")]
        Vec<u8>,
    ),
}

impl Body {
    /// The bytes that are sent.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}
