//! `grant`, which makes a mandate with one allowance.

use std::collections::BTreeSet;
use std::process::ExitCode;

use gcs_capability::policy::{FlowAllowance, FlowDestination};
use gcs_capability::{
    Allowance, Bound, CatalogEntry, Clock, ConnectorId, Host, Mandate, MandateId, MandateTerms,
    NetworkAccess, Pattern, SystemClock,
};
use serde::Serialize;
use serde_json::Value;

use super::call::read_arguments;
use super::mandate;
use super::paging::part_of;
use super::selection::some_matching;
use crate::arguments::{Grant, GrantAction};
use crate::failure::{Failure, Outcome};
use crate::format::joined;
use crate::format::mandate::holder_and_end;
use crate::home::Location;
use crate::terminal::Ui;
use crate::terminal::text::one_line;

/// A mandate as `--json` gives it here, with the id that `grant revoke` takes.
#[derive(Serialize)]
struct Granted<'a> {
    grant_id: &'a MandateId,
    #[serde(flatten)]
    mandate: &'a Mandate,
}

impl<'a> Granted<'a> {
    fn new(mandate: &'a Mandate) -> Self {
        Self { grant_id: &mandate.mandate_id, mandate }
    }
}

pub(super) async fn run(home: &Location, ui: &Ui, options: Grant) -> Outcome {
    let host = home.open_with_connectors(ui).await?;

    match &options.action {
        None => give(&host, ui, &options).await?,
        Some(GrantAction::List(paging)) => {
            let all = host.admin().mandates().list().await?;
            let shown = part_of(&all, *paging, ui)?;
            let granted: Vec<_> =
                shown.iter().map(|status| Granted::new(&status.mandate)).collect();
            ui.result(&granted, || mandate::listing(shown));
        }
        Some(GrantAction::Revoke { id }) => mandate::revoke(&host, ui, id).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn give(host: &Host, ui: &Ui, options: &Grant) -> Outcome<()> {
    let entries = match &options.pattern {
        Some(pattern) => some_matching(host, ui, pattern).await?.entries,
        None => Vec::new(),
    };

    let mut terms = MandateTerms::new("A standing grant").allow(allowance(host, options)?);
    if let Some(to) = &options.to {
        terms = terms.allow_flow(flow(host, options.from.as_ref(), to).await?);
    }
    if !options.everyone {
        terms = terms.for_user(options.user.as_deref().unwrap_or(host.user()));
    }
    terms.holder.session.clone_from(&options.session);
    terms.expires_at_ms =
        options.time.map(|time| SystemClock.now_ms().saturating_add(time.as_millis() as u64));

    let mandate = host.admin().mandates().sign(terms, &host.reviewer()).await?;
    ui.result(&Granted::new(&mandate), || {
        let allowed = joined(mandate.terms.lines());
        one_line(&format!(
            "Granted {allowed} ({}), as {}.",
            holder_and_end(&mandate),
            mandate.mandate_id
        ))
    });

    if options.to.is_none() {
        note_own_flow(ui, &entries);
    }
    Ok(())
}

fn allowance(host: &Host, options: &Grant) -> Outcome<Allowance> {
    let mut allowance = Allowance::new(options.pattern.clone().unwrap_or_else(Pattern::all));
    allowance.reads_only = options.reads_only;
    allowance.flows_only = options.to.is_some();
    allowance.other_arguments = Some(true);

    let arguments = match read_arguments(options.args.as_deref(), &host.config().limits)? {
        Value::Object(arguments) => arguments,
        _ if options.args.is_none() => Default::default(),
        _ => return Err(Failure::usage("--args must be a JSON object")),
    };
    for (name, value) in arguments {
        allowance = allowance.with(Allowance::name_of(&[name]), Bound::equals(value));
    }
    Ok(allowance)
}

async fn flow(host: &Host, from: Option<&ConnectorId>, to: &str) -> Outcome<FlowAllowance> {
    if let Some(source) = from {
        host.connectors().config(source)?;
    }
    let Ok(destination) = to.parse::<FlowDestination>() else {
        return Err(Failure::usage(
            "--to takes an origin such as https://example.com, connector:NAME, or model",
        ));
    };
    if let Some(name) = destination.connector_id() {
        host.connectors().config(&name)?;
        check_reaches_anywhere(host, &name).await?;
    }

    let mut flow = FlowAllowance::to(destination);
    flow.from = from.map(|source| [source.clone()].into());
    Ok(flow)
}

/// A grant for calls covers no flow, which a person may not expect of a connector's own data.
fn note_own_flow(ui: &Ui, entries: &[CatalogEntry]) {
    let mut contracts = entries.iter().filter_map(CatalogEntry::running);
    let sending_back = contracts.find(|contract| {
        !contract.is_read()
            && contract.privacy.default_scope.is_private()
            && contract.execution.network != NetworkAccess::None
    });
    let Some(contract) = sending_back else { return };

    let from = &contract.provider.connector_id;
    let declared = contract.execution.destinations.first();
    let to = declared.map_or(FlowDestination::connector(from), FlowDestination::origin);
    ui.note(&format!(
        "Results of {from} are private, so a write after one still asks, unless that flow is \
         granted too: --from {from} --to {to}"
    ));
}

/// Flows to any other connector are named by origin, so such a grant would never apply.
async fn check_reaches_anywhere(host: &Host, name: &ConnectorId) -> Outcome<()> {
    let entries = host.admin().list(&Pattern::connector(name)).await?.entries;
    let all = || entries.iter().map(|it| &it.contract.execution);
    if all().any(|it| it.network == NetworkAccess::Unrestricted) {
        return Ok(());
    }
    let origins: BTreeSet<_> =
        all().flat_map(|it| &it.destinations).map(|it| it.origin()).collect();
    Err(Failure::usage(match origins.is_empty() {
        true => format!("{name} uses no network, so data needs no grant to go there"),
        false => format!("{name} reaches only {}, so give that origin to --to", joined(origins)),
    }))
}
