//! One request of a program and its answer, sent as the intermediary sends its own.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use gcs_contract::{Destination, Error, ErrorKind, Reach, Result};
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, HOST, UPGRADE,
};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use secrecy::ExposeSecret;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::rules::{Host, Rules};
use super::secrets::{BodyFilter, Swaps};
use crate::net::{HOP_BY_HOP, Transport};

pub(super) type Answer = Response<UnsyncBoxBody<Bytes, std::io::Error>>;

/// An answer that the proxy gives itself.
pub(super) fn own_answer(status: StatusCode, text: String) -> Answer {
    let body = Full::new(Bytes::from(text)).map_err(|never| match never {});
    let mut answer = Response::new(body.boxed_unsync());
    *answer.status_mut() = status;
    answer
}

pub(super) struct Exchange<'a> {
    pub(super) host: &'a Host,
    pub(super) is_tls: bool,
    pub(super) reach: Reach,
    pub(super) rules: &'a Rules,
    pub(super) transport: &'a Transport,
    pub(super) stop: &'a CancellationToken,
}

impl Exchange<'_> {
    /// A redirect is the program's to follow, and so meets the rules again.
    pub(super) async fn run(&self, mut request: Request<Incoming>) -> Result<Answer> {
        // One opens a tunnel to anywhere, and the other echoes the credentials.
        if matches!(*request.method(), Method::CONNECT | Method::TRACE) {
            return Err(Error::invalid("the sandbox does not pass this method on"));
        }

        let upgrade = hyper::upgrade::on(&mut request);
        let (head, body) = request.into_parts();
        let origin = self.origin()?;
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let url = Url::parse(&format!("{origin}{path}")).ok().filter(|_| path.starts_with('/'));
        let mut url = url.ok_or_else(|| Error::invalid("the request's path is malformed"))?;

        let mut headers = head.headers;
        remove_hop_by_hop(&mut headers);
        headers.remove(HOST);
        let swaps = self.put_secrets_in(&head.method, &mut url, &mut headers).await?;

        // After an upgrade nothing could be taken out of what the provider says.
        if !swaps.is_empty() {
            headers.remove(UPGRADE);
            headers.remove(ACCEPT_ENCODING);
        }
        if headers.contains_key(UPGRADE) {
            headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
        }

        let wants_body = head.method != Method::HEAD;
        let mut outgoing = reqwest::Request::new(head.method, url);
        *outgoing.headers_mut() = headers;
        if !body.is_end_stream() {
            *outgoing.body_mut() = Some(reqwest::Body::wrap(body));
        }

        let response = self.transport.pass_on(outgoing, &origin).await?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS && swaps.is_empty() {
            return Ok(self.switch_protocols(response, upgrade));
        }
        answer_from(response, swaps, wants_body)
    }

    fn origin(&self) -> Result<Destination> {
        let scheme = if self.is_tls { "https" } else { "http" };
        let origin = Destination::parse(&format!("{scheme}://{}", self.host))?;
        Ok(if self.reach == Reach::Private { origin.on_private_network() } else { origin })
    }

    async fn put_secrets_in(
        &self,
        method: &Method,
        url: &mut Url,
        headers: &mut HeaderMap,
    ) -> Result<Swaps> {
        let mut swaps = Swaps::default();
        for secret in self.rules.secrets_for(self.host) {
            swaps.put_in(secret, url, headers).await?;
        }

        // A package's install script can use the login too, so it must not be able to publish.
        let only_reads = matches!(*method, Method::GET | Method::HEAD);
        if let Some(login) = self.rules.login_for(self.host, url.as_str()).filter(|_| only_reads) {
            let authorization = login.authorization.expose_secret();
            let mut value = HeaderValue::from_str(authorization).map_err(|_| {
                Error::new(ErrorKind::Credential, "the registry's token cannot go in a header")
            })?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);

            let token = authorization.rsplit(' ').next().unwrap_or(authorization);
            swaps.hide(token.as_bytes(), b"removed");
        }
        Ok(swaps)
    }

    fn switch_protocols(&self, response: reqwest::Response, client: OnUpgrade) -> Answer {
        let mut answer = own_answer(response.status(), String::new());
        answer.headers_mut().clone_from(response.headers());

        tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
            if let (Ok(client), Ok(mut server)) = tokio::join!(client, response.upgrade()) {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
            }
        }));
        answer
    }
}

fn answer_from(response: reqwest::Response, swaps: Swaps, wants_body: bool) -> Result<Answer> {
    let (head, body) = Response::from(response).into_parts();
    let has_body = wants_body && !body.is_end_stream();
    // The client's own error quotes the URL, and so any secret in it.
    let body = body.map_err(|_| std::io::Error::other("the answer broke off"));

    let mut headers = head.headers;
    remove_hop_by_hop(&mut headers);
    swaps.take_out_of_headers(&mut headers);

    let body = if swaps.is_empty() || !has_body {
        body.boxed_unsync()
    } else if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        let message = "the provider packed its answer in a way that was not asked for";
        return Err(Error::new(ErrorKind::Provider, message));
    } else {
        headers.remove(CONTENT_LENGTH);
        filtered(body.boxed_unsync(), BodyFilter::new(swaps))
    };

    let mut answer = Response::new(body);
    *answer.status_mut() = head.status;
    *answer.headers_mut() = headers;
    Ok(answer)
}

fn filtered(
    body: UnsyncBoxBody<Bytes, std::io::Error>,
    filter: BodyFilter,
) -> UnsyncBoxBody<Bytes, std::io::Error> {
    let state = Some((body.into_data_stream(), filter));
    let chunks = futures::stream::try_unfold(state, async |state| {
        let Some((mut chunks, mut filter)) = state else { return Ok(None) };
        Ok(Some(match chunks.next().await.transpose()? {
            Some(chunk) => (filter.pass(&chunk), Some((chunks, filter))),
            None => (filter.finish(), None),
        }))
    });
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}
