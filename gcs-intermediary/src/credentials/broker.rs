//! From a credential's name to its secret, with every term checked on the way.

use std::collections::HashMap;
use std::sync::Arc;

use gcs_contract::{
    Caller, CapabilityContract, ConnectorRecord, Error, ErrorKind, Name, Result, SecretLocation,
    TenantId,
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OwnedMutexGuard;

use super::oauth::{OAuthError, current_tokens};
use super::record::{CredentialRecord, read_credentials};
use super::services::CredentialServices;
use crate::secrets::SecretRequest;
use crate::store::keys;

/// How long a command's or the keychain's answer is used.
const SLOW_SOURCE_MS: u64 = 60_000;
/// If a provider refuses even a token that was just renewed for it, another would not help.
const RENEWAL_PAUSE_MS: u64 = 10_000;
const MAX_CACHED: usize = 4096;

/// Which credential is wanted, and for what.
#[derive(Clone, Copy)]
pub(crate) struct CredentialRequest<'a> {
    pub(crate) connector: &'a ConnectorRecord,
    /// How the connector has people sign in, if not as its record says.
    pub(crate) own_sign_in: Option<&'a gcs_contract::OAuthSettings>,
    pub(crate) name: &'a Name,
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) contract: Option<&'a CapabilityContract>,
    /// Whether it serves no call, and so may borrow any user's credential.
    pub(crate) is_discovery: bool,
}

/// Finds one connector's secrets, in one tenant.
pub(crate) struct Broker {
    services: Arc<CredentialServices>,
    tenant: TenantId,
    /// By key, the records whose signature was checked.
    verified: Mutex<HashMap<String, VerifiedRecord>>,
    /// The secrets that are slow to get. Each has a lock, so that waiting calls share one fetch.
    cached: Mutex<HashMap<String, Arc<tokio::sync::Mutex<CachedSecret>>>>,
}

struct VerifiedRecord {
    stored: Vec<u8>,
    record: Arc<CredentialRecord>,
}

#[derive(Default)]
struct CachedSecret {
    secret: Option<SecretString>,
    good_until_ms: u64,
    /// When it was fetched because a provider had refused the one before.
    replaced_at_ms: Option<u64>,
}

impl Broker {
    pub(crate) fn new(services: Arc<CredentialServices>, tenant: TenantId) -> Self {
        Self { services, tenant, verified: Mutex::default(), cached: Mutex::default() }
    }

    /// The record that `request` may use. It is read anew each time, so a revocation holds at once.
    pub(crate) async fn record(
        &self,
        request: CredentialRequest<'_>,
    ) -> Result<Arc<CredentialRecord>> {
        let Some(record) = self.find(request).await? else {
            let whose = request.caller.map_or("anybody", |caller| &caller.user);
            let why = format!("it has no credential {} for {whose}", request.name);
            return Err(self.authorization_needed(request, &why));
        };

        self.check_terms(&record, request)?;
        Ok(record)
    }

    /// The secret for `address`, or for a program if there is no address.
    ///
    /// If the provider has `refused` a secret, this is another one where one can be had.
    pub(crate) async fn secret(
        &self,
        request: CredentialRequest<'_>,
        location: &SecretLocation,
        address: Option<&str>,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        if matches!(location, SecretLocation::Exchange(_)) {
            return self.exchanged_token(request, location, refused).await;
        }
        if *location != SecretLocation::Broker {
            return self.plain_secret(request, location, refused).await;
        }

        let record = self.record(request).await?;
        let is_meant = match address {
            Some(url) => {
                let mut audiences = record.audiences.iter();
                audiences.any(|audience| audience.contains(url) || audience.as_str() == url)
            }
            None => record.audiences.is_empty(),
        };
        if !is_meant {
            let why = "its credential was given for another address";
            return Err(self.authorization_needed(request, why));
        }

        if record.oauth.is_some() {
            self.access_token(request, record, refused).await
        } else {
            self.plain_secret(request, &record.location, refused).await
        }
    }

