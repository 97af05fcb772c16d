//! The proof that a person approved exactly this contract, for exactly these resources.

use std::ops::Deref;
use std::sync::OnceLock;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Domain, Error, ErrorKind, PublicKey, Result, Review,
    ReviewedItem, SchemaValidator, Sealed, TenantId, ValidContract,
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
    output: OnceLock<Option<SchemaValidator>>,
}

impl ApprovedContract {
    pub(crate) fn verify(
        stored: &[u8],
        review: &Sealed,
        approver_keys: &[PublicKey],
        tenant: &TenantId,
        connector: &ConnectorRecord,
    ) -> Result<Self> {
        let damaged = |error: Error| Error::new(ErrorKind::Integrity, error.message());
        let contract = CapabilityContract::from_json(stored).map_err(damaged)?;
        let review: Review = review.open(Domain::Review, approver_keys).map_err(damaged)?;
        let item = ReviewedItem::new(&contract, contract.resources(&connector.authority).hash()?);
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
                "its folders, credentials or command changed after it was approved".into(),
            );
        }
        match ValidContract::check(contract, connector) {
            Ok(contract) => {
                let input = SchemaValidator::compile(&contract.input_schema)?;
                let argument_names = ArgumentNames::of(&contract.input_schema);
                Ok(Self { contract, review, input, argument_names, output: OnceLock::new() })
            }
            Err(problems) => unapproved(format!("it no longer fits its connector: {problems}")),
        }
    }

    /// Who approved it, and when.
    pub fn review(&self) -> &Review {
        &self.review
    }

    pub(crate) fn input_validator(&self) -> &SchemaValidator {
        &self.input
    }

    pub(crate) fn output_validator(&self) -> Option<&SchemaValidator> {
        let compile = || SchemaValidator::compile(self.contract.output_schema.as_ref()?).ok();
        self.output.get_or_init(compile).as_ref()
    }
}

impl Deref for ApprovedContract {
    type Target = CapabilityContract;

    fn deref(&self) -> &CapabilityContract {
        &self.contract
    }
}
