//! From a credential's name to its secret, with every term checked on the way.

use std::collections::HashMap;
use std::sync::Arc;

use gcs_contract::{
    Caller, CapabilityContract, ConnectorRecord, Error, ErrorKind, Name, Result, SecretLocation,
};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::{CredentialRecord, Lease, Tokens, Wire, key_of, prefix_of, read_all};
use crate::secrets::{KeepRequest, SecretRequest};

/// How long a command's or the keychain's answer is used.
const SLOW_SOURCE_MS: u64 = 60_000;
/// If a provider refuses even a token that was just renewed for it, another would not help.
const RENEWAL_PAUSE_MS: u64 = 10_000;
const MAX_SLOTS: usize = 4096;

/// What a secret is wanted for.
#[derive(Clone, Copy)]
pub(crate) struct Need<'a> {
    pub(crate) connector: &'a ConnectorRecord,
    pub(crate) name: &'a Name,
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) contract: Option<&'a CapabilityContract>,
    /// Whether nothing that it fetches is a call's result.
    pub(crate) is_discovery: bool,
}

/// A record whose signature was checked, with its stored bytes.
type Checked = (Vec<u8>, Arc<CredentialRecord>);

#[derive(Default)]
struct Slot {
    secret: Option<(SecretString, u64)>,
    refused_at_ms: Option<u64>,
}

/// One connector's secrets, in one tenant.
pub(crate) struct Supply {
    wire: Wire,
    records: Mutex<HashMap<String, Checked>>,
    slots: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Slot>>>>,
}

impl Supply {
    pub(crate) fn new(wire: Wire) -> Self {
        Self { wire, records: Mutex::default(), slots: Mutex::default() }
    }

    pub(crate) fn needed(&self, connector: &ConnectorRecord, why: &str) -> Error {
        let id = connector.connector_id.as_str();
        let advice =
            self.wire.services.login_advice.as_deref().unwrap_or("a person must sign in to it");
        Error::new(
            ErrorKind::AuthorizationNeeded,
            format!("{id} needs authorization, since {why}; {}", advice.replace("{connector}", id)),
        )
    }

    /// The caller's own record, or else everybody's. It is read anew each time, so a revocation holds at once.
    pub(crate) async fn record(&self, need: Need<'_>) -> Result<Arc<CredentialRecord>> {
        let Need { connector, name, caller, contract, .. } = need;
        let (Wire { services, tenant }, id) = (&self.wire, &connector.connector_id);
        let mut found = None;
        for user in caller.map(|it| Some(&*it.user)).into_iter().chain([None]) {
            if found.is_none() {
                found = self.read(&key_of(tenant, id, name, user)).await?;
            }
        }
        if found.is_none() && caller.is_none() && need.is_discovery {
            let all = read_all(services, format!("{}{id}/{name}/", prefix_of(tenant))).await?;
            found = all.into_iter().next().map(Arc::new);
        }
        let whose = caller.map_or("anybody", |it| &it.user);
        let record = found.ok_or_else(|| {
            self.needed(connector, &format!("it has no credential {name} for {whose}"))
        })?;
        let terms = &record.terms;
        let refuse = |why: &str| {
            Err(Error::new(ErrorKind::Credential, format!("the credential {name} {why}")))
        };
        let is_named = |it: &CapabilityContract| {
            terms.capabilities.iter().any(|pattern| pattern.matches(&it.capability_id, id))
        };
        if terms.expires_at_ms.is_some_and(|end| end <= services.clock.now_ms()) {
            Err(self.needed(connector, "its credential has expired"))
        } else if record.provider_id != connector.provider.provider_id {
            Err(self.needed(connector, "its credential was given for another provider"))
        } else if terms.workspace.is_some()
            && caller.is_some_and(|it| it.workspace != terms.workspace)
        {
            refuse("belongs to another workspace")
        } else if contract.is_some_and(|it| !terms.capabilities.is_empty() && !is_named(it)) {
            refuse("was not given for this capability")
        } else if contract
            .is_some_and(|it| !terms.scopes.is_empty() && !it.permissions.is_subset(&terms.scopes))
        {
            refuse("lacks a scope that this capability needs")
        } else {
            Ok(record)
        }
    }

    async fn read(&self, key: &str) -> Result<Option<Arc<CredentialRecord>>> {
        let Some(stored) = self.wire.services.store.get(key).await? else { return Ok(None) };
        if let Some((_, known)) =
            self.records.lock().get(key).filter(|(bytes, _)| *bytes == stored.value)
        {
            return Ok(Some(Arc::clone(known)));
        }
        let record = Arc::new(CredentialRecord::open(&self.wire.services, &stored)?);
        bounded(&mut self.records.lock()).insert(stored.key, (stored.value, Arc::clone(&record)));
        Ok(Some(record))
    }