    /// The caller's own record, or else everybody's.
    async fn find(&self, request: CredentialRequest<'_>) -> Result<Option<Arc<CredentialRecord>>> {
        let connector = &request.connector.connector_id;
        let key_for = |user| keys::credential(&self.tenant, connector, request.name, user);

        if let Some(caller) = request.caller
            && let Some(own) = self.read(&key_for(Some(&caller.user))).await?
        {
            return Ok(Some(own));
        }
        if let Some(shared) = self.read(&key_for(None)).await? {
            return Ok(Some(shared));
        }

        // A provider that only users have signed in to must still be able to list its operations.
        if request.is_discovery && request.caller.is_none() {
            let prefix = keys::credentials_named(&self.tenant, connector, request.name);
            let oldest = read_credentials(&self.services.node, prefix).await?.into_iter().next();
            return Ok(oldest.map(Arc::new));
        }
        Ok(None)
    }

    async fn read(&self, key: &str) -> Result<Option<Arc<CredentialRecord>>> {
        let node = &self.services.node;
        let Some(stored) = node.store().get(key).await? else { return Ok(None) };
        if let Some(known) = self.verified.lock().get(key)
            && known.stored == stored.value
        {
            return Ok(Some(Arc::clone(&known.record)));
        }

        let record = Arc::new(CredentialRecord::open(node, &stored)?);
        let verified = VerifiedRecord { stored: stored.value, record: Arc::clone(&record) };
        with_room(&mut self.verified.lock()).insert(stored.key, verified);
        Ok(Some(record))
    }

    fn check_terms(&self, record: &CredentialRecord, request: CredentialRequest<'_>) -> Result<()> {
        let CredentialRequest { connector, name, caller, contract, .. } = request;
        let terms = &record.terms;
        let refuse = |why: &str| {
            Err(Error::new(ErrorKind::Credential, format!("the credential {name} {why}")))
        };

        if terms.expires_at_ms.is_some_and(|end| end <= self.services.node.now_ms()) {
            return Err(self.authorization_needed(request, "its credential has expired"));
        }
        if record.provider_id != connector.provider.provider_id {
            let why = "its credential was given for another provider";
            return Err(self.authorization_needed(request, why));
        }
        if is_for_usual_service(record, request) {
            let why = "its token was issued for the usual service, and not for this address";
            return Err(self.authorization_needed(request, why));
        }
        if terms.workspace.is_some()
            && caller.is_some_and(|caller| caller.workspace != terms.workspace)
        {
            return refuse("belongs to another workspace");
        }

        let Some(contract) = contract else { return Ok(()) };
        let mut patterns = terms.capabilities.iter();
        let is_named = patterns
            .any(|pattern| pattern.matches(&contract.capability_id, &connector.connector_id));
        if !terms.capabilities.is_empty() && !is_named {
            return refuse("was not given for this capability");
        }
        if !terms.scopes.is_empty() && !contract.permissions.is_subset(&terms.scopes) {
            return refuse("lacks a scope that this capability needs");
        }
        Ok(())
    }

    /// A secret that is used as the host's source gives it.
    async fn plain_secret(
        &self,
        request: CredentialRequest<'_>,
        location: &SecretLocation,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        let wanted = SecretRequest { location, caller: request.caller, refresh: refused.is_some() };
        let fetching = async {
            let fetched = self.services.secrets.resolve(&wanted).await;
            fetched.map_err(|error| no_secret(request.name, &error))
        };
        if !matches!(location, SecretLocation::Command(_) | SecretLocation::Keychain(_)) {
            return fetching.await;
        }

        // The source may answer differently for each user.
        let mut cached = self.lock_cached(location, request.caller).await;
        let now_ms = self.services.node.now_ms();
        if let Some(secret) = cached.usable(now_ms, refused) {
            return Ok(secret);
        }

        cached.replaced_at_ms = refused.map(|_| now_ms);
        let secret = fetching.await?;
        cached.secret = Some(secret.clone());
        cached.good_until_ms = now_ms + SLOW_SOURCE_MS;
        Ok(secret)
    }

    /// The token that the host's source gets for the caller's own. Its errors say what the caller must do.
    async fn exchanged_token(
        &self,
        request: CredentialRequest<'_>,
        location: &SecretLocation,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        // Without a caller the source gives the host's own token, under which nobody's call may run.
        if request.caller.is_none() && !request.is_discovery {
            let why = "is each user's own, so its connection cannot be shared";
            return Err(Error::new(
                ErrorKind::Credential,
                format!("the credential {} {why}", request.name),
            ));
        }

        let wanted = SecretRequest { location, caller: request.caller, refresh: refused.is_some() };
        self.services.secrets.resolve(&wanted).await
    }

