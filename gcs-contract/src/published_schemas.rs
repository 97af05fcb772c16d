//! The JSON Schemas that are published for every record, which is why this file lies above all the
//! folders.

use schemars::schema_for;
use serde_json::Value;

use crate::audit::attestation::{AttestationClaims, ToolAttestation};
use crate::audit::chain::Checkpoint;
use crate::audit::record::EventRecord;
use crate::base::id::Permission;
use crate::call::dry_run::DryRun;
use crate::call::plan::Plan;
use crate::call::proposal::ToolProposal;
use crate::call::result::SanitizedData;
use crate::connector::credential::CredentialReference;
use crate::connector::record::{CapabilityProvider, ConnectorRecord};
use crate::contract::capability::Capability;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::lockfile::Lockfile;
use crate::contract::review::Review;
use crate::mandate::record::{Mandate, PlannedMandate};
use crate::privacy::asset::{Asset, Relationship};
use crate::privacy::labels::SessionLabels;
use crate::runtime::asset::RuntimeAsset;
use crate::runtime::records::RuntimeRecords;

/// The JSON Schema 2020-12 of every wire format, by the name of its file in `schemas/`.
pub fn wire_schemas() -> Vec<(&'static str, Value)> {
    [
        ("asset", schema_for!(Asset)),
        ("attestation-claims", schema_for!(AttestationClaims)),
        ("capability", schema_for!(Capability)),
        ("capability-contract", schema_for!(CapabilityContract)),
        ("capability-provider", schema_for!(CapabilityProvider)),
        ("checkpoint", schema_for!(Checkpoint)),
        ("connector-record", schema_for!(ConnectorRecord)),
        ("credential-reference", schema_for!(CredentialReference)),
        ("dry-run", schema_for!(DryRun)),
        ("event-record", schema_for!(EventRecord)),
        ("lockfile", schema_for!(Lockfile)),
        ("mandate", schema_for!(Mandate)),
        ("permission", schema_for!(Permission)),
        ("plan", schema_for!(Plan)),
        ("planned-mandate", schema_for!(PlannedMandate)),
        ("relationship", schema_for!(Relationship)),
        ("review", schema_for!(Review)),
        ("runtime-asset", schema_for!(RuntimeAsset)),
        ("runtime-records", schema_for!(RuntimeRecords)),
        ("sanitized-data", schema_for!(SanitizedData)),
        ("session-labels", schema_for!(SessionLabels)),
        ("tool-attestation", schema_for!(ToolAttestation)),
        ("tool-proposal", schema_for!(ToolProposal)),
    ]
    .map(|(name, schema)| (name, schema.to_value()))
    .into()
}
