//! The authority of one connector in one tenant, from which its grants and permits are cut.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gcs_contract::{
    Caller, CapabilityContract, Confinement, ConnectorRecord, CredentialReference, Error,
    ErrorKind, Name, Result, SecretLocation, TenantId,
};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::http::Transport;
use super::stamps::Stamps;
use crate::lending::broker::{Need, Supply, Wire};
use crate::sanitize::KnownSecret;
use crate::services::Services;

/// A provider may echo an earlier call's secret, so the last few stay known to the sanitizer.
const REMEMBERED_SECRETS: usize = 32;

pub(crate) struct Lender {
    pub(crate) record: ConnectorRecord,
    pub(super) services: Arc<Services>,
    /// Its own, so that no connection is shared with another connector or tenant.
    pub(super) transport: Transport,
    #[cfg(feature = "sockets")]
    pub(super) tls: tokio::sync::OnceCell<Arc<rustls::ClientConfig>>,
    pub(crate) tenant: TenantId,
    /// Rung when the provider says that what it offers has changed.
    pub(crate) changed: Notify,
    /// Ends the permits. The grants last a moment longer, to close their sessions.
    pub(crate) retired: CancellationToken,
    /// The files that discovery has read since this was last taken.
    pub(crate) documents_read: Mutex<Stamps>,
    /// What was enforced on each program when it last started.
    pub(super) confinements: Mutex<BTreeMap<Name, Confinement>>,
    pub(super) supply: Supply,
    revoked: AtomicBool,
    secrets: RwLock<VecDeque<Arc<KnownSecret>>>,
}

impl Lender {
    /// Resolves the folders, so that an approval covers where they really are. It blocks.
    pub(crate) fn new(
        mut record: ConnectorRecord,
        tenant: TenantId,
        services: Arc<Services>,
    ) -> Result<Self> {
        for folder in record.authority.folders.values_mut() {
            let shown = folder.path.display().to_string();
            folder.path = folder.path.canonicalize().map_err(|error| {
                Error::new(ErrorKind::NotFound, format!("cannot use {shown}: {error}"))
            })?;
            // A program may also be allowed a socket or a device.
            if !folder.path.is_dir()
                && !folder.path.is_file()
                && record.authority.programs.is_empty()
            {
                return Err(Error::invalid(format!("{shown} is neither a folder nor a file")));
            }
            check_unprotected(&folder.path, &services)?;
        }
        Ok(Self {
            record,
            supply: Supply::new(Wire { services: Arc::clone(&services), tenant: tenant.clone() }),
            transport: Transport::default(),
            #[cfg(feature = "sockets")]
            tls: tokio::sync::OnceCell::new(),
            services,
            tenant,
            changed: Notify::new(),
            retired: CancellationToken::new(),
            documents_read: Mutex::default(),
            confinements: Mutex::default(),
            revoked: AtomicBool::new(false),
            secrets: RwLock::default(),
        })
    }

    /// From now on every handle that was lent refuses.
    pub(crate) fn revoke(&self) {
        self.revoked.store(true, Ordering::Release);
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.revoked.load(Ordering::Acquire)
    }

    /// Fails if the credential has expired, or belongs to somebody other than `caller`.
    pub(crate) fn credential(
        &self,
        name: &Name,
        caller: Option<&Caller>,
    ) -> Result<&CredentialReference> {
        let refuse =
            |why: &str| Error::new(ErrorKind::Credential, format!("the credential {name} {why}"));
        let reference = self.record.authority.credentials.get(name);
        let reference = reference.ok_or_else(|| refuse("is not configured"))?;
        if reference.expires_at_ms.is_some_and(|expiry| expiry <= self.services.clock.now_ms()) {
            return Err(refuse("has expired"));
        }
        if reference.owner.as_ref().zip(caller).is_some_and(|(owner, caller)| *owner != caller.user)
        {
            return Err(refuse("belongs to another user"));
        }
        Ok(reference)
    }

    /// A shared connection carries its credentials already, so they are checked before each call.
    pub(crate) fn check_credentials(
        &self,
        contract: &CapabilityContract,
        caller: &Caller,
    ) -> Result<()> {
        self.credentials_of(contract)
            .try_for_each(|name| self.credential(name, Some(caller)).map(drop))
    }

    /// Likewise for the broker's, before anybody is asked to approve the call. The result changes
    /// when one of them is replaced.
    pub(crate) async fn check_brokered(
        &self,
        contract: &CapabilityContract,
        caller: &Caller,
    ) -> Result<u64> {
        let mut latest = 0;
        for name in self.credentials_of(contract).collect::<Vec<_>>() {
            if self.credential(name, Some(caller))?.location == SecretLocation::Broker {
                let need = Need {
                    connector: &self.record,
                    name,
                    caller: Some(caller),
                    contract: Some(contract),
                    is_discovery: false,
                };
                latest = latest.max(self.supply.record(need).await?.given_at_ms);
            }
        }
        Ok(latest)
    }

    fn credentials_of<'a>(
        &'a self,
        contract: &'a CapabilityContract,
    ) -> impl Iterator<Item = &'a Name> {
        let execution = &contract.execution;
        let programs =
            execution.programs.iter().filter_map(|name| self.record.authority.programs.get(name));
        let sent = execution.credential_uses.iter().map(|used| &used.name);
        sent.chain(programs.flat_map(|program| program.credentials.values()))
    }

    pub(super) fn remember(&self, secret: &str) -> Arc<KnownSecret> {
        if let Some(known) = self.secrets.read().iter().find(|known| known.is(secret)) {
            return Arc::clone(known);
        }
        let known = Arc::new(KnownSecret::new(secret));
        let mut secrets = self.secrets.write();
        secrets.push_front(Arc::clone(&known));
        secrets.truncate(REMEMBERED_SECRETS);
        known
    }

    pub(super) fn remembered(&self) -> Vec<Arc<KnownSecret>> {
        if self.record.authority.credentials.is_empty() {
            return Vec::new();
        }
        self.secrets.read().iter().cloned().collect()
    }
}

fn check_unprotected(folder: &Path, services: &Services) -> Result<()> {
    let overlaps =
        |kept: &&std::path::PathBuf| kept.starts_with(folder) || folder.starts_with(kept);
    match services.protected.iter().find(overlaps) {
        None => Ok(()),
        Some(kept) => Err(Error::new(
            ErrorKind::OutOfBounds,
            format!(
                "{} cannot be lent, because it overlaps {}, which holds keys and approvals; \
                 choose a narrower folder",
                folder.display(),
                kept.display()
            ),
        )),
    }
}
