//! Which tools a caller is shown.

use std::sync::Arc;

use gcs_contract::{Caller, Pattern, Result, ReviewState};

use super::registry::Registry;
use crate::model::Tool;

/// The approved contracts as they stood at one revision.
#[derive(Default)]
pub(super) struct Offering {
    revision: Option<u64>,
    /// Another connector of the same name may have other resources, so these are compared too.
    connectors: Vec<std::sync::Weak<super::Attachment>>,
    tools: Arc<[Tool]>,
}

impl Registry {
    pub(crate) async fn tools(&self, caller: &Caller) -> Result<Vec<Tool>> {
        let may_use = |tool: &&Tool| {
            let contract = tool.contract();
            let Ok(attachment) = self.attachment(&contract.provider.connector_id) else {
                return false;
            };
            caller
                .privacy_scope
                .is_none_or(|scope| contract.privacy.supported_scopes.contains(&scope))
                && attachment.record().includes(&contract.capability_id)
                && attachment.lender.check_credentials(contract, caller).is_ok()
                && self.services.policy.offers(caller, contract)
        };
        Ok(self.approved_tools().await?.iter().filter(may_use).cloned().collect())
    }

    async fn approved_tools(&self) -> Result<Arc<[Tool]>> {
        let revision = Some(self.store().revision().await?);
        let connectors: Vec<_> = self.attachments().iter().map(Arc::downgrade).collect();
        let mut offering = self.offering.lock().await;
        let same = offering
            .connectors
            .iter()
            .map(|it| it.as_ptr())
            .eq(connectors.iter().map(|it| it.as_ptr()));
        if offering.revision != revision || !same {
            let entries = self.list(&Pattern::all()).await?.entries.into_iter();
            let approved =
                entries.filter(|entry| entry.state == ReviewState::Approved && entry.available);
            let tools = approved.map(|entry| Tool::new(entry.tool_name, entry.contract)).collect();
            *offering = Offering { revision, connectors, tools };
        }
        Ok(Arc::clone(&offering.tools))
    }
}
