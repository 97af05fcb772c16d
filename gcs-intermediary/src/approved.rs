//! The proof that a person approved exactly this contract, for exactly these resources.

use std::ops::Deref;
use std::sync::OnceLock;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Digest, Error, ErrorKind, PrivacyScope,
    PublicKey, Result, Review, ReviewedItem, SchemaValidator, Sealed, SigningDomain, TenantId,
    ValidContract,
};

use crate::model::ArgumentNames;

/// A contract that may run.
///
/// It cannot be constructed, cloned or deserialized. The intermediary rebuilds it from the stored
/// bytes, by checking their hash, the approver's signature and the connector's configuration.
#[derive(Debug)]
pub struct ApprovedContract {
    contract: ValidContract,
    review: Review,
    input: SchemaValidator,
    pub(crate) argument_names: ArgumentNames,
    /// Tells apart the credentials and programs that calls use.
    identity: Digest,
    /// The scope of its provider's own results.
    pub(crate) scope: PrivacyScope,
    output: OnceLock<Option<SchemaValidator>>,
}

impl ApprovedContract {
    pub(crate) fn verify(
        stored: &[u8],
        review: &Sealed,
        approver_keys: &[PublicKey],
        tenant: &TenantId,
        connector: &ConnectorRecord,
        new_arguments: &[String],
        amendment: Option<&Correction>,
    ) -> Result<Self> {
        let damaged = |error: Error| Error::new(ErrorKind::Integrity, error.message());
        let contract = CapabilityContract::from_json(stored).map_err(damaged)?;
        let review: Review = review.open(SigningDomain::Review, approver_keys).map_err(damaged)?;
        let mut item =
            ReviewedItem::new(&contract, contract.resources(&connector.authority).hash()?);
        // A signature that came after the approval was not pinned by it.
        item.provider_key = item.provider_key.filter(|_| review.item.provider_key.is_some());
        let unapproved = |why: String| Err(Error::new(ErrorKind::NotApproved, why));
        if review.tenant != *tenant || review.item.contract_hash != item.contract_hash {
            return Err(damaged(Error::invalid(
                "the stored contract is not the one that was approved",
            )));
        }
        if !review.state.runs() {
            return unapproved(format!("it is {}", review.state));
        }
        if review.item != item {
            return unapproved(
                "its folders, credentials, command or signature changed after it was approved"
                    .into(),
            );
        }
        match ValidContract::check(contract, connector) {
            Ok(contract) => {
                let input = SchemaValidator::compile(&refusing(
                    contract.input_schema.clone(),
                    new_arguments,
                ))?;
                let argument_names = ArgumentNames::of(&contract.input_schema);
                Ok(Self {
                    identity: identity_of(&contract, connector)?,
                    scope: scope_of(&contract, connector, amendment),
                    contract,
                    review,
                    input,
                    argument_names,
                    output: OnceLock::new(),
                })
            }
            Err(problems) => unapproved(format!("it no longer fits its connector: {problems}")),
        }
    }

    /// Who approved it, and when.
    pub fn review(&self) -> &Review {
        &self.review
    }

    /// Stands for the account that a call uses. `given_ms` is when its brokered credential was given,
    /// or 0. All of the broker's references look alike, so the connector and that time tell them apart.
    pub(crate) fn identity(&self, given_ms: u64) -> Result<Digest> {
        if given_ms == 0 {
            return Ok(self.identity);
        }
        Digest::sha256_of(&(self.identity, &self.provider.connector_id, given_ms))
    }

    pub(crate) fn input_validator(&self) -> &SchemaValidator {
        &self.input
    }

    pub(crate) fn output_validator(&self) -> Option<&SchemaValidator> {
        let compile =
            || SchemaValidator::compile(&self.contract.output_schema.as_ref()?.to_value()).ok();
        self.output.get_or_init(compile).as_ref()
    }
}

impl Deref for ApprovedContract {
    type Target = CapabilityContract;

    fn deref(&self) -> &CapabilityContract {
        &self.contract
    }
}

fn identity_of(contract: &CapabilityContract, connector: &ConnectorRecord) -> Result<Digest> {
    let resources = contract.resources(&connector.authority);
    let identity = Digest::sha256_of(&(resources.credentials, resources.programs))?;

    // One origin can have many accounts that need no credential of ours: a database's roles, or
    // MCP endpoints that differ in their path or headers.
    match contract.binding.get("login").or(contract.binding.get("endpoint")) {
        Some(account) => Digest::sha256_of(&(identity, account)),
        None => Ok(identity),
    }
}

/// A connector cannot declare a service on this machine or a private network public. A person can.
pub(crate) fn scope_of(
    contract: &CapabilityContract,
    connector: &ConnectorRecord,
    amendment: Option<&Correction>,
) -> PrivacyScope {
    let declared = contract.privacy.default_scope;
    let configured = connector.corrections.iter().filter(|(name, correction)| {
        [Correction::EVERY_OPERATION, contract.capability_id.as_str(), &contract.source.name]
            .contains(&name.as_str())
            || correction.id.as_ref() == Some(&contract.capability_id)
    });
    let mut corrections = configured.map(|(_, correction)| correction).chain(amendment);
    let is_chosen = corrections.any(|correction| correction.default_scope == Some(declared));

    if contract.reaches_inward() && !declared.is_private() && !is_chosen {
        PrivacyScope::UserPrivate
    } else {
        declared
    }
}

/// A schema that allows unlisted arguments must still refuse those that nobody has reviewed.
fn refusing(mut schema: serde_json::Value, pointers: &[String]) -> serde_json::Value {
    for (parent, name) in pointers.iter().filter_map(|pointer| pointer.rsplit_once("/properties/"))
    {
        if let Some(object) = schema.pointer_mut(parent).filter(|it| {
            it.is_object() && it.get("properties").is_none_or(serde_json::Value::is_object)
        }) {
            object["properties"][gcs_contract::json::pointer_name(name)] = false.into();
        }
    }
    schema
}
