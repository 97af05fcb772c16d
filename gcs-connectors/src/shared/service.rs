//! An account on a server, and the contracts that use it.

use std::collections::BTreeSet;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, CredentialReference, Destination, Error, ErrorKind,
    HttpRequest, Name, OperationClass, ProviderId, Result, Step, TrustClass,
};
use gcs_intermediary::{ContractProposal, Permit};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{arguments, settings};

#[derive(Clone, Debug)]
pub(crate) struct Service {
    pub(crate) record: ConnectorRecord,
    /// The name of its one credential, if it has one.
    pub(crate) credential: Option<Name>,
    /// All that decides which data a call reaches, besides the destinations.
    account: Value,
    data_class: Name,
}

impl Service {
    /// The read-only connector `name` of `kind`, with no destination yet. Fails if `name` is no connector name.
    pub(crate) fn new(
        name: &str,
        kind: &str,
        provider: Option<&ProviderId>,
        account: Value,
        data_class: &str,
    ) -> Result<Self> {
        let mut record = settings::record(name, kind, provider, TrustClass::Enterprise)?;
        record.authority.read_only = true;
        Ok(Self { record, credential: None, account, data_class: data_class.parse()? })
    }

    pub(crate) fn set_writable(&mut self, is_writable: bool) {
        self.record.authority.read_only = !is_writable;
    }

    pub(crate) fn is_writable(&self) -> bool {
        !self.record.authority.read_only
    }

    pub(crate) fn add_destination(&mut self, to: &Destination) {
        // A socket's address has had to say so itself.
        self.record.authority.plain_http |= to.is_socket() && !to.is_tls();
        self.record.authority.destinations.push(to.clone());
    }

    pub(crate) fn set_credential(
        &mut self,
        name: &str,
        reference: Option<CredentialReference>,
    ) -> Result<()> {
        if let Some(reference) = reference {
            let name: Name = name.parse()?;
            self.record.authority.credentials.insert(name.clone(), reference);
            self.credential = Some(name);
        }
        Ok(())
    }

    /// Proposes a read whose arguments are `A`.
    pub(crate) fn read<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
    ) -> Result<ContractProposal> {
        self.propose::<A>(id, description, OperationClass::Read)
    }

    /// Proposes an operation whose arguments are `A`, and which uses the first destination.
    pub(crate) fn propose<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
        class: OperationClass,
    ) -> Result<ContractProposal> {
        let mut contract = arguments::contract_taking::<A>(&self.record, id, description, class)?;

        self.declare_in(&mut contract);
        Ok(ContractProposal::new(contract, vec![format!("its connector makes it a {class}")]))
    }

    /// Declares the account, its data, and the first destination.
    pub(crate) fn declare_in(&self, contract: &mut CapabilityContract) {
        contract.binding["account"] = self.account.clone();
        if contract.is_read() {
            contract.data_classes_read.insert(self.data_class.clone());
        } else {
            contract.data_classes_written.insert(self.data_class.clone());
        }

        if let Some(first) = self.record.authority.destinations.first() {
            self.declare_destination(contract, first);
        }
    }

    pub(crate) fn declare_destination(&self, contract: &mut CapabilityContract, to: &Destination) {
        contract.use_destination(to.clone());
        if let Some(name) = &self.credential {
            contract.use_credential(name.clone(), to.clone());
        }
    }

    /// Fails if the settings have come to name another account than `contract` was approved for.
    pub(crate) fn check_account(&self, contract: &CapabilityContract) -> Result<()> {
        if contract.binding["account"] != self.account {
            let message = "it was approved for other settings of its connector";
            return Err(Error::new(ErrorKind::NotApproved, message));
        }
        Ok(())
    }

    pub(crate) fn credentials(&self) -> BTreeSet<Name> {
        self.credential.iter().cloned().collect()
    }

    /// The step of a plan that connects to `to` and logs in.
    pub(crate) fn connection(&self, to: &Destination) -> Step {
        Step::Socket { destination: to.clone(), credentials: self.credentials() }
    }

    pub(crate) fn request(&self, method: &str, url: impl Into<String>) -> HttpRequest {
        let mut request = HttpRequest::new(method, url);
        request.credentials = self.credentials();
        request
    }
}

/// The payload with which the plan of `permit` ends.
pub(crate) fn payload_of<T: DeserializeOwned>(permit: &Permit) -> Result<T> {
    match permit.plan().steps.last() {
        Some(Step::Payload { payload, .. }) => arguments::parse(payload),
        _ => Err(Error::new(ErrorKind::Internal, "the plan has no payload")),
    }
}

/// What came of trying the account when it is added, so that a wrong address or password shows then.
///
/// What is offered does not depend on the account, so a credential that is not there yet is no fault.
pub(crate) fn tried<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error)
            if !matches!(error.kind(), ErrorKind::AuthorizationNeeded | ErrorKind::Credential) =>
        {
            Err(error)
        }
        _ => Ok(()),
    }
}

pub(crate) fn invalid_arguments(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArguments, message)
}
