//! Reading a mandate, showing it, and matching calls against it.

use std::sync::LazyLock;

use gcs_capability::{
    Admin, CallRequest, CallStatus, Caller, Clock, ErrorKind, Intermediary, MandateFile,
    MandateTerms, ModelLocation, Reviewer, SystemClock, ToolIntermediary, ToolProposal, json,
};
use serde_json::Value;

use crate::block_on;
use crate::connectors::approved_shop;

static SHOP: LazyLock<(Intermediary, Admin)> = LazyLock::new(approved_shop);

/// A fence, the terms of a mandate that is derived from it, and a call's arguments, with `---` lines
/// between them. The derived one admits no call that the fence does not.
pub fn mandate(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let [fence, narrower, arguments] = text.splitn(3, "\n---\n").collect::<Vec<_>>()[..] else {
        return;
    };
    let (Some(fence), Some(narrower)) = (terms(fence), terms(narrower)) else { return };
    let Ok(arguments) = json::parse(arguments.as_bytes(), 32) else { return };

    let (tools, admin) = &*SHOP;
    let owner = Reviewer::admin("owner");
    block_on(async {
        let fence = match admin.mandates().fence(fence, &owner).await {
            Ok(fence) => fence.mandate_id,
            Err(error) => return assert_ne!(error.kind(), ErrorKind::Internal, "{error}"),
        };

        let caller = Caller::new("agent").with_model(ModelLocation::Local).under(fence.clone());
        let is_in_fence = admits(tools, caller.clone(), &arguments).await;
        if let Ok(derived) = tools.derive_mandate(&caller, narrower).await {
            assert!(
                !admits(tools, caller.under(derived.mandate_id), &arguments).await || is_in_fence
            );
        }
        // It may have lapsed already.
        let _ = admin.mandates().revoke(&fence, &owner).await;
    });
}

fn terms(text: &str) -> Option<MandateTerms> {
    let terms = MandateFile::parse(text, "/".as_ref()).ok()?.terms(None, SystemClock.now_ms());
    assert!(terms.lines().iter().all(|line| !line.is_empty()));
    Some(terms)
}

async fn admits(tools: &Intermediary, caller: Caller, arguments: &Value) -> bool {
    let outcome = tools
        .call(
            CallRequest::new(caller, ToolProposal::new("api.put_item", arguments.clone()))
                .dry_run(),
        )
        .await;
    assert!(
        outcome.error.as_ref().is_none_or(|error| error.kind() != ErrorKind::Internal),
        "{:?}",
        outcome.error
    );
    outcome.error.is_none() && outcome.status != CallStatus::Denied
}
