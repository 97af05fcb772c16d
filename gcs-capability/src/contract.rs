//! The parts of a [`CapabilityContract`](crate::CapabilityContract), and what is recorded about
//! one: reviews, drift and locks.

pub use gcs_contract::{
    Amendment, ApprovalRule, ApprovalRules, Change, Cost, CredentialAccess, CredentialUse,
    DeterminismClass, Drift, Execution, FilesystemAccess, FolderUse, FormatVersion, Grade,
    Lockfile, Operation, OutputSchema, Permission, Privacy, Problem, Problems, ProviderId,
    ProviderRef, ProviderSignature, Resources, Review, ReviewRule, ReviewState, ReviewedItem,
    Source, SourceKind, ValidContract, Version, canonical, wire_schemas,
};
pub use gcs_intermediary::sample_arguments;
