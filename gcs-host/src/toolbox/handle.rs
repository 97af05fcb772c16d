//! The handle that a model loop or an MCP server gives a model's calls to.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Caller, Digest, Error, ErrorKind, Result, ToolProposal, json};
use gcs_intermediary::{
    CallOutcome, CallRequest, FILTER_ARGUMENT, NextPage, ToolIntermediary, blocking,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::builtins::{Builtin, Shadowed};
use super::finding;
use super::held::{Entry, HeldResults};
use super::offer::Offer;
use super::presenting::{Presenter, is_simple};
use super::reply::ToolReply;
use super::settings::ToolboxSettings;
#[cfg(all(feature = "scripts", unix))]
use crate::script::{Scripts, declaration_of};

/// For so long, the names of a caller's tools are taken to be what they were.
const NAMES_TIME: Duration = Duration::from_secs(1);
/// No read that has pages takes longer arguments, and they are not copied.
const MAX_KEPT_ARGUMENT_BYTES: usize = 16 * 1024;

/// A caller's tools as a model uses them. Clones share it.
///
/// It keeps the list within a budget, applies a call's filter, gives a long result in parts, follows
/// `Link` headers, and runs scripts. Every call that it makes goes through the intermediary that it was given.
///
/// ```
/// use gcs_contract::{Caller, ToolProposal};
/// use gcs_host::Toolbox;
/// use gcs_intermediary::{Builder, CallRequest};
///
/// # #[tokio::main] async fn main() -> gcs_contract::Result<()> {
/// let toolbox = Toolbox::new(Builder::new().build()?.0);
/// let caller = Caller::new("ada");
/// assert!(toolbox.offer(&caller).await?.tools.is_empty());
///
/// let proposal = ToolProposal::new("shop_list_orders", serde_json::json!({ "gcs_filter": "length" }));
/// assert!(toolbox.call(CallRequest::new(caller, proposal)).await.result.is_error);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Toolbox {
    pub(crate) tools: Arc<dyn ToolIntermediary>,
    pub(crate) settings: Arc<ToolboxSettings>,
    held: HeldResults,
    /// By the hash of the caller.
    names: Arc<Mutex<HashMap<Digest, (Instant, Shadowed)>>>,
    #[cfg(all(feature = "scripts", unix))]
    scripts: Scripts,
}

impl Toolbox {
    /// A toolbox with the default settings.
    pub fn new(tools: impl ToolIntermediary + 'static) -> Self {
        Self {
            tools: Arc::new(tools),
            settings: Arc::default(),
            held: HeldResults::default(),
            names: Arc::default(),
            #[cfg(all(feature = "scripts", unix))]
            scripts: Scripts::default(),
        }
    }

    /// Replaces the settings.
    #[must_use]
    pub fn with_settings(mut self, settings: ToolboxSettings) -> Self {
        self.settings = Arc::new(settings);
        self
    }

    /// What to give the model of `caller`. Fails if the store does.
    pub async fn offer(&self, caller: &Caller) -> Result<Offer> {
        let usable = self.tools.tools(caller).await?;
        let (caller, settings) = (caller.clone(), Arc::clone(&self.settings));
        blocking(move || Offer::new(&usable, &caller, &settings)).await
    }

    /// Makes a call of any tool that was offered. Every way that it can end is a reply.
    pub async fn call(&self, request: CallRequest) -> ToolReply {
        let answered =
            match request.proposal().and_then(|proposal| Builtin::perhaps(&proposal.tool_name)) {
                Some(builtin) => Box::pin(self.call_perhaps(builtin, request)).await,
                None => self.call_own(request, None, None).await,
            };
        answered.unwrap_or_else(|error| ToolReply::failure(format!("Error: {error}.")))
    }

    /// Runs `code` as `run_script` does. To give it an approver, [`call`](Self::call) that tool instead.
    #[cfg(all(feature = "scripts", unix))]
    pub async fn run_script(&self, caller: &Caller, code: &str) -> ToolReply {
        let request = CallRequest::new(
            caller.clone(),
            ToolProposal::new(Builtin::RunScript.name(), Value::Null),
        );
        let running = self.script(&request, &serde_json::json!({ "code": code })).await;
        running.unwrap_or_else(|error| ToolReply::failure(format!("Error: {error}.")))
    }

