//! Signing people in with the team's provider, and knowing them again on any node.

use std::collections::HashMap;

use gcs_contract::{Error, ErrorKind, Identity, Result, Salt, TenantId};
use gcs_intermediary::{Admin, Clock, HostRecords, Reviewer, SystemClock};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::accounts::Accounts;
use super::provider::Attempt;
use super::secrets::TeamSecrets;
use crate::config::TeamSettings;
use crate::identity::caller_in;

/// A person keeps the roles that they signed in with for this long at most.
const SIGN_IN_MS: u64 = 8 * 3_600_000;

/// The people of a [`Host`](crate::Host) whose `gcs.toml` has `[team]`, for a web console to sign them in.
///
/// The provider sends browsers back to `signed-in` below the [console's URL](TeamSettings::console_url).
/// Every step can be taken on another node than the last, and fails if the store does.
#[derive(Clone, Debug)]
pub struct Team {
    admin: Admin,
    secrets: TeamSecrets,
}

/// A sign-in that a person has yet to finish.
#[derive(Debug)]
#[non_exhaustive]
pub struct BegunSignIn {
    /// The provider's page.
    pub url: String,
    /// The `state` in the query with which they come back.
    pub state: String,
    /// What their browser must keep until then, in a cookie that scripts cannot read.
    pub seed: SecretString,
}

/// A person who has signed in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Who they are.
    pub identity: Identity,
    /// Their tenant.
    pub tenant: TenantId,
}

impl Team {
    pub(crate) fn new(admin: Admin, secrets: TeamSecrets) -> Self {
        Self { admin, secrets }
    }

    /// Its table in `gcs.toml`, as it was when the host started.
    pub fn settings(&self) -> &TeamSettings {
        &self.secrets.provider.team
    }

    /// Fails unless its key and its client's secret can be read. Nobody is contacted.
    pub async fn check_secrets(&self) -> Result<()> {
        self.secrets.vault.key().await?;
        self.secrets.provider.client_secret().await.map(drop)
    }

    /// Begins a sign-in. Nothing is stored. Fails if the provider cannot be used.
    pub async fn begin_sign_in(&self) -> Result<BegunSignIn> {
        let seed = Salt::generate()?.to_string();
        let attempt = Attempt(&seed);

        let url = self.secrets.provider.page(&attempt).await?;
        Ok(BegunSignIn { url, state: attempt.state(), seed: seed.into() })
    }

    /// Finishes a sign-in with the `query` that the browser came back with. Returns the secret by which
    /// that browser is [known](Self::member) for eight hours.
    ///
    /// Fails if `seed` is of another sign-in, or the provider does not vouch for the person.
    pub async fn finish_sign_in(&self, seed: &str, query: &str) -> Result<SecretString> {
        let provider = &self.secrets.provider;
        let attempt = Attempt(seed);
        let answer: HashMap<_, _> =
            url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();

        let refused = |why: &str| Err(Error::new(ErrorKind::Unauthorized, why));
        let is_from_another =
            answer.get("iss").is_some_and(|issuer| *issuer != provider.identity.issuer);
        if seed.is_empty() || answer.get("state") != Some(&attempt.state()) || is_from_another {
            return refused(&format!(
                "this browser did not begin that sign-in at {}, or it took too long",
                self.settings().console_url()
            ));
        }
        let Some(code) = answer.get("code") else {
            return refused("the identity provider did not sign you in");
        };

        let claims = provider.claims(&attempt, code).await?;
        let caller = caller_in(&claims, &provider.identity)?;
        let mut identity = Identity::new(caller.user, &provider.identity.issuer);
        identity.roles = caller.roles;
        identity.subject = claims["sub"].as_str().map(Into::into);

        let secret = Salt::generate()?.to_string();
        let member = Member { identity, tenant: caller.tenant };
        self.sign_ins()?.put(&secret, &member, SystemClock.now_ms() + SIGN_IN_MS).await?;
        Ok(secret.into())
    }

    /// Who signed in and was given `secret`, unless that has ended.
    pub async fn member(&self, secret: &str) -> Result<Option<Member>> {
        Ok(self.sign_ins()?.get(secret).await?.map(|record| record.value))
    }

    /// Ends the sign-in that has `secret`.
    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let sign_ins = self.sign_ins()?;
        if let Some(record) = sign_ins.get::<Member>(secret).await? {
            sign_ins.remove(&record).await?;
        }
        Ok(())
    }

    /// Ends all the sign-ins of `user` in `tenant`.
    pub async fn sign_out_everywhere(&self, tenant: &TenantId, user: &str) -> Result<bool> {
        let sign_ins = self.sign_ins()?;
        let mut was_signed_in = false;
        for record in sign_ins.list::<Member>().await? {
            if record.value.tenant == *tenant && record.value.identity.user == user {
                sign_ins.remove(&record).await?;
                was_signed_in = true;
            }
        }
        Ok(was_signed_in)
    }

    /// Whether `member` has the role of an administrator.
    pub fn is_admin(&self, member: &Member) -> bool {
        member.identity.roles.contains(&self.settings().admin_role)
    }

    /// `member` as somebody who decides.
    pub fn reviewer(&self, member: &Member) -> Reviewer {
        let name = &member.identity.user;
        let reviewer =
            if self.is_admin(member) { Reviewer::admin(name) } else { Reviewer::user(name) };
        reviewer.verified(member.identity.clone())
    }

    /// The accounts that `member` has, or can have, with providers.
    pub fn accounts(&self, member: &Member) -> Accounts {
        Accounts::new(self.admin.for_tenant(&member.tenant), self.secrets.clone(), &member.identity)
    }

    /// They are kept apart from any one tenant, since a cookie does not say whose it is.
    fn sign_ins(&self) -> Result<HostRecords> {
        Ok(self.admin.for_tenant(&TenantId::default()).records(&"sign-in".parse()?))
    }
}
