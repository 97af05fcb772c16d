//! The methods that a request can name.

mod administering;
mod calling;
mod connectors;
mod library;
mod reviewing;
mod shapes;

use gcs_capability::Cancellation;
use serde::Deserialize;
use serde_json::value::RawValue;

pub(crate) use library::Library;

use crate::message::{Answered, Failure, check_integers, check_version, read};

/// Which of the two handles a request came through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Right {
    Call,
    Administer,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    version: u32,
    method: String,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

pub(crate) async fn answer(
    library: &Library,
    right: Right,
    request: &[u8],
    cancellation: &Cancellation,
) -> Answered {
    let Request { version, method, params } = read("the request", request)?;
    let params = params.map_or("{}", RawValue::get);
    check_version(version)?;
    check_integers(params)?;

    let other = match (right, &*method) {
        // A cancelled call is not dropped, since it has an outcome to give.
        (Right::Call, "call") => return calling::call(library, params, cancellation).await,
        (Right::Call, "call_for_model") => {
            return Box::pin(calling::call_for_model(library, params, cancellation)).await;
        }
        (Right::Call, _) => futures::FutureExt::boxed(calling::answer(library, &method, params)),
        (Right::Administer, _) => {
            futures::FutureExt::boxed(administering::answer(library, &method, params))
        }
    };
    tokio::select! {
        biased;
        answered = other => answered,
        () = cancellation.cancelled() => Err(Failure::cancelled()),
    }
}
