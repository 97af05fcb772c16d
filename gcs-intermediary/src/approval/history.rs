//! What a person has allowed before, so that a question can point out what is new.
//!
//! It decides nothing. Targets are kept only as salted hashes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use gcs_contract::{
    Approvers, ArgumentRole, Digest, FormatVersion, Result, Salt, SigningDomain, TenantId,
};
use gcs_policy::Action;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request::ApprovalRequest;
use super::wording::{argument_words, value_words};
use crate::node::Node;
use crate::store::{Batch, Expect, keys};

const MAX_TARGETS: usize = 256;
const MAX_AMOUNTS: usize = 32;
/// More would hide one another.
const MAX_REMARKS: usize = 5;

/// One user's allowed calls of one route.
#[derive(Serialize, Deserialize)]
struct Allowed {
    format_version: FormatVersion,
    /// Where it is stored, so that it cannot be copied to another user's place.
    key: String,
    salt: Salt,
    /// The hash of each argument's name with its value, the latest last.
    targets: VecDeque<Digest>,
    /// By argument, the largest amount.
    amounts: BTreeMap<String, f64>,
}

pub(crate) struct History {
    node: Arc<Node>,
    tenant: TenantId,
}

impl History {
    pub(crate) fn new(node: Arc<Node>, tenant: TenantId) -> Self {
        Self { node, tenant }
    }

    /// What `request` has that its user has not allowed before, each as a sentence.
    pub(crate) async fn what_is_new(&self, request: &ApprovalRequest) -> Result<Vec<String>> {
        let before = self.read(request).await?;

        // It is the caller's history, also where others answer.
        let is_callers =
            request.audience.approvers.iter().all(|approvers| *approvers == Approvers::caller());
        let (has_not, has) = if is_callers {
            ("you have not", "you have")
        } else {
            ("this caller has not been", "this caller has been")
        };

        // The first time, every target is new, and naming each would say nothing more.
        if before.targets.is_empty() && before.amounts.is_empty() {
            let is_grave = request.stakes.action > Action::Changes;
            return Ok(Vec::from_iter(
                is_grave.then(|| format!("New: {has_not} allowed such a call before.")),
            ));
        }

        let mut remarks = Vec::new();
        for (name, value) in values_of(request, ArgumentRole::Target) {
            if remarks.len() < MAX_REMARKS
                && !before.targets.contains(&before.hash_of(name, value)?)
            {
                let (name, value) = (argument_words(name), value_words(value));
                remarks.push(format!("New: {has_not} allowed {name} {value} here before."));
            }
        }

        for (name, value) in values_of(request, ArgumentRole::Amount) {
            let (Some(amount), words) = (amount_in(value), argument_words(name)) else { continue };
            let remark = match before.amounts.get(name) {
                Some(largest) if amount <= *largest => continue,
                Some(largest) => format!(
                    "Larger: {words} is {amount}, and the most that {has} allowed is {largest}."
                ),
                None => format!("New: {words} is {amount}, and {has} allowed none before."),
            };
            remarks.insert(0, remark);
        }
        remarks.truncate(MAX_REMARKS);
        Ok(remarks)
    }

    /// Adds to `batch` that `request` was allowed.
    pub(super) async fn note(&self, request: &ApprovalRequest, batch: &mut Batch) -> Result<()> {
        let mut allowed = self.read(request).await?;

        for (name, value) in values_of(request, ArgumentRole::Target).take(MAX_TARGETS) {
            let hash = allowed.hash_of(name, value)?;
            allowed.targets.retain(|known| *known != hash);
            allowed.targets.push_back(hash);
        }
        allowed.targets.drain(..allowed.targets.len().saturating_sub(MAX_TARGETS));

        for (name, value) in values_of(request, ArgumentRole::Amount) {
            let has_room =
                allowed.amounts.len() < MAX_AMOUNTS || allowed.amounts.contains_key(name);
            if let Some(amount) = amount_in(value).filter(|_| has_room) {
                let largest = allowed.amounts.entry(name.to_owned()).or_insert(amount);
                *largest = largest.max(amount);
            }
        }

        if !allowed.targets.is_empty() || !allowed.amounts.is_empty() {
            // If two answers race, one target is called new once more. That is no reason to retry.
            let line = self.node.keys.seal(SigningDomain::History, &allowed)?;
            batch.put(allowed.key, Expect::Any, line.into());
        }
        Ok(())
    }

    /// A record that does not verify counts as none, so that everything is called new.
    async fn read(&self, request: &ApprovalRequest) -> Result<Allowed> {
        let route = request.route();
        let whose = Digest::blake3_of(&(&request.caller.user, &request.caller.workspace, &route))?;
        let key = keys::history(&self.tenant, route.connector(), &whose);

        let stored = self.node.store().get(&key).await?;
        let opened = stored.and_then(|record| {
            self.node.keys.open::<Allowed>(SigningDomain::History, &record.value).ok()
        });
        if let Some(allowed) = opened.filter(|allowed| allowed.key == key) {
            return Ok(allowed);
        }

        Ok(Allowed {
            format_version: FormatVersion::V1,
            key,
            salt: Salt::generate()?,
            targets: VecDeque::new(),
            amounts: BTreeMap::new(),
        })
    }
}

impl Allowed {
    fn hash_of(&self, name: &str, value: &Value) -> Result<Digest> {
        Ok(self.salt.apply(&Digest::blake3_of(&(name, value))?))
    }
}

fn values_of(
    request: &ApprovalRequest,
    role: ArgumentRole,
) -> impl Iterator<Item = (&str, &Value)> {
    let stakes = request.stakes.arguments.iter().filter(move |stake| stake.role == role);
    stakes.flat_map(|stake| {
        stake.values(&request.arguments).into_iter().map(|value| (stake.name.as_str(), value))
    })
}

fn amount_in(value: &Value) -> Option<f64> {
    let amount = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    amount.filter(|amount: &f64| amount.is_finite())
}
