//! Sending a quick answer in one piece.
//!
//! An event stream leaves in three writes: its head, its message and its end. Each wakes the
//! client, and together they cost about as much as governing the call.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::response::Response;
use futures::stream::{self, StreamExt};

/// How long progress or a question may be held back, in case the answer follows at once.
const PATIENCE: Duration = Duration::from_millis(100);

/// The same bytes, with a length if they were all there in time.
pub(super) async fn whole_if_quick(response: Response) -> Response {
    if response.body().size_hint().exact().is_some() {
        return response;
    }

    let (head, body) = response.into_parts();
    let mut rest = body.into_data_stream().fuse();
    let mut held = Vec::new();
    let gathering = async {
        while let Some(chunk) = rest.next().await {
            held.extend_from_slice(&chunk?);
        }
        Ok::<_, axum::Error>(())
    };

    let body = match tokio::time::timeout(PATIENCE, gathering).await {
        Ok(Ok(())) => Body::from(held),
        Ok(Err(broken)) => Body::from_stream(stream::iter([Ok(held), Err(broken)])),
        Err(_) => Body::from_stream(stream::iter([Ok(held.into())]).chain(rest)),
    };
    Response::from_parts(head, body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks() -> impl futures::Stream<Item = Result<&'static str, std::io::Error>> {
        stream::iter([Ok("one "), Ok("two")])
    }

    #[tokio::test]
    async fn a_stream_that_ends_at_once_gets_a_length() {
        let body = whole_if_quick(Response::new(Body::from_stream(chunks()))).await.into_body();
        assert_eq!(body.size_hint().exact(), Some(7));
        assert_eq!(axum::body::to_bytes(body, 7).await.unwrap(), "one two");
    }

    #[tokio::test]
    async fn a_stream_that_goes_on_loses_nothing() {
        let late = stream::once(async {
            tokio::time::sleep(PATIENCE * 2).await;
            Ok(" three")
        });
        let body = Body::from_stream(chunks().chain(late).chain(stream::pending()));
        let mut sent = whole_if_quick(Response::new(body)).await.into_body().into_data_stream();
        assert_eq!(sent.next().await.unwrap().unwrap(), "one two");
        assert_eq!(sent.next().await.unwrap().unwrap(), " three");
    }
}
