//! A host whose callbacks are closures.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::mpsc::{Receiver, Sender, channel};

use gcs_cap::*;
use gcs_capability::{Ed25519Signer, Signer};
use serde_json::{Value, json};

/// Is given a callback's name and its question. With `None` it does not reply.
type Answerer = dyn Fn(&str, &Value) -> Option<Result<Value, &'static str>> + Send + Sync;

struct Context {
    answer: Box<Answerer>,
    key: Ed25519Signer,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Host {
    tools: usize,
    admin: usize,
}

pub(crate) fn key() -> Ed25519Signer {
    Ed25519Signer::from_seed(&Box::new([7; 32]).into())
}

unsafe extern "C" fn answer(
    context: *mut c_void,
    id: u64,
    _: Status,
    json: *const u8,
    length: usize,
) {
    // SAFETY: The context is leaked, and the library lends the JSON for this call.
    let (context, message) = unsafe { (&*context.cast::<Context>(), parsed(json, length)) };
    let (name, question) =
        message.as_object().unwrap().iter().find(|(name, _)| *name != "version").unwrap();

    let (status, reply) = match (context.answer)(name, question) {
        Some(Ok(value)) => (GCS_CAP_OK, value.to_string()),
        Some(Err(why)) => (GCS_CAP_FAILED, why.into()),
        None => return,
    };
    // SAFETY: The text outlives the call.
    unsafe { gcs_cap_reply(id, status, reply.as_ptr(), reply.len()) };
}

unsafe extern "C" fn sign(
    context: *mut c_void,
    message: *const u8,
    length: usize,
    signature: *mut u8,
) -> Status {
    // SAFETY: As in `answer`, and the library lends room for a signature.
    unsafe {
        let signed = (*context.cast::<Context>())
            .key
            .sign(std::slice::from_raw_parts(message, length))
            .unwrap();
        signature.cast::<[u8; 64]>().write(signed.to_bytes());
    }
    GCS_CAP_OK
}

unsafe extern "C" fn forward(
    context: *mut c_void,
    _: u64,
    status: Status,
    json: *const u8,
    length: usize,
) {
    // SAFETY: As in `answer`.
    drop(unsafe {
        (*context.cast::<Sender<(Status, Value)>>()).send((status, parsed(json, length)))
    });
}

unsafe fn parsed(json: *const u8, length: usize) -> Value {
    // SAFETY: The library gave these two.
    serde_json::from_slice(unsafe { std::slice::from_raw_parts(json, length) }).unwrap()
}

/// The result that `function` gives, or its error.
fn reply_of(function: impl FnOnce(*mut Bytes) -> Status) -> Result<Value, Value> {
    let mut reply = Bytes { data: null_mut(), length: 0 };
    let status = function(&raw mut reply);

    // SAFETY: The library has filled it in.
    let mut envelope = unsafe { parsed(reply.data, reply.length) };
    // SAFETY: As above.
    unsafe { gcs_cap_bytes_free(&raw mut reply) };
    if status == GCS_CAP_OK { Ok(envelope["result"].take()) } else { Err(envelope["error"].take()) }
}

fn request(method: &str, params: Value) -> String {
    json!({ "version": 1, "method": method, "params": params }).to_string()
}

pub(crate) fn proposing(name: &str, arguments: Value) -> Value {
    json!({ "caller": { "user": "ada", "model_location": "local" }, "proposal": { "tool_name": name, "arguments": arguments } })
}

impl Host {
    /// With the callbacks that `names` has.
    pub(crate) fn open(
        mut settings: Value,
        names: &str,
        answerer: impl Fn(&str, &Value) -> Option<Result<Value, &'static str>> + Send + Sync + 'static,
    ) -> Result<Self, Value> {
        let named = |name| -> Callback { names.contains(name).then_some(answer) };
        let callbacks = Callbacks {
            size: size_of::<Callbacks>(),
            context: Box::into_raw(Box::new(Context { answer: Box::new(answerer), key: key() }))
                .cast(),
            capability: named("capability"),
            approve: named("approve"),
            secret: named("secret"),
            sandbox: named("sandbox"),
            store: named("store"),
            memory: named("memory"),
            withdraw: named("withdraw"),
            sign: names.contains("sign").then_some(sign),
            closed: named("closed"),
        };
        settings["version"] = 1.into();
        let (text, mut tools, mut admin) = (settings.to_string(), null_mut(), null_mut());

        // SAFETY: All outlive the call, and the context is never freed.
        reply_of(|reply| unsafe {
            gcs_cap_open(
                text.as_ptr(),
                text.len(),
                &raw const callbacks,
                &raw mut tools,
                &raw mut admin,
                reply,
            )
        })?;
        Ok(Self { tools: tools.addr(), admin: admin.addr() })
    }

    /// Adds and approves `lab.read` and `lab.write`, whose results are public.
    pub(crate) fn with_lab(self) -> Self {
        let declared = ["read", "write"].map(|class| {
            json!({ "capability_id": format!("lab.{class}"), "class": class, "description": "Acts.", "input_schema": { "type": "object" }, "scope": "public" })
        });
        self.administer("add_capabilities", json!({ "name": "lab", "capabilities": declared }))
            .unwrap();
        self.approve_all();
        self
    }

    pub(crate) fn approve_all(self) {
        let proposed = self.administer("proposed", json!({})).unwrap();
        let shown = Value::from_iter(
            proposed.as_array().unwrap().iter().map(|entry| entry["shown"].clone()),
        );
        self.administer("approve", json!({ "shown": shown })).unwrap();
    }

    pub(crate) fn ask(self, method: &str, params: Value) -> Result<Value, Value> {
        let text = request(method, params);
        // SAFETY: The text outlives the call.
        reply_of(|reply| unsafe {
            gcs_cap_call(with_exposed_provenance_mut(self.tools), text.as_ptr(), text.len(), reply)
        })
    }

    pub(crate) fn administer(self, method: &str, params: Value) -> Result<Value, Value> {
        let text = request(method, params);
        // SAFETY: The text outlives the call.
        reply_of(|reply| unsafe {
            gcs_cap_administer(
                with_exposed_provenance_mut(self.admin),
                text.as_ptr(),
                text.len(),
                reply,
            )
        })
    }

    pub(crate) fn call(self, name: &str, arguments: Value) -> Value {
        self.ask("call", proposing(name, arguments)).unwrap()
    }

    /// The ticket of a call of `name`, and where its end arrives.
    pub(crate) fn begin(self, name: &str) -> (u64, Receiver<(Status, Value)>) {
        let (text, (sender, receiver), mut ticket) =
            (request("call", proposing(name, json!({}))), channel(), 0);
        let context = Box::into_raw(Box::<Sender<(Status, Value)>>::new(sender)).cast();

        // SAFETY: The text outlives the call, and the context is never freed.
        let status = unsafe {
            gcs_cap_call_async(
                with_exposed_provenance_mut(self.tools),
                text.as_ptr(),
                text.len(),
                Some(forward),
                context,
                &raw mut ticket,
            )
        };
        assert_eq!(status, GCS_CAP_OK);
        (ticket, receiver)
    }

    pub(crate) fn shut_down(self) {
        gcs_cap_shutdown(with_exposed_provenance_mut(self.admin));
    }
}
