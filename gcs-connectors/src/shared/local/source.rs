//! The file or folder behind a connector, and the contracts and plans that use it.

use std::path::PathBuf;

use gcs_contract::{
    CapabilityContract, ConnectorRecord, Error, FileAccess, FileMode, FolderReference, Name,
    OperationClass, Plan, ProviderId, Result, Step, TrustClass,
};
use gcs_intermediary::{ContractProposal, Permit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::call::LocalCall;
use crate::shared::{arguments, settings};

/// The settings of a connector for mail, contacts or notes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LocalSettings {
    /// A folder, or one file.
    pub path: PathBuf,
    /// Whether notes can be created, edited, moved and deleted. Mail and contacts cannot.
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub writable: bool,
    /// The provider. It defaults to the connector's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
}

impl LocalSettings {
    /// The settings for the file or folder at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writable: false, provider: None }
    }

    /// Fails if they ask to write, which a connector for `what` cannot.
    pub(crate) fn check_read_only(&self, what: &str) -> Result<()> {
        if self.writable {
            return Err(Error::invalid(format!("local {what} cannot be writable")));
        }
        Ok(())
    }
}

/// The one file or folder that a connector is lent.
#[derive(Clone, Debug)]
pub(crate) struct LocalSource {
    pub(crate) record: ConnectorRecord,
    /// The name by which contracts and plans refer to it.
    pub(crate) folder: Name,
    /// The kinds of data that it holds.
    data_classes: &'static [&'static str],
}

impl LocalSource {
    /// The source of the connector `name` of `kind`. Fails if `name` is no connector name.
    pub(crate) fn new(
        name: &str,
        kind: &str,
        provider: Option<&ProviderId>,
        reference: FolderReference,
        data_classes: &'static [&'static str],
    ) -> Result<Self> {
        let folder: Name = "root".parse()?;

        let mut record = settings::record(name, kind, provider, TrustClass::Local)?;
        record.authority.read_only = !reference.writable;
        record.authority.folders.insert(folder.clone(), reference);
        Ok(Self { record, folder, data_classes })
    }

    pub(crate) fn is_writable(&self) -> bool {
        !self.record.authority.read_only
    }

    /// Proposes a read whose arguments are `A`.
    pub(crate) fn read<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
    ) -> Result<ContractProposal> {
        self.propose::<A>(id, description, OperationClass::Read)
    }

    /// Proposes an operation whose arguments are `A`.
    pub(crate) fn propose<A: JsonSchema>(
        &self,
        id: &str,
        description: &str,
        class: OperationClass,
    ) -> Result<ContractProposal> {
        let mut contract = arguments::contract_taking::<A>(&self.record, id, description, class)?;

        let evidence = self.declare_in(&mut contract)?;
        Ok(ContractProposal::new(contract, vec![evidence.into()]))
    }

    /// Declares the folder and what it holds, and returns the evidence for the contract's class.
    pub(crate) fn declare_in(&self, contract: &mut CapabilityContract) -> Result<&'static str> {
        let is_read = contract.is_read();
        contract.use_folder(self.folder.clone(), !is_read);
        contract.policy_tags.extend(["local_source".parse()?, "personal_data".parse()?]);

        let classes = self.data_classes.iter().map(|class| class.parse()).collect::<Result<_>>()?;
        if is_read {
            contract.data_classes_read = classes;
            Ok("the folder is lent read-only")
        } else {
            contract.data_classes_written = classes;
            Ok("it changes one file")
        }
    }

    /// The step of a plan that uses `path` within the folder.
    pub(crate) fn step(&self, path: &str, mode: FileMode) -> Step {
        Step::File(FileAccess::new(self.folder.clone(), path, mode))
    }

    /// The plan of a call that may read anything in the folder.
    pub(crate) fn plan_to_read_all(&self) -> Plan {
        Plan::exact([self.step("", FileMode::ReadTree)])
    }

    /// Does `work` with the plan's folder, off the async runtime.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        permit: Permit,
        work: impl FnOnce(&LocalCall<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = self.folder.clone();
        permit
            .compute(move |permit| {
                work(&LocalCall { folder: permit.folder(&name)?, permit: &permit })
            })
            .await
    }
}
