//! Between a connector's proposals and review: sanitize, hash and validate each one.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Error, Finding, OutputSchema, Result,
    SandboxRefusal, Severity, ValidContract, canonical, json,
};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::base::{Skipped, blocking, cores};
use crate::connections::{ConnectionSlot, LiveConnector};
use crate::connector::{ContractProposal, Discovery};
use crate::handles::Loan;
use crate::sanitize::{Sanitizer, removal_excerpt};

const ANNOTATIONS: [&str; 3] = ["description", "title", "$comment"];
/// A thread is not worth starting for fewer.
const MIN_PER_THREAD: usize = 64;
const MAX_ORIGINALS: usize = 3;

/// What a connector offers, validated and hashed.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The valid contracts, in order of id.
    pub proposals: Vec<ContractProposal>,
    /// The operations that were left out.
    pub skipped: Vec<Skipped>,
    /// The hosts that its program asked for meanwhile, and did without.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<SandboxRefusal>,
}

/// Asks a connector what it offers, on `slot` or on any connection, and screens that. Nothing is
/// stored.
pub(crate) async fn inspect(
    live: &Arc<LiveConnector>,
    slot: Option<&Arc<ConnectionSlot>>,
) -> Result<Inspection> {
    let began = Instant::now();
    let loan = live.shared_loan();
    let discovery = live.discover(slot).await.map_err(|error| loan.explain(error, began))?;
    let refusals = loan.hosts_refused(began);

    let live = Arc::clone(live);
    let inspection = blocking(move || screen(discovery, &live)).await?;
    Ok(Inspection { refusals, ..inspection })
}

fn screen(mut discovery: Discovery, live: &LiveConnector) -> Result<Inspection> {
    let connector = live.record();
    apply_corrections(&mut discovery, connector);
    let Discovery { proposals, mut skipped } = discovery;

    let most = live.lender.limits().max_operations;
    if proposals.len() > most {
        let what = format!("the connector has {} operations", proposals.len());
        return Err(Error::limit(&what, "max_operations", most));
    }

    let mut by_id = BTreeMap::<_, Vec<ContractProposal>>::new();
    for screened in screen_all(proposals, live.shared_loan(), connector) {
        match screened {
            Ok(valid) => by_id.entry(valid.contract.capability_id.clone()).or_default().push(valid),
            Err(invalid) => skipped.push(invalid),
        }
    }

    let mut proposals = Vec::with_capacity(by_id.len());
    for (id, claimants) in by_id {
        if claimants.len() == 1 {
            proposals.extend(claimants);
            continue;
        }

        // Letting the first one win would let a provider choose, by order, what an id means.
        let reason = format!("several operations claim the id {id}");
        for rival in claimants {
            skipped.push(Skipped::new(rival.contract.source.name, &reason));
        }
    }

    // These quote the provider.
    let mut sanitizer = live.shared_loan().sanitizer();
    for Skipped { source, reason } in &mut skipped {
        sanitizer.string(source);
        sanitizer.string(reason);
    }
    Ok(Inspection { proposals, skipped, refusals: Vec::new() })
}

/// Makes the corrections that the connector's configuration has.
fn apply_corrections(discovery: &mut Discovery, connector: &ConnectorRecord) {
    // This one comes first, so that a correction of a single operation has the last word.
    if let Some(correction) = connector.corrections.get(Correction::EVERY_OPERATION) {
        for proposal in &mut discovery.proposals {
            correction.apply(&mut proposal.contract);
            proposal.evidence.push("the configuration corrects every operation".into());
        }
    }

    for (name, correction) in &connector.corrections {
        if name == Correction::EVERY_OPERATION {
            continue;
        }

        let is_meant = |contract: &CapabilityContract| {
            contract.capability_id == &**name || contract.source.name == *name
        };
        match discovery.proposals.iter_mut().find(|proposal| is_meant(&proposal.contract)) {
            Some(proposal) => {
                correction.apply(&mut proposal.contract);
                proposal.evidence.push("the configuration corrects it".into());
            }
            None => {
                let reason = "a correction names it, but there is no such operation";
                discovery.skipped.push(Skipped::new(name, reason));
            }
        }
    }
}

