//! Mandates that the calling handle can make: a narrower one for a sub-agent, and a planner's.

use std::sync::Arc;

use gcs_contract::{
    Caller, Digest, Error, ErrorKind, Holder, Mandate, MandateId, MandateTerms, PlannedMandate,
    PublicKey, Result, Sealed, SigningDomain, json,
};
use gcs_policy::is_held_by;

use crate::approval::{MandateSet, Mandates};
use crate::store::Batch;
use crate::tenant::{Tenant, Tenants};

pub(crate) async fn derive(
    tenant: &Tenant,
    caller: &Caller,
    mut terms: MandateTerms,
) -> Result<Mandate> {
    let chain = tenant.mandates.current().await?.fence_of(caller, tenant.node.now_ms())?;
    if let Some(parent) = chain.first()
        && (parent.planner.is_some() || !is_held_by(&parent.terms.holder, caller))
    {
        let message = format!("the mandate {} is not this caller's", parent.mandate_id);
        return Err(Error::new(ErrorKind::OutsideMandate, message));
    }
    if terms.holder.user.as_ref().is_some_and(|user| *user != caller.user) {
        return Err(Error::invalid("a mandate cannot be handed to another user"));
    }

    // It is always for one session, since in any other it would not have the labels.
    let own_session = caller.session.clone().unwrap_or_default();
    let session = terms.holder.session.get_or_insert(own_session.clone()).clone();
    terms.holder.user = Some(caller.user.clone());
    terms.holder.workspace.clone_from(&caller.workspace);

    let mut mandate = tenant.mandates.draft(terms)?;
    Mandates::adopt(&chain, &mut mandate)?;
    if session != own_session {
        mandate.derived_in = Some(own_session);
        hand_on_labels(tenant, caller, session).await?;
    }

    tenant.mandates.add(&mandate, &caller.user, Batch::synced()).await?;
    Ok(mandate)
}

/// Whatever `caller` has read may be in what it tells a sub-agent in `session`.
async fn hand_on_labels(tenant: &Tenant, caller: &Caller, session: String) -> Result<()> {
    let sessions = &tenant.sessions;
    let parent = sessions.enter(caller).await?;
    let labels = parent.labels();

    let mut child = caller.clone();
    child.session = Some(session).filter(|name| !name.is_empty());
    sessions.add_labels(&child, &sessions.enter(&child).await?, &labels.held, labels.flagged).await
}

pub(crate) async fn accept_planned(tenants: &Tenants, signed: &Sealed) -> Result<Mandate> {
    let planned: PlannedMandate = json::parse_record(signed.record().as_bytes())?;
    let (Some(end), Some(_)) = (planned.terms.expires_at_ms, &planned.terms.holder.user) else {
        return Err(Error::invalid("a planner's mandate needs a user and an end"));
    };

    let tenant = tenants.get(&planned.tenant);
    let mandates = tenant.mandates.current().await?;
    let is_signer = |key: &PublicKey| signed.is_signed_by(SigningDomain::PlannedMandate, &[*key]);
    let chain = ceiling_for(&mandates, &planned.terms.holder, is_signer, tenant.node.now_ms())?;

    // The id follows from what was signed, so that handing it in again gives no new counts.
    let mut mandate = tenant.mandates.draft(planned.terms)?;
    mandate.mandate_id = id_from(&Digest::sha256(signed.record().as_bytes()))?;
    if let Some(known) = mandates.get(&mandate.mandate_id) {
        return Ok(Mandate::clone(known));
    }
    if tenant.counts.was_begun(&mandate.mandate_id).await? {
        return Err(Error::new(
            ErrorKind::Revoked,
            "this mandate was handed in before, and has ended",
        ));
    }

    let planner = sign_under(&chain, &mut mandate)?;
    let mut batch = Batch::synced();
    tenant.counts.begin(&mandate.mandate_id, end, &mut batch)?;
    tenant.mandates.add(&mandate, &planner, batch).await?;
    Ok(mandate)
}

pub(crate) fn id_from(hash: &Digest) -> Result<MandateId> {
    let hash = hash.to_string();
    hash[hash.len() - 32..].parse()
}

/// The chain of a ceiling for `holder`, whose planner `is_signer`.
pub(crate) fn ceiling_for(
    mandates: &MandateSet,
    holder: &Holder,
    is_signer: impl Fn(&PublicKey) -> bool,
    now_ms: u64,
) -> Result<Vec<Arc<Mandate>>> {
    let refusal = |why: &str| Error::new(ErrorKind::PolicyDenied, why);
    let ceilings =
        mandates.iter().filter(|ceiling| ceiling.planner.as_ref().is_some_and(&is_signer));

    let mut chains =
        ceilings.filter_map(|ceiling| mandates.chain(&ceiling.mandate_id, now_ms)).peekable();
    if chains.peek().is_none() {
        return Err(refusal("it is not signed by a planner whom an administrator trusts"));
    }
    chains
        .find(|chain| is_within(holder, &chain[0].terms.holder))
        .ok_or_else(|| refusal("the planner is not trusted to sign for this holder"))
}

/// Makes `mandate` the consent of the planner whose ceiling `chain` is, and returns their name.
pub(crate) fn sign_under(chain: &[Arc<Mandate>], mandate: &mut Mandate) -> Result<String> {
    let planner =
        chain[0].planner.map(|key| format!("planner {}", key.node_id())).unwrap_or_default();
    mandate.signed_by = Some(planner.clone());
    Mandates::adopt(chain, mandate).map(|()| planner)
}

/// Whether `own` is one of those whom `allowed` describes.
fn is_within(own: &Holder, allowed: &Holder) -> bool {
    [
        (&own.user, &allowed.user),
        (&own.workspace, &allowed.workspace),
        (&own.agent, &allowed.agent),
        (&own.session, &allowed.session),
    ]
    .iter()
    .all(|(own, allowed)| allowed.is_none() || own == allowed)
}
