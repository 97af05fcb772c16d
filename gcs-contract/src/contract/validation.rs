//! The deterministic checks that a contract must pass before anyone can approve it.

use std::ops::Deref;

use serde::Serialize;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::json;
use crate::base::operation::{ApprovalRule, SideEffectClass};
use crate::base::reach::Reach;
use crate::base::signing::SigningDomain;
use crate::connector::authority::Authority;
use crate::connector::record::ConnectorRecord;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::execution::{CredentialAccess, FilesystemAccess, NetworkAccess};
use crate::contract::schema_validator::SchemaValidator;
use crate::contract::validation_report::Problems;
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
    /// Runs every check. Fails with all the problems, not only the first.
    pub fn check(
        contract: CapabilityContract,
        connector: &ConnectorRecord,
    ) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        for (path, value) in
            [("/input_schema", &contract.input_schema), ("/binding", &contract.binding)]
        {
            let deep = json::is_deeper_than(value, json::NESTING_CEILING);
            problems.require(!deep, path, "is nested too deeply");
        }
        // The other checks recurse into those values.
        if problems.is_empty() {
            check_identity(&contract, connector, &mut problems);
            check_operation(&contract, &mut problems);
            check_execution(&contract, &mut problems);
            check_schemas(&contract, &mut problems);
            check_authority(&contract, &connector.authority, &mut problems);
        }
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

fn check_identity(contract: &CapabilityContract, connector: &ConnectorRecord, out: &mut Problems) {
    let provider = &contract.provider;
    for (path, matches) in [
        ("/provider/provider_id", provider.provider_id == connector.provider.provider_id),
        ("/provider/connector_id", provider.connector_id == connector.connector_id),
        ("/provider/connector_type", provider.connector_type == connector.connector_type),
    ] {
        out.require(matches, path, "differs from the connector's configuration");
    }
    out.require(
        connector.includes(&contract.capability_id),
        "/capability_id",
        "is not among those that the connector's configuration includes",
    );
    out.require(!contract.source.name.is_empty(), "/source/name", "is empty");
    out.require(contract.manifest_hash.is_sha256(), "/manifest_hash", "must be a SHA-256 hash");
    out.require(
        contract.compute_hash().is_ok_and(|hash| hash == contract.contract_hash),
        "/contract_hash",
        "does not match the contract's content",
    );
    let signed = contract.provider_signature.as_ref();
    let manifest_hash = contract.manifest_hash.to_string();
    out.require(
        signed.is_none_or(|signed| {
            signed.public_key.verifies(
                SigningDomain::Manifest,
                manifest_hash.as_bytes(),
                &signed.signature,
            )
        }),
        "/provider_signature",
        "is not a signature of manifest_hash",
    );
    let pinned = connector.provider.public_key;
    out.require(
        pinned.is_none() || pinned == signed.map(|signed| signed.public_key),
        "/provider_signature",
        "must be made with the provider's pinned key",
    );
}

fn check_operation(contract: &CapabilityContract, out: &mut Problems) {
    let has_effects = contract.operation.side_effect_class != SideEffectClass::None;
    let has_rule = |rule| rule != ApprovalRule::NotApplicable;
    if contract.is_read() {
        // One server has one profile for all its operations.
        let writes_files = contract.execution.programs.is_empty()
            && contract.execution.folders.iter().any(|folder| folder.writable);
        let writes_data = !contract.data_classes_written.is_empty();
        out.require(!has_effects, "/operation/side_effect_class", "a read has no side effects");
        out.require(!writes_data, "/data_classes_written", "a read writes no data");
        out.require(!writes_files, "/execution/folders", "a read has no writable folder");
        out.require(has_rule(contract.approval.read), "/approval/read", "a read needs a rule");
    } else {
        out.require(has_effects, "/operation/side_effect_class", "a mutation has side effects");
        out.require(
            has_rule(contract.approval.mutation),
            "/approval/mutation",
            "a mutation needs an approval rule",
        );
    }
    out.require(!contract.permissions.is_empty(), "/permissions", "name at least one");
}

