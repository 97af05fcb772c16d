//! The deterministic checks that a contract must pass before anyone can approve it.

use std::ops::Deref;

use serde::Serialize;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::json;
use crate::base::operation::{ApprovalRule, SideEffectClass};
use crate::base::signing::SigningDomain;
use crate::connector::record::ConnectorRecord;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::execution::{CredentialAccess, Execution, FilesystemAccess, NetworkAccess};
use crate::contract::schema::SchemaValidator;
use crate::contract::sections::ProviderSignature;
use crate::contract::validation_report::Problems;
use crate::contract::within_authority::check_authority;
use crate::privacy::restrictions::PrivacyScope;

/// A contract that is consistent, matches its hash, and asks no more than its connector allows.
///
/// ```
/// use gcs_contract::{CapabilityContract, ConnectorRecord, Destination, OperationClass, ValidContract};
///
/// let connector = ConnectorRecord::new("clock".parse()?, "native".parse()?);
/// let mut contract = CapabilityContract::new(&connector, "clock.now".parse()?, OperationClass::Read);
/// contract.use_destination(Destination::parse("https://time.example")?);
/// contract.seal()?;
///
/// let problems = ValidContract::check(contract, &connector).unwrap_err();
/// assert_eq!(problems[0].path, "/execution/destinations/0");
/// # Ok::<(), gcs_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ValidContract(CapabilityContract);

impl ValidContract {
    /// Checks `contract` in itself, and against the configuration of `connector`.
    ///
    /// # Errors
    ///
    /// Fails with every problem that was found, not only the first.
    pub fn check(
        contract: CapabilityContract,
        connector: &ConnectorRecord,
    ) -> Result<Self, Problems> {
        let mut problems = Problems::default();

        // The other checks recurse into these values, so they must not run on one that is too deep.
        check_nesting(&contract, &mut problems);
        if !problems.is_empty() {
            return Err(problems);
        }

        check_identity(&contract, connector, &mut problems);
        check_hashes(&contract, &mut problems);
        check_provider_signature(&contract, connector, &mut problems);
        check_operation(&contract, &mut problems);
        check_privacy(&contract, &mut problems);
        check_execution(&contract.execution, &mut problems);
        check_schemas(&contract, &mut problems);
        check_authority(&contract, &connector.authority, &mut problems);

        if problems.is_empty() { Ok(Self(contract)) } else { Err(problems) }
    }

    /// Gives up the proof, so that the contract can be changed.
    pub fn into_inner(self) -> CapabilityContract {
        self.0
    }
}

impl Deref for ValidContract {
    type Target = CapabilityContract;

    fn deref(&self) -> &CapabilityContract {
        &self.0
    }
}

fn check_nesting(contract: &CapabilityContract, problems: &mut Problems) {
    for (path, value) in
        [("/input_schema", &contract.input_schema), ("/binding", &contract.binding)]
    {
        if json::is_deeper_than(value, json::NESTING_CEILING) {
            problems.add(path, "is nested too deeply");
        }
    }
}

/// Checks that the contract belongs to this connector, and is one that it may offer.
fn check_identity(
    contract: &CapabilityContract,
    connector: &ConnectorRecord,
    problems: &mut Problems,
) {
    let provider = &contract.provider;
    for (path, matches) in [
        ("/provider/provider_id", provider.provider_id == connector.provider.provider_id),
        ("/provider/connector_id", provider.connector_id == connector.connector_id),
        ("/provider/connector_type", provider.connector_type == connector.connector_type),
    ] {
        problems.require(matches, path, "differs from the connector's configuration");
    }

    problems.require(
        connector.includes(&contract.capability_id),
        "/capability_id",
        "is not among those that the connector's configuration includes",
    );
    problems.require(!contract.source.name.is_empty(), "/source/name", "is empty");
}

fn check_hashes(contract: &CapabilityContract, problems: &mut Problems) {
    problems.require(
        contract.manifest_hash.is_sha256(),
        "/manifest_hash",
        "must be a SHA-256 hash",
    );
    problems.require(
        contract.compute_hash().is_ok_and(|hash| hash == contract.contract_hash),
        "/contract_hash",
        "does not match the contract's content",
    );
}

