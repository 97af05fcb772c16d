//! Declaring what a contract may reach, and looking up this machine's values for what it names.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::destination::Destination;
use crate::base::id::Name;
use crate::base::reach::Reach;
use crate::connector::authority::{Authority, Resources};
use crate::connector::credential::Placement;
use crate::connector::folder::FolderUse;
use crate::connector::program::Program;
use crate::contract::capability_contract::CapabilityContract;
use crate::contract::execution::{
    CredentialAccess, CredentialUse, Execution, FilesystemAccess, NetworkAccess,
};
use crate::privacy::restrictions::PrivacyScope;

impl CapabilityContract {
    /// Declares network access, which supports every scope but `local_only`.
    pub fn use_network(&mut self, access: NetworkAccess) {
        use PrivacyScope as Scope;
        self.execution.network = access;
        self.privacy.default_scope = self.privacy.default_scope.max(Scope::UserPrivate);
        self.privacy.supported_scopes = BTreeSet::from([
            Scope::UserPrivate,
            Scope::TrustedDevices,
            Scope::EnterprisePrivate,
            Scope::TenantPrivate,
            Scope::Shared,
            Scope::Public,
        ]);
    }

    /// Declares that requests go to `destination`.
    pub fn use_destination(&mut self, destination: Destination) {
        self.use_network(self.execution.network.max(NetworkAccess::Declared));
        self.execution.destinations.insert(destination);
    }

    /// Declares that whoever can reach its destinations gets the same results, as with an API that
    /// needs no credential. They are then `public`, unless it [reaches inward](Self::reaches_inward).
    pub fn mark_anonymous(&mut self) {
        if !self.execution.destinations.is_empty() && !self.reaches_inward() {
            self.privacy.default_scope = PrivacyScope::Public;
        }
    }

    /// Whether one of its destinations is on this machine or on a private network. Few can reach
    /// such a service, so its results are private even if it needs no credential.
    pub fn reaches_inward(&self) -> bool {
        self.execution.destinations.iter().any(|destination| destination.reach() != Reach::Public)
    }

    /// Declares the use of the connector's folder `name`.
    pub fn use_folder(&mut self, name: Name, writable: bool) {
        let access = &mut self.execution.filesystem;
        *access = (*access).max(FilesystemAccess::ApplicationScoped);
        self.execution.folders.insert(FolderUse { name, writable });
    }

    /// Declares that requests to `audience` carry the connector's credential `name`.
    pub fn use_credential(&mut self, name: Name, audience: Destination) {
        self.use_credential_at(name, audience, None);
    }

    /// Likewise, with the place where the provider expects it.
    pub fn use_credential_at(
        &mut self,
        name: Name,
        audience: Destination,
        placement: Option<Placement>,
    ) {
        self.execution.credentials = CredentialAccess::Brokered;
        self.execution.credential_uses.insert(CredentialUse { name, audience, placement });
    }

    /// Declares that the connector's program `name` carries it out, with all that it can reach.
    pub fn use_program(&mut self, name: Name, program: &Program) {
        self.execution.programs.insert(name);
        self.execution.requires_sandbox = program.sandboxed;
        if !program.credentials.is_empty() {
            self.execution.credentials = CredentialAccess::Brokered;
        }
        program.folders.iter().for_each(|used| self.use_folder(used.name.clone(), used.writable));
        if program.network || !program.sandboxed {
            self.use_network(NetworkAccess::Unrestricted);
        }
        if !program.sandboxed {
            self.execution.filesystem = FilesystemAccess::Unrestricted;
        }
    }

    /// The values that `authority` has for the folders, credentials and programs that it names.
    pub fn resources(&self, authority: &Authority) -> Resources {
        fn pick<'a, T: Clone>(
            all: &BTreeMap<Name, T>,
            names: impl Iterator<Item = &'a Name>,
        ) -> BTreeMap<Name, T> {
            names.filter_map(|name| Some((name.clone(), all.get(name)?.clone()))).collect()
        }
        let Execution { folders, credential_uses, programs, .. } = &self.execution;
        let programs = pick(&authority.programs, programs.iter());
        let of_programs = programs.values().flat_map(|program| program.credentials.values());
        let credentials = credential_uses.iter().map(|used| &used.name).chain(of_programs);
        Resources {
            folders: pick(&authority.folders, folders.iter().map(|used| &used.name)),
            credentials: pick(&authority.credentials, credentials),
            programs,
        }
    }
}