fn check_execution(contract: &CapabilityContract, out: &mut Problems) {
    let CapabilityContract { privacy, execution, .. } = contract;
    let offline = execution.network == NetworkAccess::None;
    out.require(
        privacy.supported_scopes.contains(&privacy.default_scope),
        "/privacy/default_scope",
        "is not among the supported scopes",
    );
    out.require(
        offline || !privacy.supported_scopes.contains(&PrivacyScope::LocalOnly),
        "/privacy/supported_scopes",
        "local_only cannot be kept by a capability with network access",
    );
    out.require(execution.timeout_ms > 0, "/execution/timeout_ms", "must be at least 1");
    out.require(
        !offline || execution.destinations.is_empty(),
        "/execution/destinations",
        "are listed although network is none",
    );
    out.require(
        execution.filesystem != FilesystemAccess::None || execution.folders.is_empty(),
        "/execution/folders",
        "are listed although filesystem is none",
    );
    out.require(
        match execution.credentials {
            CredentialAccess::Brokered => {
                !execution.credential_uses.is_empty() || !execution.programs.is_empty()
            }
            _ => execution.credential_uses.is_empty(),
        },
        "/execution/credential_uses",
        "are listed when, and only when, credentials are brokered",
    );
    for (index, used) in execution.credential_uses.iter().enumerate() {
        if !execution.destinations.iter().any(|destination| destination.covers(&used.audience)) {
            out.add(
                format!("/execution/credential_uses/{index}/audience"),
                "lies outside the contract's destinations",
            );
        }
    }
}

fn check_schemas(contract: &CapabilityContract, out: &mut Problems) {
    out.require(
        contract.input_schema.get("type").and_then(Value::as_str) == Some("object"),
        "/input_schema/type",
        "must be \"object\", because arguments are named",
    );
    let input = ("/input_schema", SchemaValidator::compile(&contract.input_schema).map(drop));
    let output = contract.output_schema.as_ref().map(|schema| ("/output_schema", schema.check()));
    for (path, verdict) in std::iter::once(input).chain(output) {
        if let Err(error) = verdict {
            out.add(path, format!("is not a self-contained JSON Schema: {error}"));
        }
    }
}

fn check_authority(contract: &CapabilityContract, authority: &Authority, out: &mut Problems) {
    const BROADER: &str = "is more than the connector's configuration allows";
    let execution = &contract.execution;
    out.require(contract.is_read() || !authority.read_only, "/operation/class", BROADER);
    for (path, unconfined) in [
        ("/execution/network", execution.network == NetworkAccess::Unrestricted),
        ("/execution/filesystem", execution.filesystem == FilesystemAccess::Unrestricted),
        ("/execution/credentials", execution.credentials == CredentialAccess::OperatingSystemGrant),
    ] {
        out.require(!unconfined || authority.unconfined, path, BROADER);
    }
    for (index, destination) in execution.destinations.iter().enumerate() {
        if !authority.discovered_destinations
            && !authority.destinations.iter().any(|allowed| allowed.covers(destination))
        {
            let reach = match destination.reach() {
                Reach::Private => " on a private network",
                _ => "",
            };
            out.add(
                format!("/execution/destinations/{index}"),
                format!("{destination}{reach} {BROADER}"),
            );
        }
    }
    for (index, name) in execution.programs.iter().enumerate() {
        let path = format!("/execution/programs/{index}");
        let Some(program) = authority.programs.get(name) else {
            out.add(path, format!("the program {name} {BROADER}"));
            continue;
        };
        let mut needed = contract.clone();
        needed.use_program(name.clone(), program);
        out.require(
            needed.execution == *execution,
            &path,
            "can reach more than the contract states",
        );
    }
    for (index, used) in execution.folders.iter().enumerate() {
        let folder = authority.folders.get(&used.name);
        if !folder.is_some_and(|folder| folder.writable || !used.writable) {
            let access = if used.writable { "writing to" } else { "reading" };
            out.add(
                format!("/execution/folders/{index}"),
                format!("{access} the folder {} {BROADER}", used.name),
            );
        }
    }
    for (index, used) in execution.credential_uses.iter().enumerate() {
        let path = format!("/execution/credential_uses/{index}");
        let Some(reference) = authority.credentials.get(&used.name) else {
            out.add(path, format!("the credential {} {BROADER}", used.name));
            continue;
        };
        if reference.audience.as_ref().is_some_and(|widest| !widest.covers(&used.audience)) {
            out.add(path + "/audience", format!("{} {BROADER}", used.audience));
        }
        if !reference.scopes.is_empty() && !contract.permissions.is_subset(&reference.scopes) {
            out.add(
                "/permissions",
                format!("go beyond the scopes of the credential {}", used.name),
            );
        }
    }
}
