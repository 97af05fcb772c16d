//! Serving HTTP so that connections which send nothing, or half a request, keep nobody out.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use futures::future::BoxFuture;
use gcs_intermediary::Limits;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use super::connections::{self, Connection, Connections};
use super::tls::TlsFiles;

/// The most that a request's head, or what is read ahead of it, may take.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
/// Accepting fails while the process has no descriptor to spare.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(20);

/// Serves `router` until `stop`, and then until the requests that have begun are answered.
///
/// It keeps to `max_client_connections` and `request_timeout_ms` of `limits`, as an
/// [`McpEndpoint`](crate::McpEndpoint) does that serves by itself.
pub fn serve_http(
    listener: TcpListener,
    router: Router,
    limits: &Limits,
    stop: BoxFuture<'static, ()>,
) -> BoxFuture<'static, ()> {
    serve(listener, None, router, limits, stop)
}

/// Like [`serve_http`], but perhaps with TLS.
pub(super) fn serve(
    listener: TcpListener,
    tls: Option<TlsFiles>,
    router: Router,
    limits: &Limits,
    stop: BoxFuture<'static, ()>,
) -> BoxFuture<'static, ()> {
    let capacity = connections::capacity(limits);
    let patience = Duration::from_millis(limits.request_timeout_ms);
    Box::pin(accept(listener, tls, router, capacity, patience, stop))
}

async fn accept(
    listener: TcpListener,
    tls: Option<TlsFiles>,
    router: Router,
    capacity: usize,
    patience: Duration,
    mut stop: BoxFuture<'static, ()>,
) {
    let mut connections = Connections::default();
    let mut tasks = JoinSet::new();
    let stopping = CancellationToken::new();

    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut stop => break,
            Some(ended) = tasks.join_next() => {
                ended.into_iter().for_each(|number| connections.forget(number));
                continue;
            }
            accepted = listener.accept() => accepted,
        };

        let Ok((socket, _)) = accepted else {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        if let Some(connection) = connections.admit(capacity) {
            tasks.spawn(serve_one(
                socket,
                tls.clone(),
                connection,
                router.clone(),
                patience,
                stopping.child_token(),
            ));
        }
    }

    drop(listener);
    stopping.cancel();
    while tasks.join_next().await.is_some() {}
}

/// Returns the connection's number once it is closed.
async fn serve_one(
    socket: TcpStream,
    tls: Option<TlsFiles>,
    connection: Arc<Connection>,
    router: Router,
    patience: Duration,
    stopping: CancellationToken,
) -> u64 {
    // Otherwise each answer waits 40 ms for the client's delayed acknowledgement.
    let _ = socket.set_nodelay(true);

    let routes = TowerToHyperService::new(router);
    let answering = service_fn(|request| {
        let busy = connection.begin_request();
        let answer = routes.call(request);
        async move {
            let response = answer.await?;
            if response.status().is_success() {
                busy.note_accepted();
            }
            Ok::<_, Infallible>(holding(response, busy))
        }
    });

    let until_closed = async {
        // A handshake that is never finished counts as idle, like a request that is never sent.
        let stream = match tls {
            None => Either::Left(socket),
            Some(tls) => {
                match stopping.run_until_cancelled(tls.acceptor().await.accept(socket)).await {
                    Some(Ok(encrypted)) => Either::Right(Box::new(encrypted)),
                    _ => return,
                }
            }
        };

        let serving = http1::Builder::new()
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), answering);
        let mut serving = pin!(serving);
        if stopping.run_until_cancelled(serving.as_mut()).await.is_none() {
            serving.as_mut().graceful_shutdown();
            // Whatever goes wrong with it concerns only its client.
            let _ = serving.await;
        }
    };
    tokio::select! {
        biased;
        () = until_closed => {}
        () = connection.unwanted(patience) => {}
    }
    connection.number
}

/// `response`, which keeps `held` until its body is sent or given up.
pub(super) fn holding(response: Response, held: impl Send + 'static) -> Response {
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &held;
            error
        }))
    })
}
