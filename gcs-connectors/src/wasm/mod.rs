//! WASI modules: JSON in on standard input, JSON out on standard output, and a fresh instance each call.

mod bounds;
mod guarded;
mod read_only;
mod run;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{
    ConnectorRecord, Digest, DocumentSource, Error, ErrorKind, FileAccess, FileMode, Name,
    OperationClass, Plan, ProviderId, PublicKey, Result, Signature, SigningDomain, Step,
    TrustClass,
};
use gcs_intermediary::{
    Connection, Connector, ContractProposal, Discovery, Grant, Output, Permit, PlanRequest,
    Skipped, blocking,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::shared::manifest::{self, Arguments};
use crate::shared::sandbox::whole_folder;
use crate::shared::settings::{self, is_default};
use run::{Binding, LoadedModule};

const MODULE: &str = "module";

/// The settings of a [`WasmConnector`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WasmSettings {
    /// The manifest, in TOML or JSON.
    pub manifest: PathBuf,
    /// The keys of which one must have signed the module.
    pub trusted_keys: Vec<PublicKey>,
    /// For each folder that the manifest declares, where it is on this machine.
    #[serde(skip_serializing_if = "is_default")]
    pub folders: BTreeMap<Name, PathBuf>,
    /// The provider, with which capability ids begin. It defaults to the connector's name.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
    /// How far the provider is trusted.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: TrustClass,
}

impl WasmSettings {
    /// The module of `manifest`, if `trusted_key` signed it.
    pub fn new(manifest: impl Into<PathBuf>, trusted_key: PublicKey) -> Self {
        Self { manifest: manifest.into(), trusted_keys: vec![trusted_key], ..Self::default() }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    module: PathBuf,
    hash: Digest,
    signature: Signature,
    #[serde(default)]
    folders: BTreeMap<Name, Access>,
    max_fuel: Option<u64>,
    max_memory_mib: Option<u32>,
    operations: BTreeMap<String, Operation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Access {
    Read,
    Write,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Operation {
    description: String,
    class: Option<OperationClass>,
    #[serde(default)]
    arguments: Arguments,
    timeout_ms: Option<u64>,
}

/// Offers each operation of a module's manifest as a capability. `examples/wasm_module.rs` has one.
#[derive(Debug)]
pub struct WasmConnector {
    record: ConnectorRecord,
    manifest: Manifest,
}

impl WasmConnector {
    /// Reads the manifest, which says what the connector may use. It blocks.
    ///
    /// Fails if that cannot be read, no trusted key signed its hash, or its folders are not the configured ones.
    pub fn new(name: &str, settings: WasmSettings) -> Result<Self> {
        let manifest: Manifest = manifest::read(&settings.manifest)?;
        let hash = manifest.hash.to_string();
        if !settings
            .trusted_keys
            .iter()
            .any(|key| key.verifies(SigningDomain::Module, hash.as_bytes(), &manifest.signature))
        {
            return Err(Error::new(
                ErrorKind::Integrity,
                "no trusted key has signed the module's hash",
            ));
        }
        let mut record =
            settings::record(name, "wasm", settings.provider.as_ref(), settings.trust)?;
        if let Some(name) =
            settings.folders.keys().find(|name| !manifest.folders.contains_key(*name))
        {
            return Err(Error::invalid(format!("the module declares no folder {name}")));
        }
        for (name, access) in &manifest.folders {
            let path = settings.folders.get(name).ok_or_else(|| {
                Error::invalid(format!(
                    "the module needs the folder {name}; give it in the connector's folders"
                ))
                .with_code(gcs_contract::ErrorCode::FolderNotGiven)
            })?;
            record
                .authority
                .folders
                .insert(name.clone(), whole_folder(path.clone(), *access == Access::Write));
        }
        record.authority.documents.insert(
            MODULE.parse()?,
            DocumentSource::File(settings.manifest.with_file_name("").join(&manifest.module)),
        );
        Ok(Self { record, manifest })
    }

    fn propose(&self, name: &str, operation: &Operation) -> Result<ContractProposal> {
        let mut proposal = manifest::propose(
            &self.record,
            name,
            &operation.description,
            operation.class,
            &operation.arguments,
        )?;
        let (contract, manifest) = (&mut proposal.contract, &self.manifest);
        for (name, access) in &manifest.folders {
            contract.use_folder(name.clone(), *access == Access::Write && !contract.is_read());
        }
        contract.execution.timeout_ms =
            operation.timeout_ms.unwrap_or(contract.execution.timeout_ms);
        contract.binding = json!(Binding {
            module_hash: manifest.hash,
            max_fuel: manifest.max_fuel.unwrap_or(5_000_000_000),
            max_memory_mib: manifest.max_memory_mib.unwrap_or(256),
        });
        contract.declared_as(&json!([
            contract.description,
            operation.class,
            contract.input_schema,
            contract.binding,
            contract.execution.folders
        ]))?;
        Ok(proposal)
    }
}

#[async_trait]
impl Connector for WasmConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn connect(&self, grant: Grant) -> Result<Option<Arc<dyn Connection>>> {
        let (bytes, hash) = (grant.read_document(&MODULE.parse()?).await?, self.manifest.hash);
        Ok(Some(Arc::new(blocking(move || LoadedModule::new(&bytes, hash)).await?)))
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut discovery = Discovery::default();
        for (name, operation) in &self.manifest.operations {
            match self.propose(name, operation) {
                Ok(proposal) => discovery.proposals.push(proposal),
                Err(error) => discovery.skipped.push(Skipped::new(name, error)),
            }
        }
        Ok(discovery)
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let (contract, binding) =
            (request.contract, settings::binding_of::<Binding>(request.contract)?);
        let summary =
            format!("run {} of the module {}", contract.source.name, binding.module_hash.short());
        let running = Step::Payload {
            summary,
            payload: manifest::with_defaults(contract, request.arguments).into(),
        };
        let folders = contract.execution.folders.iter().map(|used| {
            Step::File(FileAccess::new(
                used.name.clone(),
                "",
                if used.writable { FileMode::WriteTree } else { FileMode::ReadTree },
            ))
        });
        Ok(Plan::exact([running].into_iter().chain(folders)))
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let loaded = permit.connection::<LoadedModule>()?;
        permit.compute(move |permit| loaded.run(permit)).await
    }
}
