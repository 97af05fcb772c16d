//! What an [`Admin`](crate::Admin) works with: its handles, and the values that they take and give.

pub use gcs_contract::OAuthSettings;
pub use gcs_intermediary::{
    Adoption, AdoptionPlan, AnswerChoice, ApprovalState, AskedItem, AskedMandate, Budget,
    BudgetShare, CatalogAdmin, ConnectorStatus, ConnectorsAdmin, ContractVersion, CredentialRecord,
    CredentialTerms, CredentialsAdmin, Deposit, DiscoveryReport, Group, GroupMember, Inspection,
    Listing, LockCheck, LocksAdmin, MandateStatus, MandatesAdmin, Narrowing, NewCredential,
    Reputation, Restored, Revocation, RevocationTarget, SecretKeeping, Session, SessionsAdmin,
    TokenRecord, Trial,
};
#[cfg(feature = "http")]
pub use gcs_intermediary::{LoginFlow, LoginPrompt};
