//! Bearer tokens that stand for callers. The store holds only their hashes.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{
    Caller, Digest, Error, ErrorKind, FormatVersion, Result, Sealed, SigningDomain, TenantId,
};
use secrecy::SecretString;

use crate::services::{Services, random_hex};
use crate::store::records::{self, contended};
use crate::store::{Batch, Commit, Expect, Record};
use crate::token_record::TokenRecord;

const MAX_REMEMBERED: usize = 4096;
const PREFIX: &str = "token/";

/// Tells a server who is behind a request. A host with its own sign-in implements this.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The caller that a bearer token stands for, or `None` if it is not valid.
    async fn authenticate(&self, request: AuthRequest<'_>) -> Result<Option<Caller>>;
}

/// What a request presents.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct AuthRequest<'a> {
    /// Its bearer token.
    pub token: &'a str,
}

impl<'a> AuthRequest<'a> {
    /// A request with this bearer token.
    pub fn bearer(token: &'a str) -> Self {
        Self { token }
    }
}

impl fmt::Debug for AuthRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuthRequest").finish_non_exhaustive()
    }
}

/// Makes and revokes one tenant's tokens. Every method fails if the store does.
#[derive(Clone)]
pub struct Tokens {
    services: Arc<Services>,
    tenant: TenantId,
}

impl Tokens {
    pub(crate) fn new(services: Arc<Services>, tenant: TenantId) -> Self {
        Self { services, tenant }
    }

    /// A token for `caller`, in this tenant. The secret cannot be had again.
    pub async fn create(
        &self,
        caller: Caller,
        lifetime_ms: Option<u64>,
    ) -> Result<(TokenRecord, SecretString)> {
        let secret = format!("gcs_{}", random_hex::<32>()?);
        let (hash, now) = (Digest::sha256(secret.as_bytes()), self.services.clock.now_ms());
        let record = TokenRecord {
            format_version: FormatVersion::V1,
            token_id: hash.short(),
            caller: caller.in_tenant(self.tenant.clone()),
            created_at_ms: now,
            expires_at_ms: lifetime_ms.map(|lifetime| now.saturating_add(lifetime)),
            hash,
        };
        let sealed = Sealed::sign(SigningDomain::Token, &record, &*self.services.signer)?;
        let mut batch = Batch::synced();
        batch.put(format!("{PREFIX}{hash}"), Expect::Absent, sealed.to_line().into());
        match self.services.store.commit(batch).await? {
            Commit::Applied => Ok((record, secret.into())),
            Commit::Conflict => Err(contended()),
        }
    }

    /// The tokens that were not revoked, oldest first.
    pub async fn list(&self) -> Result<Vec<TokenRecord>> {
        let stored = records::scan_all(&*self.services.store, PREFIX.into()).await?;
        let mut tokens: Vec<_> =
            stored.iter().filter_map(|record| open(&self.services, record)).collect();
        tokens.retain(|token| token.caller.tenant == self.tenant);
        tokens.sort_by_key(|token| token.created_at_ms);
        Ok(tokens)
    }

    /// Revokes the token with this id, or all of the user with this name. Fails if there is none.
    pub async fn revoke(&self, id_or_user: &str) -> Result<Vec<TokenRecord>> {
        let mut tokens = self.list().await?;
        tokens.retain(|token| token.token_id == id_or_user || token.caller.user == id_or_user);
        if tokens.is_empty() {
            // What was given is not repeated, since it may be the token itself.
            return Err(Error::new(ErrorKind::NotFound, "no token has that id or user"));
        }
        let mut batch = Batch::synced();
        tokens
            .iter()
            .for_each(|token| batch.delete(format!("{PREFIX}{}", token.hash), Expect::Any));
        self.services.store.commit(batch).await.map(|_| tokens)
    }
}

pub(crate) async fn caller_of(services: &Services, token: &str) -> Result<Option<Caller>> {
    let key = format!("{PREFIX}{}", Digest::sha256(token.as_bytes()));
    let found = match services.store.get(&key).await {
        // Such a store may list a token that was revoked, and a stranger is not told of its state.
        Err(error) if error.kind() == ErrorKind::StoreDamaged => None,
        stored => stored?.and_then(|record| open(services, &record)),
    };
    let is_live =
        |token: &TokenRecord| token.expires_at_ms.is_none_or(|at| services.clock.now_ms() < at);
    Ok(found.filter(is_live).map(|token| token.caller))
}

fn open(services: &Services, record: &Record) -> Option<TokenRecord> {
    let known = services.verified_tokens.get(&record.value).map(|it| it.clone());
    let token = known.or_else(|| {
        let sealed = Sealed::from_line(&record.value).ok()?;
        let token: TokenRecord = sealed.open(SigningDomain::Token, &services.node_keys).ok()?;
        if services.verified_tokens.len() >= MAX_REMEMBERED {
            services.verified_tokens.clear();
        }
        services.verified_tokens.insert(record.value.clone(), token.clone());
        Some(token)
    })?;
    (record.key == format!("{PREFIX}{}", token.hash)).then_some(token)
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokens").field(&self.tenant).finish()
    }
}
