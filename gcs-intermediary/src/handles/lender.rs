//! The authority of one connector in one tenant, from which all of its loans are made.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gcs_contract::{
    Caller, CapabilityContract, Confinement, ConnectorRecord, CredentialReference, Error,
    ErrorKind, Name, Result, SecretLocation, TenantId,
};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::connector_log::ConnectorLog;
use super::listings::KeptListings;
use super::services::HandleServices;
use super::stamps::Stamps;
use crate::base::Limits;
use crate::credentials::{Broker, CredentialRequest};
use crate::net::Transport;
use crate::sandbox::Refusals;
use crate::sanitize::KnownSecret;

/// A provider may echo an earlier call's secret, so the last few stay known to the sanitizer.
const RECENT_SECRETS: usize = 32;

pub(crate) struct Lender {
    pub(crate) record: ConnectorRecord,
    /// How the connector has people sign in, if not as its record says.
    pub(crate) own_sign_in: Option<gcs_contract::OAuthSettings>,
    pub(crate) tenant: TenantId,
    pub(super) services: Arc<HandleServices>,
    /// Its own, so that no connection is shared with another connector or tenant.
    pub(super) transport: Transport,
    #[cfg(feature = "sockets")]
    pub(super) tls: tokio::sync::OnceCell<Arc<rustls::ClientConfig>>,
    pub(super) broker: Broker,
    /// Notified when the provider says that what it offers has changed.
    pub(crate) changed: Notify,
    /// Ends the permits. The grants last a moment longer, to close their sessions.
    pub(crate) retired: CancellationToken,
    /// The files that discovery has read since this was last emptied.
    pub(crate) documents_read: Mutex<Stamps>,
    /// What was enforced on each program when it last started.
    pub(super) confinements: Mutex<BTreeMap<Name, Confinement>>,
    /// What the sandbox has refused each user's programs. Those that all share have no user.
    pub(super) refusals: Mutex<BTreeMap<Option<String>, Arc<Refusals>>>,
    pub(super) listings: KeptListings,
    pub(crate) log: ConnectorLog,
    is_revoked: AtomicBool,
    recent_secrets: RwLock<VecDeque<Arc<KnownSecret>>>,
}

/// What is known of the brokered credentials of one call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Brokered {
    /// When the latest of them was given, or 0. That changes when one is replaced.
    pub(crate) given_at_ms: u64,
    pub(crate) is_users_own: bool,
}

impl Lender {
    /// Resolves the record's folders, so that an approval covers where they really are. It blocks.
    pub(crate) fn new(
        mut record: ConnectorRecord,
        own_sign_in: Option<gcs_contract::OAuthSettings>,
        tenant: TenantId,
        services: Arc<HandleServices>,
    ) -> Result<Self> {
        let has_programs = !record.authority.programs.is_empty();
        let writable = record.authority.folders.values().filter(|folder| folder.writable);
        let writable: Vec<_> =
            writable.filter_map(|folder| folder.path.canonicalize().ok()).collect();

        for folder in record.authority.folders.values_mut() {
            let awaited =
                awaited_file(&folder.path, &writable).filter(|_| has_programs && folder.writable);
            folder.path = awaited.map_or_else(|| resolve_folder(&folder.path, has_programs), Ok)?;
            check_unprotected(&folder.path, &services.protected)?;
        }

        Ok(Self {
            log: ConnectorLog::new(&services, &tenant, &record.connector_id),
            record,
            own_sign_in,
            transport: Transport::new(&services.network),
            #[cfg(feature = "sockets")]
            tls: tokio::sync::OnceCell::new(),
            broker: Broker::new(Arc::clone(&services.credentials), tenant.clone()),
            tenant,
            services,
            changed: Notify::new(),
            retired: CancellationToken::new(),
            documents_read: Mutex::default(),
            confinements: Mutex::default(),
            refusals: Mutex::default(),
            listings: KeptListings::default(),
            is_revoked: AtomicBool::new(false),
            recent_secrets: RwLock::default(),
        })
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.services.node.limits
    }

    /// From now on every handle that was lent refuses.
    pub(crate) fn revoke(&self) {
        self.is_revoked.store(true, Ordering::Release);
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.is_revoked.load(Ordering::Acquire)
    }

    /// The configured credential `name`. Fails if it has expired, or is not `caller`'s.
    pub(super) fn credential(
        &self,
        name: &Name,
        caller: Option<&Caller>,
    ) -> Result<&CredentialReference> {
        let refuse = |why: &str| {
            Err(Error::new(ErrorKind::Credential, format!("the credential {name} {why}")))
        };
        let Some(reference) = self.record.authority.credentials.get(name) else {
            return refuse("is not configured");
        };

        if reference.expires_at_ms.is_some_and(|end| end <= self.services.node.now_ms()) {
            return refuse("has expired");
        }
        if let (Some(owner), Some(caller)) = (&reference.owner, caller)
            && *owner != caller.user
        {
            return refuse("belongs to another user");
        }
        Ok(reference)
    }

