//! Bearer tokens that stand for callers. The store holds only their hashes.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use dashmap::DashMap;
use gcs_contract::{
    Caller, Digest, Error, ErrorKind, FormatVersion, Result, SigningDomain, TenantId,
};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::base::random_hex;
use crate::node::Node;
use crate::store::{Batch, Expect, Record, keys, records, require_applied};

const MAX_REMEMBERED: usize = 4096;

/// Tells a server who is behind a request. A host with its own sign-in implements this.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The caller that a bearer token stands for, or `None` if it is not valid.
    async fn authenticate(&self, request: AuthRequest<'_>) -> Result<Option<Caller>>;

    /// Why a token was not valid, such as "it has expired". Whoever presented it is told.
    async fn why_refused(&self, _request: AuthRequest<'_>) -> Option<String> {
        None
    }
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

/// What is kept of a bearer token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenRecord {
    /// The record's format.
    pub format_version: FormatVersion,
    /// A short name for the token, which is no secret.
    pub token_id: String,
    /// Who the token stands for.
    pub caller: Caller,
    /// When it was made, in milliseconds since the Unix epoch.
    pub created_at_ms: u64,
    /// When it lapses, if ever.
    pub expires_at_ms: Option<u64>,
    hash: Digest,
}

/// Tells who a bearer token stands for, in any tenant.
pub(crate) struct TokenVerifier {
    node: Arc<Node>,
    /// Tokens by their stored bytes, whose signature then needs no second check.
    verified: DashMap<Vec<u8>, TokenRecord>,
}

impl TokenVerifier {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        Self { node, verified: DashMap::new() }
    }

    pub(crate) async fn caller_of(&self, token: &str) -> Result<Option<Caller>> {
        let key = keys::token(&Digest::sha256(token.as_bytes()));
        let stored = match self.node.store().get(&key).await {
            // Such a store may list a token that was revoked, and a stranger is not told of its
            // state.
            Err(error) if error.kind() == ErrorKind::StoreDamaged => None,
            stored => stored?,
        };
        let Some(token) = stored.and_then(|record| self.open(&record)) else { return Ok(None) };

        let is_live = token.expires_at_ms.is_none_or(|end| self.node.now_ms() < end);
        Ok(is_live.then_some(token.caller))
    }

    /// The token in `record`, if a trusted node signed it for that very key.
    fn open(&self, record: &Record) -> Option<TokenRecord> {
        let known = self.verified.get(&record.value).map(|known| known.clone());
        let token = known.or_else(|| self.verify(&record.value))?;
        (record.key == keys::token(&token.hash)).then_some(token)
    }

    fn verify(&self, stored: &[u8]) -> Option<TokenRecord> {
        let token: TokenRecord = self.node.keys.open(SigningDomain::Token, stored).ok()?;

        if self.verified.len() >= MAX_REMEMBERED {
            self.verified.clear();
        }
        self.verified.insert(stored.to_vec(), token.clone());
        Some(token)
    }
}

/// Makes and revokes one tenant's bearer tokens. Every method fails if the store does.
#[derive(Clone)]
pub struct Tokens {
    verifier: Arc<TokenVerifier>,
    tenant: TenantId,
}

impl Tokens {
    pub(crate) fn new(verifier: Arc<TokenVerifier>, tenant: TenantId) -> Self {
        Self { verifier, tenant }
    }

    /// Makes a token for `caller`, in this tenant. The secret cannot be had again.
    pub async fn create(
        &self,
        caller: Caller,
        lifetime_ms: Option<u64>,
    ) -> Result<(TokenRecord, SecretString)> {
        let node = &self.verifier.node;
        let secret = format!("gcs_{}", random_hex::<32>()?);
        let hash = Digest::sha256(secret.as_bytes());
        let now_ms = node.now_ms();
        let record = TokenRecord {
            format_version: FormatVersion::V1,
            token_id: hash.short(),
            caller: caller.in_tenant(self.tenant.clone()),
            created_at_ms: now_ms,
            expires_at_ms: lifetime_ms.map(|lifetime| now_ms.saturating_add(lifetime)),
            hash,
        };

        let mut batch = Batch::synced();
        let line = node.keys.seal(SigningDomain::Token, &record)?;
        batch.put(keys::token(&hash), Expect::Absent, line.into());
        require_applied(node.store().commit(batch).await?)?;
        Ok((record, secret.into()))
    }

    /// The tokens that were not revoked, oldest first.
    pub async fn list(&self) -> Result<Vec<TokenRecord>> {
        let stored = records::scan_all(self.verifier.node.store(), keys::ALL_TOKENS.into()).await?;

        let mut tokens: Vec<_> =
            stored.iter().filter_map(|record| self.verifier.open(record)).collect();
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
        for token in &tokens {
            batch.delete(keys::token(&token.hash), Expect::Any);
        }
        require_applied(self.verifier.node.store().commit(batch).await?)?;
        Ok(tokens)
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tokens").field(&self.tenant).finish()
    }
}
