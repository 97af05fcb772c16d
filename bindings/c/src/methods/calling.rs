//! The methods of the calling handle.

use std::time::Duration;

use gcs_capability::runtime::ExecutionPlan;
use gcs_capability::{
    Admitted, ApprovalId, CallOutcome, CallRequest, Cancellation, Digest, Error, ErrorKind,
    MandateTerms, MemoryGate, PublicKey, SearchRequest, ToolIntermediary, ToolProposal,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::Library;
use super::shapes::{GivenCaller, WrittenOutcome, described, named, params};
use crate::message::{Answered, Failure, written};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    caller: GivenCaller,
    proposal: Option<ToolProposal>,
    /// In place of a proposal, the waiting call to resume.
    approval_id: Option<ApprovalId>,
    #[serde(default)]
    dry_run: bool,
    /// How long to wait for an answer that is given elsewhere.
    #[serde(default)]
    wait_ms: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Method {
    Tools { caller: GivenCaller },
    Offer { caller: GivenCaller },
    Search { caller: GivenCaller, query: String, limit: Option<usize> },
    TextToSign { plan: Value },
    AcceptPlan { caller: GivenCaller, plan: Value },
    DeriveMandate { caller: GivenCaller, terms: Box<MandateTerms> },
    Verify { outcome: Value, public_key: Option<PublicKey> },
    Memorize { outcomes: Vec<CallOutcome>, derived: Option<Value> },
}

pub(super) async fn call(library: &Library, text: &str, cancellation: &Cancellation) -> Answered {
    let outcome = library.tools.call(request_of(library, text, cancellation)?).await;
    written(&WrittenOutcome::from(outcome))
}

pub(super) async fn call_for_model(
    library: &Library,
    text: &str,
    cancellation: &Cancellation,
) -> Answered {
    let request = request_of(library, text, cancellation)?;

    #[cfg(feature = "toolbox")]
    let gcs_capability::ToolReply { result, outcome, .. } = library.toolbox.call(request).await;
    #[cfg(not(feature = "toolbox"))]
    let (result, outcome) = {
        use gcs_capability::ToolResult;
        let outcome = library.tools.call(request).await;
        (ToolResult::new(&outcome, ToolResult::DEFAULT_MAX_BYTES), outcome)
    };
    written(&json!({ "reply": result, "outcome": outcome }))
}

fn request_of(
    library: &Library,
    text: &str,
    cancellation: &Cancellation,
) -> Result<CallRequest, Failure> {
    let Call { caller, proposal, approval_id, dry_run, wait_ms } = params(text)?;
    let request = match (proposal, approval_id) {
        (Some(proposal), None) => CallRequest::new(caller.of(library)?, proposal),
        (None, Some(id)) => CallRequest::resume(caller.of(library)?, id),
        _ => return Err(Failure::invalid("a call has either a proposal or an approval_id")),
    };

    let request = request
        .with_cancellation(cancellation)
        .waiting_up_to(Duration::from_millis(wait_ms.into()));
    Ok(if dry_run { request.dry_run() } else { request })
}

pub(super) async fn answer(library: &Library, method: &str, text: &str) -> Answered {
    let tools = &library.tools;

    match named(method, text)? {
        Method::Tools { caller } => written(&described(&tools.tools(&caller.of(library)?).await?)),
        Method::Offer { caller } => offer(library, caller).await,
        Method::Search { caller, query, limit } => {
            let caller = caller.of(library)?;
            written(&described(
                &tools.search(SearchRequest::new(&caller, &query, limit.unwrap_or(10))).await?,
            ))
        }
        Method::TextToSign { plan } => written(&ExecutionPlan::text_to_sign(&plan)?),
        Method::AcceptPlan { caller, plan } => written(
            &tools.accept_plan(&caller.of(library)?, &ExecutionPlan::from_json(&plan)?).await?,
        ),
        Method::DeriveMandate { caller, terms } => {
            written(&tools.derive_mandate(&caller.of(library)?, *terms).await?)
        }
        Method::Verify { outcome, public_key } => {
            verify(&outcome, &public_key.unwrap_or(tools.public_key()))
        }
        Method::Memorize { outcomes, derived } => memorize(library, &outcomes, derived).await,
    }
}

fn verify(given: &Value, key: &PublicKey) -> Answered {
    let outcome = CallOutcome::deserialize(given)
        .map_err(|error| Failure::invalid(format!("the outcome: {error}")))?;
    outcome.verify(key)?;

    // The host goes on to use its own JSON, in which reading may have passed over a member.
    let verified = json!(outcome);
    for part in ["attestation", "result", "runtime"] {
        if Digest::blake3_of(&given[part])? != Digest::blake3_of(&verified[part])? {
            let message = format!("its {part} has more or less than was attested");
            return Err(Error::new(ErrorKind::Integrity, message).into());
        }
    }
    written(&())
}

async fn offer(library: &Library, caller: GivenCaller) -> Answered {
    let caller = caller.of(library)?;

    #[cfg(feature = "toolbox")]
    let gcs_capability::Offer { tools, instructions, .. } = library.toolbox.offer(&caller).await?;
    #[cfg(not(feature = "toolbox"))]
    let (tools, instructions) = {
        let mut tools = library.tools.tools(&caller).await?;
        tools.retain(|tool| {
            tool.contract().source.kind == gcs_capability::contract::SourceKind::Operation
        });
        (tools, None::<String>)
    };
    written(&json!({ "tools": described(&tools), "instructions": instructions }))
}

/// Nothing is kept unless all of `outcomes` may be.
async fn memorize(library: &Library, outcomes: &[CallOutcome], derived: Option<Value>) -> Answered {
    let gate = MemoryGate::new([library.tools.public_key()]);
    let mut admitted =
        outcomes.iter().map(|outcome| gate.admit(outcome)).collect::<Result<Vec<_>, _>>()?;
    if let Some(content) = derived {
        admitted.push(Admitted::derive(&Vec::from_iter(&admitted), content, None)?);
    }

    let views =
        admitted.iter().map(|asset| library.tools.runtime_asset(library.admin.tenant(), asset));
    let views = views.collect::<Result<Vec<_>, _>>()?;
    library.remember(&views).await?;
    written(&Vec::from_iter(views.iter().map(|view| &view.id)))
}
