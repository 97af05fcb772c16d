//! A response as a stream of server-sent events.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::HttpResponse;
use sse_stream::{Sse, SseStream};

use super::large::LargeResults;

pub(super) const EVENT_STREAM: &str = "text/event-stream";

pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

pub(super) fn is_event_stream(response: &HttpResponse) -> bool {
    let media_type = response.header("content-type").unwrap_or_default();
    response.is_success() && media_type.to_ascii_lowercase().starts_with(EVENT_STREAM)
}

/// The limit on a response holds for each event, since a stream may stay open for days.
pub(super) fn events(response: HttpResponse, large: Arc<LargeResults>) -> Events {
    let has_ended_one = Arc::new(AtomicBool::new(false));

    let reading = (response, Arc::clone(&has_ended_one));
    let chunks = stream::try_unfold(reading, |(mut response, has_ended_one)| async {
        if has_ended_one.swap(false, Ordering::Relaxed) {
            response.note_end_of_message();
        }
        let chunk = response.chunk().await?.map(bytes::Bytes::from);
        Ok::<_, Error>(chunk.map(|chunk| (chunk, (response, has_ended_one))))
    });

    let admitted = move |mut event: Sse| {
        has_ended_one.store(true, Ordering::Relaxed);
        let large = Arc::clone(&large);
        async move {
            let is_message = event.event.as_deref().is_none_or(|kind| kind == "message");
            if let Some(data) = event.data.take_if(|_| is_message) {
                event.data = Some(String::from_utf8_lossy(&large.admit(data.into()).await).into());
            }
            Ok(event)
        }
    };
    SseStream::from_bytes_stream(chunks).and_then(admitted).boxed()
}

/// Whether a stream broke because one event passed the limit.
pub(super) fn is_too_large(error: &sse_stream::Error) -> bool {
    let sse_stream::Error::Body(cause) = error else { return false };
    cause.downcast_ref::<Error>().is_some_and(|cause| cause.kind() == ErrorKind::LimitExceeded)
}