    /// The secret for `address`, or for a program if there is none. If the provider has `refused`
    /// one, it is another where one can be had.
    pub(crate) async fn secret(
        &self,
        need: Need<'_>,
        location: &SecretLocation,
        address: Option<&str>,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        if *location != SecretLocation::Broker {
            return self.fetch(need, location, None, refused).await;
        }
        let record = self.record(need).await?;
        let is_meant = match address {
            Some(url) => record.audiences.iter().any(|it| it.contains(url) || it.as_str() == url),
            None => record.audiences.is_empty(),
        };
        if !is_meant {
            return Err(self.needed(need.connector, "its credential was given for another address"));
        }
        self.fetch(need, &record.location, Some(&record).filter(|it| it.oauth.is_some()), refused)
            .await
    }

    async fn fetch(
        &self,
        need: Need<'_>,
        location: &SecretLocation,
        oauth: Option<&Arc<CredentialRecord>>,
        refused: Option<&SecretString>,
    ) -> Result<SecretString> {
        let services = &self.wire.services;
        let missing = |error| {
            Error::new(
                ErrorKind::Credential,
                format!("no secret for the credential {}: {error}", need.name),
            )
        };
        let ask = async || {
            services
                .secrets
                .resolve(&SecretRequest {
                    location,
                    caller: need.caller,
                    refresh: refused.is_some(),
                })
                .await
                .map_err(missing)
        };
        if oauth.is_none()
            && !matches!(location, SecretLocation::Command(_) | SecretLocation::Keychain(_))
        {
            return ask().await;
        }
        let key = format!(
            "{location:?} {:?}",
            need.caller.filter(|_| oauth.is_none()).map(|it| &it.user)
        );
        let slot = Arc::clone(bounded(&mut self.slots.lock()).entry(key).or_default());
        let (mut slot, now) = (slot.lock_owned().await, services.clock.now_ms());
        if let Some((secret, _)) = slot.secret.as_ref().filter(|(_, until)| now < *until) {
            let is_refused = refused.is_some_and(|it| it.expose_secret() == secret.expose_secret());
            if !is_refused || slot.refused_at_ms.is_some_and(|at| now < at + RENEWAL_PAUSE_MS) {
                return Ok(secret.clone());
            }
        }
        slot.refused_at_ms = refused.map(|_| now);
        let Some(record) = oauth else {
            return Ok(slot.secret.insert((ask().await?, now + SLOW_SOURCE_MS)).0.clone());
        };
        // On a task of its own, so that a cancelled call cannot lose a token that was rotated.
        let (wire, record, refused) = (self.wire.clone(), Arc::clone(record), refused.cloned());
        let renewing = tokio::spawn(async move {
            slot.secret = None;
            let tokens = current(&wire, &record, refused.as_ref()).await?;
            Ok(tokens.map(|it| {
                slot.secret
                    .insert((it.access.as_str().into(), it.renew_at_ms.unwrap_or(u64::MAX)))
                    .0
                    .clone()
            }))
        });
        let renewed = renewing
            .await
            .map_err(|_| Error::new(ErrorKind::Internal, "the token could not be renewed"))?;
        renewed.map_err(missing)?.map_err(|code| match &*code {
            "server_error" | "temporarily_unavailable" => Error::new(
                ErrorKind::Credential,
                "the authorization server cannot renew the token just now",
            ),
            _ => self
                .needed(need.connector, &format!("its sign-in has lapsed or was revoked ({code})")),
        })
    }
}

fn bounded<T>(cache: &mut HashMap<String, T>) -> &mut HashMap<String, T> {
    if cache.len() >= MAX_SLOTS {
        cache.clear();
    }
    cache
}

/// The kept tokens if they are good; and otherwise new ones, which one process alone asks for.
async fn current(
    wire: &Wire,
    record: &CredentialRecord,
    refused: Option<&SecretString>,
) -> Result<Result<Tokens, String>> {
    let services = &*wire.services;
    let is_good = |it: &Tokens| {
        it.renew_at_ms.is_none_or(|at| services.clock.now_ms() < at)
            && refused.is_none_or(|old| old.expose_secret() != it.access)
    };
    let tokens = Tokens::load(services, &record.location).await?;
    let Some(grant) = record.oauth.as_ref().filter(|_| !is_good(&tokens)) else {
        return Ok(Ok(tokens));
    };
    let lease = Lease::take(&wire.services, &record.key()).await?;
    let renewing = async {
        let mut tokens = Tokens::load(services, &record.location).await?;
        if is_good(&tokens) {
            return Ok(Ok(tokens));
        }
        // Keeping the old ones again shows that the new ones can be kept, before the old are spent.
        lease.confirm().await?;
        services
            .secrets
            .keep(&KeepRequest::new(&record.location, Some(&tokens.to_secret())))
            .await?;
        lease.confirm().await?;
        if let Err(code) = wire.renew(grant, &mut tokens).await? {
            return Ok(Err(code));
        }
        services
            .secrets
            .keep(&KeepRequest::new(&record.location, Some(&tokens.to_secret())))
            .await
            .map(|()| Ok(tokens))
    };
    lease.hold(renewing).await
}
