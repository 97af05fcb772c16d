//! The proof that a person approved exactly this contract, for exactly these resources.

use std::ops::Deref;
use std::sync::OnceLock;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Correction, Digest, Error, ErrorKind, PrivacyScope,
    PublicKey, Result, Review, ReviewedItem, SchemaValidator, Sealed, SigningDomain, TenantId,
    ValidContract, json,
};
use serde_json::Value;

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
    /// Compiled on first use, since many contracts are never called.
    output: OnceLock<Option<SchemaValidator>>,
}

/// What the catalog holds about an approval, before anything of it is believed.
pub(crate) struct StoredApproval {
    pub(crate) contract: Vec<u8>,
    pub(crate) review: Sealed,
    /// Pointers to the arguments that the provider has added since.
    pub(crate) new_arguments: Vec<String>,
    /// The correction that was made in review.
    pub(crate) correction: Option<Correction>,
}

impl ApprovedContract {
    pub(crate) fn verify(
        stored: &StoredApproval,
        approver_keys: &[PublicKey],
        tenant: &TenantId,
        connector: &ConnectorRecord,
    ) -> Result<Self> {
        let damaged = |error: Error| Error::new(ErrorKind::Integrity, error.message());
        let contract = CapabilityContract::from_json(&stored.contract).map_err(damaged)?;
        let review: Review =
            stored.review.open(SigningDomain::Review, approver_keys).map_err(damaged)?;
        check_review(&review, &contract, tenant, connector)?;

        let contract = ValidContract::check(contract, connector).map_err(|problems| {
            Error::new(
                ErrorKind::NotApproved,
                format!("it no longer fits its connector: {problems}"),
            )
        })?;
        let schema = refusing(contract.input_schema.clone(), &stored.new_arguments);

        Ok(Self {
            input: SchemaValidator::compile(&schema)?,
            argument_names: ArgumentNames::of(&contract.input_schema),
            identity: identity_of(&contract, connector)?,
            scope: result_scope(&contract, connector, stored.correction.as_ref()),
            output: OnceLock::new(),
            contract,
            review,
        })
    }

    /// Who approved the contract, and when.
    pub fn review(&self) -> &Review {
        &self.review
    }

    /// Stands for the account that a call uses.
    ///
    /// `given_ms` is when the call's brokered credential was given, or 0. All of the broker's
    /// references look alike, so the connector and that time tell them apart.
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
        let compile = || {
            let schema = self.contract.output_schema.as_ref()?;
            SchemaValidator::compile(&schema.to_value()).ok()
        };
        self.output.get_or_init(compile).as_ref()
    }
}

impl Deref for ApprovedContract {
    type Target = CapabilityContract;

    fn deref(&self) -> &CapabilityContract {
        &self.contract
    }
}

/// Fails unless `review` lets this very contract run, with the resources that it has now.
fn check_review(
    review: &Review,
    contract: &CapabilityContract,
    tenant: &TenantId,
    connector: &ConnectorRecord,
) -> Result<()> {
    let mut item = ReviewedItem::new(contract, contract.resources(&connector.authority).hash()?);
    // A provider's signature that came after the approval was not pinned by it.
    if review.item.provider_key.is_none() {
        item.provider_key = None;
    }

    if review.tenant != *tenant || review.item.contract_hash != item.contract_hash {
        let message = "the stored contract is not the one that was approved";
        return Err(Error::new(ErrorKind::Integrity, message));
    }
    if !review.state.runs() {
        return Err(Error::new(ErrorKind::NotApproved, format!("it is {}", review.state)));
    }
    if review.item != item {
        let message =
            "its folders, credentials, command or signature changed after it was approved";
        return Err(Error::new(ErrorKind::NotApproved, message));
    }
    Ok(())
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

/// The scope of a contract's results.
///
/// A connector cannot declare a service on this machine or a private network public. A person can,
/// by a correction in the configuration or in review.
pub(crate) fn result_scope(
    contract: &CapabilityContract,
    connector: &ConnectorRecord,
    made_in_review: Option<&Correction>,
) -> PrivacyScope {
    let declared = contract.privacy.default_scope;
    if declared.is_private() || !contract.reaches_inward() {
        return declared;
    }

    let names =
        [Correction::EVERY_OPERATION, contract.capability_id.as_str(), &contract.source.name];
    let configured = connector.corrections.iter().filter(|(name, correction)| {
        names.contains(&name.as_str()) || correction.id.as_ref() == Some(&contract.capability_id)
    });
    let mut corrections = configured.map(|(_, correction)| correction).chain(made_in_review);

    let is_chosen = corrections.any(|correction| correction.default_scope == Some(declared));
    if is_chosen { declared } else { PrivacyScope::UserPrivate }
}

/// `schema` with the arguments at `pointers` forbidden. A schema that allows unlisted arguments
/// must still refuse those that nobody has reviewed.
fn refusing(mut schema: Value, pointers: &[String]) -> Value {
    for pointer in pointers {
        let Some((parent, name)) = pointer.rsplit_once("/properties/") else { continue };
        let Some(object) = schema.pointer_mut(parent) else { continue };

        // Indexing anything else would panic.
        if object.is_object() && object.get("properties").is_none_or(Value::is_object) {
            object["properties"][json::pointer_name(name)] = false.into();
        }
    }
    schema
}
