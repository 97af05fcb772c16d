//! What the list of tools costs a model, for `status`.

use std::collections::HashMap;

use gcs_capability::{ConnectorId, Host, Offer, ToolMode, Toolbox, ToolboxSettings};

use crate::failure::Outcome;
use crate::format::count;

pub(super) struct ListCost {
    /// What `gcs serve` offers by default.
    offer: Offer,
    /// The tokens of the whole list, and each connector's share.
    listed: usize,
    by_connector: HashMap<ConnectorId, usize>,
}

impl ListCost {
    pub(super) async fn of(host: &Host) -> Outcome<Self> {
        let toolbox = Toolbox::new(host.tools().clone());
        let offer = toolbox.offer(&host.caller()).await?;

        let mut settings = ToolboxSettings::default();
        settings.tools = ToolMode::All;
        let whole = toolbox.with_settings(settings).offer(&host.caller()).await?;

        let mut by_connector = HashMap::new();
        for tool in whole.tools.iter().take(whole.tool_count) {
            *by_connector.entry(tool.contract().provider.connector_id.clone()).or_default() +=
                tool.tokens();
        }
        Ok(Self { offer, listed: whole.tokens(), by_connector })
    }

    pub(super) fn tokens_of(&self, connector: &ConnectorId) -> usize {
        self.by_connector.get(connector).copied().unwrap_or(0)
    }

    pub(super) fn summary(&self) -> String {
        let listing = format!(
            "A list of {} costs a model about {} tokens",
            count(self.offer.tool_count, "tool"),
            self.listed
        );
        if self.offer.is_searched {
            format!(
                "{listing}. gcs serve offers search in its place, for about {}.",
                self.offer.tokens()
            )
        } else {
            listing + "."
        }
    }
}