    /// Fails unless `caller` may use all the configured credentials of `contract`.
    ///
    /// A shared connection carries its credentials already, so they are checked before each call.
    pub(crate) fn check_credentials(
        &self,
        contract: &CapabilityContract,
        caller: &Caller,
    ) -> Result<()> {
        for name in self.credentials_of(contract) {
            self.credential(name, Some(caller))?;
        }
        Ok(())
    }

    /// Fails unless the broker has, for `caller`, each credential of `contract` that it supplies.
    pub(crate) async fn check_brokered(
        &self,
        contract: &CapabilityContract,
        caller: &Caller,
    ) -> Result<Brokered> {
        let names: Vec<_> = self.credentials_of(contract).collect();

        let mut brokered = Brokered::default();
        for name in names {
            let location = &self.credential(name, Some(caller))?.location;
            brokered.is_users_own |= matches!(location, SecretLocation::Exchange(_));
            if *location != SecretLocation::Broker {
                continue;
            }
            let request = CredentialRequest {
                connector: &self.record,
                own_sign_in: self.own_sign_in.as_ref(),
                name,
                caller: Some(caller),
                contract: Some(contract),
                is_discovery: false,
            };
            let record = self.broker.record(request).await?;
            brokered.given_at_ms = brokered.given_at_ms.max(record.given_at_ms);
            brokered.is_users_own |= record.terms.user.is_some();
        }
        Ok(brokered)
    }

    /// The credentials that a call of `contract` sends, or that its programs are started with.
    fn credentials_of<'a>(
        &'a self,
        contract: &'a CapabilityContract,
    ) -> impl Iterator<Item = &'a Name> {
        let execution = &contract.execution;
        let sent = execution.credential_uses.iter().map(|used| &used.name);
        let programs =
            execution.programs.iter().filter_map(|name| self.record.authority.programs.get(name));
        sent.chain(programs.flat_map(|program| program.credentials.values()))
    }

    pub(super) fn remember_secret(&self, secret: &str) -> Arc<KnownSecret> {
        if let Some(known) = self.recent_secrets.read().iter().find(|known| known.is(secret)) {
            return Arc::clone(known);
        }

        let known = Arc::new(KnownSecret::new(secret));
        let mut recent = self.recent_secrets.write();
        recent.push_front(Arc::clone(&known));
        recent.truncate(RECENT_SECRETS);
        known
    }

    pub(super) fn recent_secrets(&self) -> Vec<Arc<KnownSecret>> {
        // A connector without credentials is spared the lock.
        if self.record.authority.credentials.is_empty() {
            return Vec::new();
        }
        self.recent_secrets.read().iter().cloned().collect()
    }
}

/// Where `path` will be, if it does not exist yet and lies in one of the `writable` folders. So a
/// protected file can be allowed by name before a program makes it.
fn awaited_file(path: &Path, writable: &[PathBuf]) -> Option<PathBuf> {
    let existing = path.ancestors().find(|folder| folder.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok().filter(|_| existing != path)?;
    if !rest.components().all(|name| matches!(name, Component::Normal(_))) {
        return None;
    }

    let real = existing.canonicalize().ok()?.join(rest);
    writable.iter().any(|folder| real.starts_with(folder)).then_some(real)
}

fn resolve_folder(path: &Path, has_programs: bool) -> Result<PathBuf> {
    let shown = path.display();
    let real = path
        .canonicalize()
        .map_err(|error| Error::new(ErrorKind::NotFound, format!("cannot use {shown}: {error}")))?;

    // A program may also be allowed a socket or a device.
    if !real.is_dir() && !real.is_file() && !has_programs {
        return Err(Error::invalid(format!("{shown} is neither a folder nor a file")));
    }
    Ok(real)
}

fn check_unprotected(folder: &Path, protected: &[PathBuf]) -> Result<()> {
    let overlaps = |kept: &&PathBuf| kept.starts_with(folder) || folder.starts_with(kept);
    let Some(kept) = protected.iter().find(overlaps) else { return Ok(()) };

    let message = format!(
        "{} cannot be lent, because it overlaps {}, which holds keys and approvals; \
         choose a narrower folder",
        folder.display(),
        kept.display()
    );
    Err(Error::new(ErrorKind::OutOfBounds, message))
}
