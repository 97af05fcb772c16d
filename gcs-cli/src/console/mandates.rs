//! The mandates that stand, and letting a provider receive private data.

use axum::extract::Path;
use gcs_capability::admin::MandateStatus;
use gcs_capability::audit::{LogQuery, LogRecord};
use gcs_capability::{CapabilityContract, ConnectorId, Error, NetworkAccess};
use maud::{Markup, html};

use super::fields::Fields;
use super::pager::{PAGE, Pager};
use super::visit::Visit;
use super::web::Answered;
use super::widgets::{empty, heading, table, text};
use crate::format::mandate::{authority, holder_and_end, limits, spent};
use crate::format::{count, joined, time};

/// Calls that no mandate counts are looked for among this many of the log's records.
const RECORDS_READ: usize = 2000;

pub(super) async fn list(console: Visit, query: Fields) -> Answered {
    let admin = console.admin();
    let mut all = admin.mandates().list().await?;
    if let Some(user) = console.limited_to() {
        all.retain(|status| status.mandate.terms.holder.user.as_deref() == Some(user));
    }
    // A log that cannot be read must not keep anybody from revoking.
    let records = admin.audit().find(&LogQuery::last(RECORDS_READ)).await.ok();

    let pager = Pager::new(&query).within(all.len());
    let rows = all
        .iter()
        .rev()
        .skip(pager.skipped())
        .take(PAGE)
        .map(|status| row(status, records.as_deref()));
    let content = html! {
        (heading("Mandates", "What may run without asking, and the fences that callers carry. Revoking one holds from the next call on."))
        section.card.flush #mandates {
            @if all.is_empty() { (empty("No mandate stands", html! { "An answer that lasts makes one" @if console.identity().is_none() { ", as do " code { "gcs mandate create" } " and " code { "gcs grant" } } "." })) }
            @else { (table(["Mandate", "Allows", "Holds", "Spent", ""], rows)) }
        }
        (pager.links(all.len(), |page| format!("mandates?page={page}")))
    };
    Ok(console.page("mandates", "Mandates", content))
}

fn row(status: &MandateStatus, records: Option<&[LogRecord]>) -> [Markup; 5] {
    let mandate = &status.mandate;
    let id = &mandate.mandate_id;

    let ran_under_it = |record: &&LogRecord| matches!(record, LogRecord::Attestation(call) if call.safe_to_execute && call.call.mandate_ids.contains(id));
    let lately = records.map(|records| count(records.iter().filter(ran_under_it).count(), "call"));

    [
        html! { code { (id) } br; span.quiet { (time(mandate.created_at_ms)) } },
        html! {
            ul { @for line in limits(mandate) { li { (text(line)) } } }
            span.quiet { "For: " q { (text(&mandate.terms.purpose)) } }
        },
        html! { (text(holder_and_end(mandate))) br; span.quiet { "signed by " (text(authority(mandate))) } },
        html! {
            @if mandate.terms.is_counted() { (spent(status)) }
            @else if let Some(calls) = lately { (calls) span.quiet { " in the log's latest 2,000 records" } }
        },
        html! { form method="post" action={ "mandates/" (id) "/revoke" } { button.button.danger { "Revoke" } } },
    ]
}

pub(super) async fn revoke(console: Visit, Path(id): Path<String>) -> Answered {
    console.admin().mandates().revoke(&id.parse()?, &console.reviewer()).await?;

    let notice = format!(
        "Revoked the mandate {id}. Its calls ask again, unless another one below covers them."
    );
    Ok(console.done("mandates", notice).await)
}

/// The form that lets the provider of `contract` receive private data. It is empty unless the
/// contract names where it sends.
pub(super) fn provider_form(console: &Visit, contract: &CapabilityContract) -> Markup {
    let own = &contract.provider.connector_id;
    let connectors = console.admin().connectors().in_use();

    html! {
        @if contract.execution.network == NetworkAccess::Declared {
            details.card {
                summary { "Let " (own) " receive private data without asking" }
                p.quiet { "Its changes still ask. This holds for all of its contracts, until you revoke it under Mandates." }
                form.actions method="post" action={ "connectors/" (own) "/trust" } {
                    @for name in connectors.iter().map(|record| &record.connector_id).filter(|name| *name != own) {
                        label.check { input type="checkbox" name="source" value=(name); (name) }
                    }
                    button.button name="which" value="ticked" { "Its own data, and that of the ticked connectors" }
                    button.button name="which" value="all" { "All my private data" }
                }
            }
        }
    }
}

pub(super) async fn trust_provider(
    console: Visit,
    Path(id): Path<String>,
    form: String,
) -> Answered {
    let form = Fields::parse(&form);
    let id: ConnectorId = id.parse()?;

    let sources = match form.get("which") {
        "all" => Vec::new(),
        "ticked" => {
            form.all("source").chain([id.as_str()]).map(str::parse).collect::<Result<_, _>>()?
        }
        _ => return Err(Error::invalid("the form does not say whose data").into()),
    };
    let mandate =
        console.admin().mandates().trust_provider(&id, &sources, &console.reviewer()).await?;

    let flows = joined(mandate.terms.flows.iter().flatten());
    Ok(console
        .done("mandates", format!("The mandate {} allows {flows}.", mandate.mandate_id))
        .await)
}
