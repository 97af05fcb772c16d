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
    CredentialAccess, CredentialUse, FilesystemAccess, NetworkAccess,
};
use crate::privacy::restrictions::PrivacyScope;

impl CapabilityContract {
    /// Declares network access. The contract then supports every scope but `local_only`.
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
    ///
    /// ```
    /// # use gcs_contract::*;
    /// # let connector = ConnectorRecord::new("shop".parse()?, "native".parse()?);
    /// let mut contract = CapabilityContract::new(&connector, "shop.list".parse()?, OperationClass::Read);
    /// contract.use_destination(Destination::parse("https://api.example.com/v1")?);
    ///
    /// assert_eq!(contract.execution.network, NetworkAccess::Declared);
    /// assert_eq!(contract.privacy.default_scope, PrivacyScope::UserPrivate);
    /// # Ok::<(), gcs_contract::Error>(())
    /// ```
    pub fn use_destination(&mut self, destination: Destination) {
        self.use_network(self.execution.network.max(NetworkAccess::Declared));
        self.execution.destinations.insert(destination);
    }

    /// Declares that whoever can reach the destinations gets the same results, as with an API that
    /// needs no credential.
    ///
    /// The results are then `public`, unless the contract [reaches inward](Self::reaches_inward).
    pub fn mark_anonymous(&mut self) {
        if !self.execution.destinations.is_empty() && !self.reaches_inward() {
            self.privacy.default_scope = PrivacyScope::Public;
        }
    }

    /// Whether a destination is on this machine or on a private network. Few can reach
    /// such a service, so its results are private even if it needs no credential.
    pub fn reaches_inward(&self) -> bool {
        self.execution.destinations.iter().any(|destination| destination.reach() != Reach::Public)
    }

    /// Declares the use of the connector's folder `name`.
    pub fn use_folder(&mut self, name: Name, writable: bool) {
        self.execution.filesystem =
            self.execution.filesystem.max(FilesystemAccess::ApplicationScoped);
        self.execution.folders.insert(FolderUse { name, writable });
    }

    /// Declares that requests to `audience` carry the connector's credential `name`.
    pub fn use_credential(&mut self, name: Name, audience: Destination) {
        self.use_credential_at(name, audience, None);
    }

    /// Declares that requests to `audience` carry the credential `name`, and where in a request the
    /// provider expects it.
    pub fn use_credential_at(
        &mut self,
        name: Name,
        audience: Destination,
        placement: Option<Placement>,
    ) {
        self.execution.credentials = CredentialAccess::Brokered;
        self.execution.credential_uses.insert(CredentialUse { name, audience, placement });
    }

    /// Declares that the connector's program `name` carries out the call.
    ///
    /// The contract takes on all that the program can reach, so that a reviewer sees it.
    pub fn use_program(&mut self, name: Name, program: &Program) {
        self.execution.programs.insert(name);
        self.execution.requires_sandbox = program.sandboxed;

        if !program.credentials.is_empty() {
            self.execution.credentials = CredentialAccess::Brokered;
        }
        for folder in &program.folders {
            self.use_folder(folder.name.clone(), folder.writable);
        }

        for host in &program.hosts {
            self.use_destination(host.clone());
        }
        for (variable, hosts) in &program.secret_hosts {
            let Some(credential) = program.credentials.get(variable) else { continue };
            for host in hosts {
                self.use_credential(credential.clone(), host.clone());
            }
        }

        // Without a sandbox, nothing holds it at all.
        if program.network || !program.sandboxed {
            self.use_network(NetworkAccess::Unrestricted);
        }
        if !program.sandboxed {
            self.execution.filesystem = FilesystemAccess::Unrestricted;
        }
    }

    /// Looks up, in `authority`, the folders, credentials and programs that the contract names.
    ///
    /// A name that `authority` lacks is left out.
    pub fn resources(&self, authority: &Authority) -> Resources {
        let execution = &self.execution;
        let folders =
            look_up(&authority.folders, execution.folders.iter().map(|folder| &folder.name));
        let programs = look_up(&authority.programs, execution.programs.iter());

        // The secrets that a program is given are part of what is approved, too.
        let of_requests = execution.credential_uses.iter().map(|credential| &credential.name);
        let of_programs = programs.values().flat_map(|program| program.credentials.values());
        let credentials = look_up(&authority.credentials, of_requests.chain(of_programs));

        Resources { folders, credentials, programs }
    }
}

/// The entries of `configured` that have one of `names`.
fn look_up<'a, T: Clone>(
    configured: &BTreeMap<Name, T>,
    names: impl Iterator<Item = &'a Name>,
) -> BTreeMap<Name, T> {
    names.filter_map(|name| Some((name.clone(), configured.get(name)?.clone()))).collect()
}