    /// A call of one of the caller's own tools.
    async fn call_own(
        &self,
        mut request: CallRequest,
        filter: Option<String>,
        page: Option<&NextPage>,
    ) -> Result<ToolReply> {
        let proposal = request.proposal_mut();
        let own_filter = proposal
            .map(|proposal| take_filter(&mut proposal.arguments, FILTER_ARGUMENT))
            .transpose()?;
        let filter = own_filter.flatten().or(filter);

        let repeatable = request
            .proposal()
            .filter(|proposal| !json::is_larger_than(&proposal.arguments, MAX_KEPT_ARGUMENT_BYTES));
        let repeatable = repeatable.cloned();
        let id = request.proposal().map_or("", |proposal| &proposal.tool_call_id);
        let later = request.for_proposal(ToolProposal::new("", Value::Null).with_id(id));

        // A filter must see as much as the model asked for.
        if filter.is_none() {
            request = request.in_pages_of(self.settings.result_bytes());
        }
        if let Some(page) = page {
            request = request.for_page(page);
        }
        let outcome = self.tools.call(request).await;
        self.present(&later, outcome, repeatable, filter).await
    }

    async fn present(
        &self,
        request: &CallRequest,
        outcome: CallOutcome,
        proposal: Option<ToolProposal>,
        filter: Option<String>,
    ) -> Result<ToolReply> {
        let max_bytes = self.settings.result_bytes();
        if outcome.result.is_none() || (filter.is_none() && is_simple(&outcome, max_bytes)) {
            return Ok(ToolReply::of(outcome, max_bytes));
        }

        // The call has run, so its result must not be lost over a name.
        let names = self.names_for(request.caller()).await.unwrap_or_default();
        Box::pin(self.presenter(request, names).present(outcome, proposal, filter)).await
    }

    async fn call_perhaps(&self, builtin: Builtin, mut request: CallRequest) -> Result<ToolReply> {
        let names = self.names_for(request.caller()).await?;
        let proposal =
            request.proposal_mut().filter(|proposal| proposal.tool_name == names.name_of(builtin));
        let Some(proposal) =
            proposal.filter(|_| builtin != Builtin::RunScript || self.settings.has_scripts())
        else {
            return self.call_own(request, None, None).await;
        };

        let mut arguments = proposal.arguments.take();
        let filter = take_filter(&mut arguments, FILTER_ARGUMENT)?;
        match builtin {
            Builtin::CallTool => {
                proposal.tool_name = arguments["name"].as_str().unwrap_or_default().into();
                proposal.arguments =
                    arguments.get_mut("arguments").map(Value::take).unwrap_or_default();
                self.call_own(request, filter, None).await
            }
            Builtin::SearchTools => {
                finding::search(&*self.tools, request.caller(), &arguments).await
            }
            Builtin::DescribeTool => {
                let usable = self.tools.tools(request.caller()).await?;
                let offer = self.offer(request.caller()).await?;
                blocking(move || {
                    Ok(finding::describe(&usable, &arguments, offer.instructions.is_none()))
                })
                .await
            }
            Builtin::ReadResult => {
                let (entry, from) = self.entry_at(request.caller(), &arguments)?;
                let filter = take_filter(&mut arguments, "filter")?.or(filter);
                self.presenter(&request, names).read(&entry, from, filter).await
            }
            Builtin::NextPage => {
                let id = proposal.tool_call_id.clone();
                let (entry, _) = self.entry_at(request.caller(), &arguments)?;
                let (proposal, page) = entry
                    .next_page
                    .as_ref()
                    .ok_or_else(|| Error::invalid("that result names no next page"))?;
                self.call_own(
                    request.for_proposal(proposal.clone().with_id(id)),
                    filter,
                    Some(page),
                )
                .await
            }
            Builtin::RunScript => self.script(&request, &arguments).await,
        }
    }

