//! Between a connector's proposals and review: sanitize, hash and validate each one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Error, Finding, OutputSchema, Result,
    Severity, ValidContract, canonical, json,
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::connector::{ContractProposal, Discovery};
use crate::lending::Loan;
use crate::limits::Limits;
use crate::report::Skipped;
use crate::sanitize::{Sanitizer, removal_excerpt};

const ANNOTATIONS: [&str; 3] = ["description", "title", "$comment"];
/// A thread is not worth starting for fewer.
const MIN_PER_THREAD: usize = 64;
const MAX_ORIGINALS: usize = 3;

/// What a connector offers, validated and hashed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// The valid contracts, in order of id.
    pub proposals: Vec<ContractProposal>,
    /// The operations that were left out.
    pub skipped: Vec<Skipped>,
}

pub(super) fn screen(
    discovery: Discovery,
    loan: &Loan,
    connector: &ConnectorRecord,
    limits: &Limits,
) -> Result<Inspection> {
    let Discovery { mut proposals, mut skipped } = discovery;
    // This one comes first, so that a correction of a single operation has the last word.
    if let Some(correction) = connector.corrections.get(Correction::EVERY_OPERATION) {
        for proposal in &mut proposals {
            correction.apply(&mut proposal.contract);
            proposal.evidence.push("the configuration corrects every operation".into());
        }
    }
    for (name, correction) in &connector.corrections {
        if name == Correction::EVERY_OPERATION {
            continue;
        }
        let is_meant = |it: &&mut ContractProposal| {
            it.contract.capability_id == &**name || it.contract.source.name == *name
        };
        match proposals.iter_mut().find(is_meant) {
            Some(proposal) => {
                correction.apply(&mut proposal.contract);
                proposal.evidence.push("the configuration corrects it".into());
            }
            None => skipped
                .push(Skipped::new(name, "a correction names it, but there is no such operation")),
        }
    }
    if proposals.len() > limits.max_operations {
        let what = format!("the connector has {} operations", proposals.len());
        return Err(Error::limit(&what, "max_operations", limits.max_operations));
    }
    let mut by_id = BTreeMap::<_, Vec<ContractProposal>>::new();
    for screened in screen_all(proposals, loan, connector) {
        match screened {
            Ok(valid) => by_id.entry(valid.contract.capability_id.clone()).or_default().push(valid),
            Err(invalid) => skipped.push(invalid),
        }
    }
    let mut proposals = Vec::with_capacity(by_id.len());
    for (id, mut claimants) in by_id {
        // Letting the first one win would let a provider choose, by order, what an id means.
        if claimants.len() == 1 {
            proposals.append(&mut claimants);
        }
        let reason = format!("several operations claim the id {id}");
        skipped.extend(
            claimants.into_iter().map(|rival| Skipped::new(rival.contract.source.name, &reason)),
        );
    }
    let mut sanitizer = loan.sanitizer();
    for Skipped { source, reason } in &mut skipped {
        sanitizer.string(source);
        sanitizer.string(reason);
    }
    Ok(Inspection { proposals, skipped })
}

/// On all cores, with the results in the order of the proposals.
fn screen_all(
    proposals: Vec<ContractProposal>,
    loan: &Loan,
    connector: &ConnectorRecord,
) -> Vec<Result<ContractProposal, Skipped>> {
    let helpers = (crate::task::cores() - 1).min(proposals.len() / MIN_PER_THREAD);
    let (waiting, done) =
        (Mutex::new(proposals.into_iter().enumerate()), Mutex::new(BTreeMap::new()));
    let work = || {
        for (at, proposal) in std::iter::from_fn(|| waiting.lock().next()) {
            let source = proposal.contract.source.name.clone();
            let screened = screen_one(proposal, loan, connector);
            done.lock().insert(at, screened.map_err(|error| Skipped::new(source, error)));
        }
    };
    std::thread::scope(|scope| {
        // If no thread can be started, this one does it all.
        (0..helpers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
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
    findings.extend(removals.into_iter().filter(|_| sanitizer.report.redacted_secrets == 0));
    let mut sanitizer = loan.sanitizer();
    evidence.iter_mut().for_each(|line| sanitizer.string(line));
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
    let is_annotated = |it: &&OutputSchema| {
        ANNOTATIONS.iter().any(|name| it.as_str().contains(&format!(r#""{name}":""#)))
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
