//! Between a connector's proposals and review: sanitize, hash and validate each one.

use std::collections::BTreeMap;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, Finding, Result, Severity, ValidContract,
    canonical, json,
};
use serde_json::Value;

use crate::connector::{Discovery, Proposal, Skipped};
use crate::lending::Loan;
use crate::limits::Limits;
use crate::sanitize::Sanitizer;

/// What a connector offers, validated and hashed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inspection {
    /// The valid contracts, in order of id.
    pub proposals: Vec<Proposal>,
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
    for (name, correction) in &connector.corrections {
        let is_meant = |it: &&mut Proposal| {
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
    let mut by_id = BTreeMap::<_, Vec<Proposal>>::new();
    for proposal in proposals {
        let source = proposal.contract.source.name.clone();
        match screen_one(proposal, loan, connector) {
            Ok(valid) => by_id.entry(valid.contract.capability_id.clone()).or_default().push(valid),
            Err(error) => skipped.push(Skipped::new(source, error)),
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

fn screen_one(proposal: Proposal, loan: &Loan, connector: &ConnectorRecord) -> Result<Proposal> {
    let Proposal { mut contract, mut evidence, mut findings, tool_name } = proposal;
    let values =
        [&contract.input_schema, &contract.binding].into_iter().chain(&contract.output_schema);
    if values.into_iter().any(|value| json::is_deeper_than(value, json::NESTING_CEILING)) {
        return Err(Error::invalid("its schemas are nested too deeply"));
    }
    let mut sanitizer = loan.detecting_sanitizer(false);
    clean_descriptions(&mut contract, &mut sanitizer);
    findings.extend(sanitizer.findings()?);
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
    Ok(Proposal { contract, evidence, findings, tool_name })
}

fn clean_descriptions(contract: &mut CapabilityContract, sanitizer: &mut Sanitizer) {
    sanitizer.string(&mut contract.description);
    clean_annotations(&mut contract.binding, sanitizer);
    clean_annotations(&mut contract.input_schema, sanitizer);
    if let Some(schema) = &mut contract.output_schema {
        clean_annotations(schema, sanitizer);
    }
}

fn clean_annotations(schema: &mut Value, sanitizer: &mut Sanitizer) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| clean_annotations(item, sanitizer)),
        Value::Object(members) => {
            for (keyword, value) in members {
                match (keyword.as_str(), value) {
                    ("description" | "title" | "$comment", Value::String(text)) => {
                        sanitizer.string(text)
                    }
                    (_, value) => clean_annotations(value, sanitizer),
                }
            }
        }
        _ => {}
    }
}
