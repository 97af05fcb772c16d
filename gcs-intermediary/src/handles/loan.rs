//! One lending of a connector's authority: what it is for, and whether it still holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gcs_contract::{
    Caller, CapabilityContract, Confinement, CredentialReference, Error, ErrorKind, Name, Result,
};
use parking_lot::Mutex;
use secrecy::SecretString;

use super::activity::Activity;
use super::admission::UsedSteps;
use super::call_terms::CallTerms;
use super::lender::Lender;
use crate::base::Limits;
use crate::credentials::CredentialRequest;
use crate::sanitize::{KnownSecret, Sanitizer};

/// What a loan is for.
pub(crate) enum Purpose {
    /// One try at a call, which its plan bounds.
    Call(Arc<CallTerms>),
    /// A connection that outlasts calls: this user's own, or without one everybody's.
    Connection(Option<Caller>),
    /// Finding out what the provider offers, for which any user's credential will do.
    Discovery,
}

pub(crate) struct Loan {
    pub(super) lender: Arc<Lender>,
    purpose: Purpose,
    pub(crate) began: Instant,
    pub(super) used_steps: Mutex<UsedSteps>,
    pub(crate) activity: Activity,
    is_closed: AtomicBool,
    /// The first departure from the plan.
    violation: Mutex<Option<Error>>,
    /// The secrets that this call has used, however many others the connector uses meanwhile.
    secrets: Mutex<Vec<Arc<KnownSecret>>>,
}

impl Loan {
    pub(crate) fn new(lender: &Arc<Lender>, purpose: Purpose) -> Arc<Self> {
        Arc::new(Self {
            lender: Arc::clone(lender),
            purpose,
            began: Instant::now(),
            used_steps: Mutex::default(),
            activity: Activity::default(),
            is_closed: AtomicBool::new(false),
            violation: Mutex::default(),
            secrets: Mutex::default(),
        })
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.lender.limits()
    }

    /// The call's terms, if this is for a call.
    pub(super) fn call(&self) -> Option<&CallTerms> {
        match &self.purpose {
            Purpose::Call(terms) => Some(terms),
            Purpose::Connection(_) | Purpose::Discovery => None,
        }
    }

    pub(super) fn contract(&self) -> Option<&CapabilityContract> {
        self.call().map(|call| &**call.contract)
    }

    pub(super) fn caller(&self) -> Option<&Caller> {
        match &self.purpose {
            Purpose::Call(terms) => Some(&terms.subject.caller),
            Purpose::Connection(user) => user.as_ref(),
            Purpose::Discovery => None,
        }
    }

    /// Notes a sanitized `event` in the connector's log, with the user whose loan this is.
    pub(crate) fn log_event(&self, event: &str) {
        match self.caller() {
            Some(caller) => self.lender.log.note(&format!("{event} (for {})", caller.user)),
            None => self.lender.log.note(event),
        }
    }

    pub(super) fn is_discovery(&self) -> bool {
        matches!(self.purpose, Purpose::Discovery)
    }

    /// Ends the loan, so that a handle which was kept is useless. Returns any departure from the
    /// plan.
    pub(crate) fn close(&self) -> Option<Error> {
        self.is_closed.store(true, Ordering::SeqCst);
        self.violation.lock().take()
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        // A retired connector's calls end at once. Its other loans last until its sessions are
        // closed.
        let is_retired = self.call().is_some() && self.lender.retired.is_cancelled();
        if is_retired || self.lender.is_revoked() {
            return Err(Error::new(ErrorKind::Revoked, "the connector was removed or replaced"));
        }
        if self.is_closed.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Cancelled, "the call is over"));
        }
        Ok(())
    }

    /// Remembers a departure from the plan, so that the call fails even if the connector ignores
    /// the error.
    pub(super) fn violation(&self, what: &str) -> Error {
        let message = format!("the connector departed from its plan: {what}");
        let error = Error::new(ErrorKind::PlanViolation, message);

        self.violation.lock().get_or_insert_with(|| error.clone());
        error
    }

    /// The credential `name` and its secret, if it is still valid and this caller may use it.
    pub(crate) async fn credential(
        &self,
        name: &Name,
        address: Option<&str>,
        refused: Option<&SecretString>,
    ) -> Result<(&CredentialReference, SecretString)> {
        let reference = self.lender.credential(name, self.caller())?;
        let request = CredentialRequest {
            connector: &self.lender.record,
            own_sign_in: self.lender.own_sign_in.as_ref(),
            name,
            caller: self.caller(),
            contract: self.contract(),
            is_discovery: self.is_discovery(),
        };

        // Boxed, since renewing a token would make every request's future large.
        let finding =
            Box::pin(self.lender.broker.secret(request, &reference.location, address, refused));
        Ok((reference, finding.await?))
    }

    /// Has `secret` removed from whatever the provider says from now on.
    pub(super) fn note_secret(&self, secret: &str) {
        let known = self.lender.remember_secret(secret);

        // Any other loan may last as long as its connector, and would grow without bound.
        if self.call().is_some() {
            self.secrets.lock().push(known);
        }
    }

    /// A sanitizer that knows this loan's secrets and the connector's recent ones.
    pub(crate) fn sanitizer(&self) -> Sanitizer {
        let mut secrets = self.lender.recent_secrets();
        for own in self.secrets.lock().iter() {
            if !secrets.iter().any(|known| Arc::ptr_eq(known, own)) {
                secrets.push(Arc::clone(own));
            }
        }
        Sanitizer::redacting(secrets)
    }

    /// The sanitizer with the detectors. It `removes` what they flag, or only reports it.
    pub(crate) fn detecting_sanitizer(&self, removes: bool) -> Sanitizer {
        self.sanitizer().detecting(&self.lender.services.detectors, removes)
    }

    /// What was enforced on the call's module, or on its program when that last started.
    pub(crate) fn confinement(&self) -> Option<Confinement> {
        if let Some(own) = self.activity.confinement() {
            return Some(own);
        }

        let program = self.contract()?.execution.programs.first()?;
        self.lender.confinements.lock().get(program).cloned()
    }
}