/// Screens on all cores, and returns the results in the order of the proposals.
fn screen_all(
    proposals: Vec<ContractProposal>,
    loan: &Loan,
    connector: &ConnectorRecord,
) -> Vec<Result<ContractProposal, Skipped>> {
    let helpers = (cores() - 1).min(proposals.len() / MIN_PER_THREAD);
    let waiting = Mutex::new(proposals.into_iter().enumerate());
    let done = Mutex::new(BTreeMap::new());

    let work = || {
        for (at, proposal) in std::iter::from_fn(|| waiting.lock().next()) {
            let source = proposal.contract.source.name.clone();
            let screened = screen_one(proposal, loan, connector);
            done.lock().insert(at, screened.map_err(|error| Skipped::new(source, error)));
        }
    };
    std::thread::scope(|scope| {
        // If no thread can be started, this one does it all.
        for _ in 0..helpers {
            let _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    done.into_inner().into_values().collect()
}

fn screen_one(
    proposal: ContractProposal,
    loan: &Loan,
    connector: &ConnectorRecord,
) -> Result<ContractProposal> {
    let ContractProposal { mut contract, mut evidence, mut findings, tool_name } = proposal;
    let values = [&contract.input_schema, &contract.binding];
    if values.into_iter().any(|value| json::is_deeper_than(value, json::NESTING_CEILING)) {
        return Err(Error::invalid("its schemas are nested too deeply"));
    }

    let mut sanitizer = loan.detecting_sanitizer(false);
    let removals = clean_descriptions(&mut contract, &mut sanitizer);
    findings.extend(sanitizer.findings()?);
    // Hidden characters can split a secret, which would then be spelt out with them.
    if sanitizer.report.redacted_secrets == 0 {
        findings.extend(removals);
    }

    let mut sanitizer = loan.sanitizer();
    for line in &mut evidence {
        sanitizer.string(line);
    }

    contract.seal()?;
    let text = canonical::to_string(&contract)?;
    if sanitizer.holds_secret(text.as_bytes()) {
        return Err(Error::invalid("its declaration repeats the connector's secret"));
    }
    // Names and allowed values go to the provider as they are, so they can only be pointed out.
    if !text.is_ascii() && sanitizer.clean(&text) != text {
        let message = "a name or value in the contract holds characters that a person cannot see";
        findings.push(Finding::new("hidden_characters_in_schema", Severity::Warning, message));
    }

    let contract = ValidContract::check(contract, connector)?.into_inner();
    Ok(ContractProposal { contract, evidence, findings, tool_name })
}

/// Returns, for a reviewer, how the first few texts that had to be cleaned were written.
fn clean_descriptions(
    contract: &mut CapabilityContract,
    sanitizer: &mut Sanitizer,
) -> Vec<Finding> {
    let mut originals = Vec::new();
    let mut clean = |text: &mut String| {
        if let Cow::Owned(cleaned) = sanitizer.clean(text) {
            if originals.len() < MAX_ORIGINALS && cleaned != *text {
                let message = format!("as it was written: {}", removal_excerpt(text, &cleaned));
                originals.push(Finding::new("original_text", Severity::Info, message));
            }
            *text = cleaned;
        }
    };

    clean(&mut contract.description);
    visit_annotations(&mut contract.binding, &mut clean);
    visit_annotations(&mut contract.input_schema, &mut clean);

    // An output schema is kept as text, and is parsed only if it has something to clean.
    let is_annotated = |schema: &&OutputSchema| {
        ANNOTATIONS.iter().any(|name| schema.as_str().contains(&format!(r#""{name}":""#)))
    };
    if let Some(mut schema) =
        contract.output_schema.as_ref().filter(is_annotated).map(OutputSchema::to_value)
    {
        visit_annotations(&mut schema, &mut clean);
        contract.output_schema = OutputSchema::new(&schema).ok();
    }
    originals
}

fn visit_annotations(schema: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| visit_annotations(item, visit)),
        Value::Object(members) => {
            for (keyword, value) in members {
                match (keyword.as_str(), value) {
                    (keyword, Value::String(text)) if ANNOTATIONS.contains(&keyword) => visit(text),
                    (_, value) => visit_annotations(value, visit),
                }
            }
        }
        _ => {}
    }
}