    #[cfg(all(feature = "scripts", unix))]
    async fn script(&self, request: &CallRequest, arguments: &Value) -> Result<ToolReply> {
        if let Some(code) = arguments["code"].as_str().filter(|code| !code.trim().is_empty()) {
            let outcome =
                self.scripts.run(&*self.tools, request, code, &self.settings.limits).await?;
            let mut reply = self.present(request, outcome, None, None).await?;
            if let Some(id) =
                reply.outcome.as_ref().and_then(|outcome| outcome.approval_id.as_ref())
            {
                reply.result.text = format!(
                    "The script is paused: one of its calls waits for a person's approval. Tell the user that it is \
                     number {id} among the waiting calls of their tool gateway. Once they have answered, call this \
                     tool with exactly the same code. The script then goes on where it was, and repeats nothing."
                );
            }
            return Ok(reply);
        }

        let Some(names) =
            arguments["declare"].as_array().filter(|names| !names.is_empty()).cloned()
        else {
            return Ok(ToolReply::failure("Give code, or the names of tools to declare."));
        };
        let usable = self.tools.tools(request.caller()).await?;
        let max_bytes = self.settings.result_bytes();

        blocking(move || {
            let mut declarations = String::new();
            for name in names.iter().filter_map(Value::as_str) {
                if declarations.len() > max_bytes / 2 {
                    declarations += "// There is no room for more. Ask for the others next.\n";
                    break;
                }
                let unknown = || format!("// There is no tool {}.\n", Value::from(name));
                declarations += &finding::named(&usable, name).map_or_else(unknown, declaration_of);
            }
            Ok(ToolReply::text(format!("declare namespace tools {{\n{declarations}}}")))
        })
        .await
    }

    #[cfg(not(all(feature = "scripts", unix)))]
    async fn script(&self, _: &CallRequest, _: &Value) -> Result<ToolReply> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "scripts need the feature `scripts`, and a system that can fork",
        ))
    }

    /// The result that the argument `cursor` names, and the place in it.
    fn entry_at(&self, caller: &Caller, arguments: &Value) -> Result<(Arc<Entry>, usize)> {
        let cursor = arguments["cursor"]
            .as_str()
            .ok_or_else(|| Error::invalid("the argument cursor is missing"))?;
        let (id, from) = cursor.split_once(':').unwrap_or((cursor, "0"));

        self.held.get(caller, id).zip(from.parse().ok()).ok_or_else(|| {
            let most = self.settings.limits.max_held_bytes_per_user;
            let message = format!(
                "no result is held under that cursor. One is held for an hour, unless newer ones need the room \
                 (limits.max_held_bytes_per_user is {most}); make its call again if that only reads"
            );
            Error::new(ErrorKind::NotFound, message)
        })
    }

    fn presenter<'a>(&'a self, request: &'a CallRequest, names: Shadowed) -> Presenter<'a> {
        Presenter {
            tools: &*self.tools,
            held: &self.held,
            settings: &self.settings,
            request,
            names,
        }
    }

    async fn names_for(&self, caller: &Caller) -> Result<Shadowed> {
        let key = Digest::blake3_of(caller)?;
        if let Some((_, names)) =
            self.names.lock().get(&key).filter(|(seen_at, _)| seen_at.elapsed() < NAMES_TIME)
        {
            return Ok(names.clone());
        }

        let shadowed = self.offer(caller).await?.shadowed;
        let mut known = self.names.lock();
        known.retain(|_, (seen_at, _)| seen_at.elapsed() < NAMES_TIME);
        known.insert(key, (Instant::now(), shadowed.clone()));
        Ok(shadowed)
    }
}

/// Takes the filter `name` out of `arguments`. Models give null or nothing for "none".
fn take_filter(arguments: &mut Value, name: &str) -> Result<Option<String>> {
    match arguments.as_object_mut().and_then(|members| members.remove(name)) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(filter)) => Ok(Some(filter).filter(|filter| !filter.trim().is_empty())),
        Some(_) => Err(Error::new(
            ErrorKind::InvalidArguments,
            format!("{name} must be a jq filter as a string; nothing was sent"),
        )),
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Toolbox").field(&self.settings).finish()
    }
}
