//! `--may-receive`, of `add` and `approve`.

use gcs_capability::{ConnectorId, Host};

use crate::arguments::Recipient;
use crate::failure::{Failure, Outcome};
use crate::format::joined;
use crate::terminal::Ui;

const ALL: &str = "all";

/// The connectors whose data is meant, or `None` without the option. An empty list means all.
pub(super) fn sources(host: &Host, recipient: &Recipient) -> Outcome<Option<Vec<ConnectorId>>> {
    let names = &recipient.may_receive;

    match &names[..] {
        [] => Ok(None),
        [only] if *only == ALL => Ok(Some(Vec::new())),
        _ if names.iter().any(|name| *name == ALL) => {
            Err(Failure::usage("--may-receive takes all, or names, but not both"))
        }
        _ => {
            for name in names {
                host.connectors().config(name)?;
            }
            Ok(Some(names.clone()))
        }
    }
}

pub(super) async fn trust(
    host: &Host,
    ui: &Ui,
    connector: &ConnectorId,
    sources: &[ConnectorId],
) -> Outcome<()> {
    // Its own data is always among what it may receive, or a second write would ask after all.
    let mut sources = sources.to_vec();
    if !sources.is_empty() {
        sources.push(connector.clone());
    }

    let trusting =
        host.admin().mandates().trust_provider(connector, &sources, &host.reviewer()).await;
    let mandate = trusting.map_err(|error| error.context("all is done but for --may-receive"))?;

    let flows = joined(mandate.terms.flows.iter().flatten());
    ui.note(&format!(
        "The mandate {} allows {flows}. It holds for {} alone; for a shared server, see gcs grant --everyone.",
        mandate.mandate_id,
        host.user()
    ));
    Ok(())
}