fn check_provider_signature(
    contract: &CapabilityContract,
    connector: &ConnectorRecord,
    problems: &mut Problems,
) {
    const PATH: &str = "/provider_signature";

    if let Some(ProviderSignature { public_key, signature }) = &contract.provider_signature {
        let payload = contract.manifest_hash.to_string();
        let verifies = public_key.verifies(SigningDomain::Manifest, payload.as_bytes(), signature);
        problems.require(verifies, PATH, "is not a signature of manifest_hash");
    }

    if let Some(pinned) = connector.provider.public_key {
        let signer = contract.provider_signature.as_ref().map(|signature| signature.public_key);
        problems.require(
            signer == Some(pinned),
            PATH,
            "must be made with the provider's pinned key",
        );
    }
}

/// Checks that the other terms agree with the operation's class.
fn check_operation(contract: &CapabilityContract, problems: &mut Problems) {
    let has_effects = contract.operation.side_effect_class != SideEffectClass::None;
    let has_rule = |rule| rule != ApprovalRule::NotApplicable;

    if contract.is_read() {
        // A program has one sandbox for all its operations, so its reads list its writable folders
        // too.
        let writes_files = contract.execution.programs.is_empty()
            && contract.execution.folders.iter().any(|folder| folder.writable);
        let writes_data = !contract.data_classes_written.is_empty();

        problems.require(
            !has_effects,
            "/operation/side_effect_class",
            "a read has no side effects",
        );
        problems.require(!writes_data, "/data_classes_written", "a read writes no data");
        problems.require(!writes_files, "/execution/folders", "a read has no writable folder");
        problems.require(has_rule(contract.approval.read), "/approval/read", "a read needs a rule");
    } else {
        problems.require(
            has_effects,
            "/operation/side_effect_class",
            "a mutation has side effects",
        );
        problems.require(
            has_rule(contract.approval.mutation),
            "/approval/mutation",
            "a mutation needs an approval rule",
        );
    }

    problems.require(!contract.permissions.is_empty(), "/permissions", "name at least one");
}

fn check_privacy(contract: &CapabilityContract, problems: &mut Problems) {
    let CapabilityContract { privacy, execution, .. } = contract;
    let is_offline = execution.network == NetworkAccess::None;

    problems.require(
        privacy.supported_scopes.contains(&privacy.default_scope),
        "/privacy/default_scope",
        "is not among the supported scopes",
    );
    problems.require(
        is_offline || !privacy.supported_scopes.contains(&PrivacyScope::LocalOnly),
        "/privacy/supported_scopes",
        "local_only cannot be kept by a capability with network access",
    );
}

/// Checks that the kinds of access agree with the destinations, folders and credentials that are
/// listed.
fn check_execution(execution: &Execution, problems: &mut Problems) {
    problems.require(execution.timeout_ms > 0, "/execution/timeout_ms", "must be at least 1");
    problems.require(
        execution.network != NetworkAccess::None || execution.destinations.is_empty(),
        "/execution/destinations",
        "are listed although network is none",
    );
    problems.require(
        execution.filesystem != FilesystemAccess::None || execution.folders.is_empty(),
        "/execution/folders",
        "are listed although filesystem is none",
    );

    let lists_credentials = !execution.credential_uses.is_empty();
    let credentials_agree = match execution.credentials {
        // A program's credentials are named in its own configuration, and not in the contract.
        CredentialAccess::Brokered => lists_credentials || !execution.programs.is_empty(),
        _ => !lists_credentials,
    };
    problems.require(
        credentials_agree,
        "/execution/credential_uses",
        "are listed when, and only when, credentials are brokered",
    );

    for (index, used) in execution.credential_uses.iter().enumerate() {
        if !execution.destinations.iter().any(|destination| destination.covers(&used.audience)) {
            problems.add(
                format!("/execution/credential_uses/{index}/audience"),
                "lies outside the contract's destinations",
            );
        }
    }
}

fn check_schemas(contract: &CapabilityContract, problems: &mut Problems) {
    problems.require(
        contract.input_schema.get("type").and_then(Value::as_str) == Some("object"),
        "/input_schema/type",
        "must be \"object\", because arguments are named",
    );

    let not_a_schema = |error| format!("is not a self-contained JSON Schema: {error}");
    if let Err(error) = SchemaValidator::compile(&contract.input_schema) {
        problems.add("/input_schema", not_a_schema(error));
    }
    if let Some(schema) = &contract.output_schema
        && let Err(error) = schema.check()
    {
        problems.add("/output_schema", not_a_schema(error));
    }
}