    /// The access token of a sign-in, which is renewed if it has lapsed or was refused.
    async fn access_token(
        &self,
        request: CredentialRequest<'_>,
        record: Arc<CredentialRecord>,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        let mut cached = self.lock_cached(&record.location, None).await;
        let now_ms = self.services.node.now_ms();
        if let Some(secret) = cached.usable(now_ms, refused) {
            return Ok(secret);
        }
        cached.replaced_at_ms = refused.map(|_| now_ms);

        // On a task of its own, so that a cancelled call cannot lose a token that was rotated.
        let services = Arc::clone(&self.services);
        let refused = refused.cloned();
        let renewing = tokio::spawn(async move {
            cached.secret = None;
            let tokens = current_tokens(&services, &record, refused.as_ref()).await?;

            let secret = SecretString::from(tokens.access.as_str());
            cached.secret = Some(secret.clone());
            cached.good_until_ms = tokens.renew_at_ms.unwrap_or(u64::MAX);
            Ok(secret)
        });

        match renewing.await {
            Ok(renewed) => renewed.map_err(|error| self.explain_renewal(request, error)),
            Err(_) => Err(Error::new(ErrorKind::Internal, "the token could not be renewed")),
        }
    }

    fn explain_renewal(&self, request: CredentialRequest<'_>, error: OAuthError) -> Error {
        match error {
            OAuthError::Failed(error) => no_secret(request.name, &error),
            OAuthError::Refused(code)
                if code.starts_with("server_error")
                    || code.starts_with("temporarily_unavailable") =>
            {
                let message = "the authorization server cannot renew the token just now";
                Error::new(ErrorKind::Credential, message)
            }
            OAuthError::Refused(code) => {
                let why = format!("its sign-in has lapsed or was revoked ({code})");
                self.authorization_needed(request, &why)
            }
        }
    }

    async fn lock_cached(
        &self,
        location: &SecretLocation,
        caller: Option<&Caller>,
    ) -> OwnedMutexGuard<CachedSecret> {
        let key = format!("{location:?} {:?}", caller.map(|caller| &caller.user));
        let cached = Arc::clone(with_room(&mut self.cached.lock()).entry(key).or_default());
        cached.lock_owned().await
    }

    fn authorization_needed(&self, request: CredentialRequest<'_>, why: &str) -> Error {
        self.services.authorization_needed(&request.connector.connector_id, why)
    }
}

impl CachedSecret {
    /// The secret, unless it has lapsed, or it was `refused` and another is worth fetching.
    fn usable(&self, now_ms: u64, refused: Option<&SecretString>) -> Option<SecretString> {
        let secret = self.secret.as_ref().filter(|_| now_ms < self.good_until_ms)?;

        let is_refused =
            refused.is_some_and(|refused| refused.expose_secret() == secret.expose_secret());
        let is_brand_new = self.replaced_at_ms.is_some_and(|at| now_ms < at + RENEWAL_PAUSE_MS);
        (!is_refused || is_brand_new).then(|| secret.clone())
    }
}

fn no_secret(name: &Name, cause: &Error) -> Error {
    Error::new(ErrorKind::Credential, format!("no secret for the credential {name}: {cause}"))
}

/// Empties a cache that is full. That is rare, and costs only some fetching.
fn with_room<T>(cache: &mut HashMap<String, T>) -> &mut HashMap<String, T> {
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache
}

/// Whether `record` comes from the sign-in that the connector's record names, although the connector has
/// another of its own.
fn is_for_usual_service(record: &CredentialRecord, request: CredentialRequest<'_>) -> bool {
    let Some((sign_in, own)) = record.oauth.as_ref().zip(request.own_sign_in) else { return false };
    let reference = request.connector.authority.credentials.get(request.name);
    let usual = reference.and_then(|reference| reference.oauth.as_deref());

    usual.is_some_and(|usual| sign_in.followed(usual)) && !sign_in.followed(own)
}
