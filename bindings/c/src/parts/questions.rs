//! Putting a question to the host, and waiting for its reply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gcs_capability::{Error, ErrorKind, Result};
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use crate::foreign::callbacks::Listener;
use crate::foreign::types::{GCS_CAP_CANCELLED, GCS_CAP_OK};
use crate::message::{Failure, enveloped};

/// How long a question waits that is neither a person's nor under a call's deadline.
const PATIENCE: Duration = Duration::from_secs(30);

/// Tickets and questions share it, so that one listener can tell them apart.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);
static OPEN: Mutex<BTreeMap<u64, oneshot::Sender<Reply>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Reply {
    pub(crate) is_ok: bool,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) fn new_id() -> u64 {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

pub(crate) fn reply(id: u64, is_ok: bool, bytes: &[u8]) -> Result<(), Failure> {
    let waiting = OPEN.lock().remove(&id);
    let sent =
        waiting.and_then(|waiting| waiting.send(Reply { is_ok, bytes: bytes.to_vec() }).ok());
    sent.ok_or_else(|| Failure::closed("the question"))
}

/// What the channels to one host share.
pub(crate) struct Asking {
    withdraw: Option<Listener>,
    /// Held while a callback runs, so that none does once this is false.
    is_open: RwLock<bool>,
}

/// The way to one of the host's callbacks.
#[derive(Clone)]
pub(crate) struct Channel {
    name: &'static str,
    listener: Listener,
    asking: Arc<Asking>,
}

/// A question that is withdrawn when it is dropped without a reply.
struct Question<'a>(u64, &'a Asking);

impl Asking {
    pub(crate) fn new(withdraw: Option<Listener>) -> Arc<Self> {
        Arc::new(Self { withdraw, is_open: RwLock::new(true) })
    }

    pub(crate) fn channel(self: &Arc<Self>, name: &'static str, listener: Listener) -> Channel {
        Channel { name, listener, asking: Arc::clone(self) }
    }

    /// Waits for the callbacks that run, and lets no other begin.
    pub(crate) fn close(&self) {
        *self.is_open.write() = false;
    }

    fn tell(&self, listener: Listener, id: u64, status: i32, json: &[u8]) -> bool {
        let is_open = self.is_open.read_recursive();
        if *is_open {
            listener.tell(id, status, json);
        }
        *is_open
    }
}

impl Channel {
    /// Sends `{"version":1,NAME:question}`, and waits for as long as this is not dropped.
    pub(crate) async fn ask(&self, question: &(impl Serialize + Sync)) -> Result<Reply> {
        let json = enveloped(self.name, question)?;
        let (sender, receiver) = oneshot::channel();
        let open = Question(new_id(), &self.asking);
        OPEN.lock().insert(open.0, sender);

        let is_told = self.asking.tell(self.listener, open.0, GCS_CAP_OK, &json);
        let reply = if is_told { receiver.await.ok() } else { None };
        reply.ok_or_else(|| Error::new(ErrorKind::Unavailable, "the host has shut down"))
    }

    /// The reply as a `T`. Whatever goes wrong is an error of `kind`.
    pub(crate) async fn ask_for<T: DeserializeOwned>(
        &self,
        question: &(impl Serialize + Sync),
        kind: ErrorKind,
    ) -> Result<T> {
        let failure = |why: &str| Error::new(kind, format!("the host's {} {why}", self.name));

        let reply = tokio::time::timeout(PATIENCE, self.ask(question)).await;
        let reply =
            reply.map_err(|_| failure("did not reply"))?.map_err(|_| failure("is closed"))?;
        reply.parse().map_err(|why| failure(&why))
    }
}

impl Reply {
    /// No bytes are `null`. The error repeats nothing of the JSON, which may be a secret.
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        if !self.is_ok {
            return Err(format!("failed: {:.500}", String::from_utf8_lossy(&self.bytes)));
        }
        let json = if self.bytes.is_empty() { b"null" } else { &self.bytes[..] };
        serde_json::from_slice(json).map_err(|error| {
            format!(
                "gave a reply of another form, at line {} column {}",
                error.line(),
                error.column()
            )
        })
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        let Self(id, asking) = *self;
        let was_open = OPEN.lock().remove(&id).is_some();

        if was_open && let Some(withdraw) = asking.withdraw {
            asking.tell(
                withdraw,
                id,
                GCS_CAP_CANCELLED,
                &enveloped("withdraw", &()).unwrap_or_default(),
            );
        }
    }
}
