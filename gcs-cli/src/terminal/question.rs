//! A waiting call as a person reads it before saying yes.

use gcs_capability::{ApprovalRequest, Briefing};

use crate::format::session::reset_advice_for;
use crate::format::{joined, time};

pub(crate) async fn about(request: &ApprovalRequest) -> String {
    let mut text = Briefing::with_local_files(request).await.to_string();

    let credentials = &request.dry_run.simulated_effects.secrets_required;
    if !credentials.is_empty() {
        text += &format!("\nCredentials: {}.", joined(credentials));
    }
    if let Some(advice) = reset_advice_for(request) {
        text += &format!("\n{advice}");
    }
    text + &format!("\nApproval {}, until {}.", request.approval_id, time(request.expires_at_ms))
}

/// The ways to say yes, numbered from 1.
pub(crate) fn choices(request: &ApprovalRequest) -> String {
    let mut lines = Vec::new();
    for (choice, number) in request.choices("").iter().zip(1..) {
        let once = if choice.terms.is_none() && request.mandate.is_none() { " once" } else { "" };
        lines.push(format!("  {number}. {}{once}", choice.label));
    }
    lines.join("\n")
}
