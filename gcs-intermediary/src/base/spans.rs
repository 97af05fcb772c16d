//! The spans of a distributed trace. They hold names that an administrator chose, and never an
//! argument, result or secret.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

/// Which span of which trace, as W3C's `traceparent` says it. That is also its `Display`.
///
/// ```
/// let header = "00-000102030405060708090a0b0c0d0e0f-1011121314151617-01";
/// let context = gcs_intermediary::TraceContext::parse(header).unwrap();
/// assert!(context.is_sampled);
/// assert_eq!(context.to_string(), header);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceContext {
    /// The trace.
    pub trace_id: [u8; 16],
    /// The span.
    pub span_id: [u8; 8],
    /// Whether whoever began the trace records it.
    pub is_sampled: bool,
}

impl TraceContext {
    /// Reads a `traceparent`. One that is malformed gives `None`, so that a new trace begins.
    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.trim().split('-');
        let [version] = bytes_of(fields.next()?)?;
        let trace_id = bytes_of(fields.next()?)?;
        let span_id = bytes_of(fields.next()?)?;
        let [flags] = bytes_of(fields.next()?)?;

        // Only a later version may have more fields.
        let is_whole = version != 0xff && (version > 0 || fields.next().is_none());
        let has_ids = trace_id != [0; 16] && span_id != [0; 8];
        (is_whole && has_ids).then_some(Self { trace_id, span_id, is_sampled: flags & 1 == 1 })
    }
}

fn bytes_of<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok().map(|()| bytes)
}

impl fmt::Display for TraceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [trace, span] = [hex::encode(self.trace_id), hex::encode(self.span_id)];
        write!(f, "00-{trace}-{span}-{:02x}", u8::from(self.is_sampled))
    }
}

/// What a span covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    /// Answering a client's request.
    Server,
    /// One call's whole road, with any wait for a person.
    Internal,
    /// The provider's work, with any retries.
    Client,
}

/// One piece of work that has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// Its trace and its own id.
    pub context: TraceContext,
    /// The span that it is part of.
    pub parent_id: Option<[u8; 8]>,
    /// What it covers.
    pub kind: SpanKind,
    /// Its name.
    pub name: String,
    /// When it began.
    pub began: SystemTime,
    /// How long it took.
    pub duration: Duration,
    /// What is known of it, under OpenTelemetry's names where there are any. One that failed has `error.type`.
    pub attributes: Vec<(&'static str, String)>,
}

/// Takes spans as they end, for [`Builder::span_sink`](crate::Builder::span_sink).
pub trait SpanSink: Send + Sync {
    /// Takes one span. It is called on the async runtime, so it must not wait.
    fn record(&self, span: Span);
}

/// A span that is under way. It goes to its sink when it is [ended](Self::end) or dropped.
pub struct OpenSpan {
    sink: Arc<dyn SpanSink>,
    context: TraceContext,
    began: Instant,
    span: Mutex<Option<Span>>,
}

impl OpenSpan {
    /// Begins a span within `parent`, or else a new trace. `None` if the system gives no random ids.
    pub fn begin(
        sink: &Arc<dyn SpanSink>,
        parent: Option<TraceContext>,
        kind: SpanKind,
        name: &str,
    ) -> Option<Self> {
        let mut context =
            parent.unwrap_or(TraceContext { trace_id: [0; 16], span_id: [0; 8], is_sampled: true });
        getrandom::fill(&mut context.span_id).ok()?;
        if parent.is_none() {
            getrandom::fill(&mut context.trace_id).ok()?;
        }

        let span = Span {
            context,
            parent_id: parent.map(|parent| parent.span_id),
            kind,
            name: name.into(),
            began: SystemTime::now(),
            duration: Duration::ZERO,
            attributes: Vec::new(),
        };
        Some(Self {
            sink: Arc::clone(sink),
            context,
            began: Instant::now(),
            span: Mutex::new(Some(span)),
        })
    }

    /// Begins a span within this one.
    pub fn child(&self, kind: SpanKind, name: &str) -> Option<Self> {
        Self::begin(&self.sink, Some(self.context), kind, name)
    }

    /// What to pass on to whoever does a part of its work.
    pub fn context(&self) -> TraceContext {
        self.context
    }

    /// Gives it another name.
    pub fn rename(&self, name: String) {
        if let Some(span) = &mut *self.span.lock() {
            span.name = name;
        }
    }

    /// Sets an attribute. Give it nothing that a model or a provider wrote.
    pub fn set(&self, name: &'static str, value: impl ToString) {
        if let Some(span) = &mut *self.span.lock() {
            span.attributes.retain(|(known, _)| *known != name);
            span.attributes.push((name, value.to_string()));
        }
    }

    /// Ends it. Whatever is done with it afterwards changes nothing.
    pub fn end(&self) {
        let ended = self.span.lock().take();
        if let Some(span) = ended {
            self.sink.record(Span { duration: self.began.elapsed(), ..span });
        }
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Debug for OpenSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OpenSpan").field(&self.context).finish()
    }
}
