//! One lending of authority: its terms, and a tally of what was done under them.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    CallSubject, Caller, Confinement, CredentialReference, Delivery, Destination, Error, ErrorKind,
    HttpRequest, Name, Plan, Result,
};
use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::Value;

use super::asides::Asides;
use super::deadline::Deadline;
use super::lender::Lender;
use crate::approved::ApprovedContract;
use crate::attendant::Attendant;
use crate::lending::broker::Need;
use crate::sanitize::{KnownSecret, Sanitizer};

/// What one call was cleared to do.
pub(crate) struct CallTerms {
    pub(crate) subject: CallSubject,
    pub(crate) contract: Arc<ApprovedContract>,
    pub(crate) arguments: Arc<Value>,
    pub(crate) plan: Plan,
    pub(crate) deadline: Deadline,
    pub(crate) asides: Asides,
    /// Whether anybody hears its provider's log.
    pub(crate) is_attended: bool,
    /// Who may answer its provider's questions.
    pub(crate) respondent: Option<Arc<dyn Attendant>>,
    /// Whether what the detectors flag is removed, and not only reported.
    pub(crate) removes_flagged: bool,
}

pub(crate) struct Loan {
    pub(super) lender: Arc<Lender>,
    /// A grant has none; the connector's configuration bounds it instead.
    pub(super) call: Option<Arc<CallTerms>>,
    /// For the grant behind one user's own connection, that user.
    user: Option<Caller>,
    /// Whether it serves no call, so that it may use any user's credential.
    pub(super) is_discovery: bool,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    closed: bool,
    exact_requests: usize,
    envelope_requests: u32,
    /// The furthest that any finished request got.
    delivery: Option<Delivery>,
    in_flight: usize,
    #[cfg(feature = "process")]
    commands: usize,
    #[cfg(feature = "sockets")]
    sockets: usize,
    confinement: Option<Confinement>,
    vouched_unsent: bool,
    /// The status of the last response, and when it said that asking again could help.
    last_response: Option<(u16, Option<Duration>)>,
    violation: Option<Error>,
    secrets: Vec<Arc<KnownSecret>>,
}

/// Leave to send one request.
pub(super) struct Admission {
    pub(super) destination: Destination,
    /// An exact step names one URL, so only a request within bounds may follow a redirect.
    pub(super) may_redirect: bool,
}

impl Loan {
    pub(crate) fn for_call(lender: Arc<Lender>, call: Arc<CallTerms>) -> Arc<Self> {
        Arc::new(Self {
            lender,
            call: Some(call),
            user: None,
            is_discovery: false,
            tally: Mutex::default(),
        })
    }

    pub(crate) fn standing(lender: Arc<Lender>, user: Option<Caller>) -> Arc<Self> {
        Arc::new(Self { lender, call: None, user, is_discovery: false, tally: Mutex::default() })
    }

    pub(crate) fn discovering(lender: Arc<Lender>) -> Arc<Self> {
        Arc::new(Self {
            lender,
            call: None,
            user: None,
            is_discovery: true,
            tally: Mutex::default(),
        })
    }

    pub(super) fn caller(&self) -> Option<&Caller> {
        self.call.as_ref().map(|call| &call.subject.caller).or(self.user.as_ref())
    }

    /// Ends the loan, so that a handle which was kept is useless. Returns any departure from the plan.
    pub(crate) fn close(&self) -> Option<Error> {
        let mut tally = self.tally.lock();
        tally.closed = true;
        tally.violation.take()
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.lender.is_revoked() || (self.call.is_some() && self.lender.retired.is_cancelled()) {
            return Err(Error::new(ErrorKind::Revoked, "the connector was removed or replaced"));
        }
        if self.tally.lock().closed {
            return Err(Error::new(ErrorKind::Cancelled, "the call is over"));
        }
        Ok(())
    }

    /// Remembers the departure, so that the call fails even if the connector ignores the error.
    pub(super) fn violation(&self, what: &str) -> Error {
        let message = format!("the connector departed from its plan: {what}");
        let error = Error::new(ErrorKind::PlanViolation, message);
        self.tally.lock().violation.get_or_insert_with(|| error.clone());
        error
    }

    /// Spends the part of the terms that covers `request`.
    pub(super) fn admit(&self, request: &HttpRequest) -> Result<Admission> {
        self.check_open()?;
        let Some(call) = &self.call else {
            return self.admit_for_grant(request);
        };
        let mut tally = self.tally.lock();
        let exact = call.plan.requests().nth(tally.exact_requests) == Some(request);
        let bounded = call.plan.envelope.as_ref().is_some_and(|envelope| {
            tally.envelope_requests < envelope.max_requests
                && envelope.methods.contains(&request.method)
                && request.credentials.is_subset(&envelope.credentials)
                && envelope.destinations.iter().any(|to| to.contains(&request.url))
        });
        let declared = narrowest(&call.contract.execution.destinations, &request.url);
        let Some(destination) = declared.filter(|_| exact || bounded) else {
            let repeated =
                call.plan.requests().take(tally.exact_requests).any(|sent| sent == request);
            drop(tally);
            return Err(self.violation(match repeated {
                true => "it tried to send a request twice",
                false => "it tried to send a request that the plan does not cover",
            }));
        };
        if exact {
            tally.exact_requests += 1;
        } else {
            tally.envelope_requests += 1;
        }
        Ok(Admission { destination, may_redirect: !exact })
    }

    fn admit_for_grant(&self, request: &HttpRequest) -> Result<Admission> {
        let refuse = |why: &str| Err(Error::new(ErrorKind::OutOfBounds, why));
        if !self.lender.record.authority.sessions
            && !matches!(&*request.method, "GET" | "HEAD" | "OPTIONS")
        {
            return refuse("outside a call, a connector may only send GET, HEAD and OPTIONS");
        }
        match narrowest(&self.lender.record.authority.destinations, &request.url) {
            Some(destination) => Ok(Admission { destination, may_redirect: true }),
            None => refuse("the request leaves the connector's configured destinations"),
        }
    }

    /// Spends the step that covers a connection to `to`.
    #[cfg(feature = "sockets")]
    pub(super) fn admit_socket(&self, to: &Destination) -> Result<()> {
        self.check_open()?;
        let is_covered = match &self.call {
            None => self.lender.record.authority.destinations.contains(to),
            Some(call) => {
                let opened = &mut self.tally.lock().sockets;
                *opened += 1;
                call.plan.sockets().nth(*opened - 1).is_some_and(|(planned, _)| planned == to)
            }
        };
        if is_covered {
            Ok(())
        } else {
            Err(self.violation("it tried to open a connection that is not covered"))
        }
    }

    /// Whether the terms allow a redirect to `url`. Declining one is no departure.
    pub(super) fn covers_redirect(&self, url: &str) -> bool {
        let within = |to: &Destination| to.contains(url);
        match &self.call {
            None => self.lender.record.authority.destinations.iter().any(within),
            Some(call) => call.plan.envelope.as_ref().is_some_and(|envelope| {
                self.tally.lock().envelope_requests < envelope.max_requests
                    && envelope.destinations.iter().any(within)
            }),
        }
    }

    /// Whether `url` is in the audience of the credential `name`.
    pub(super) fn may_present(&self, name: &Name, url: &str) -> bool {
        let authority = &self.lender.record.authority;
        match &self.call {
            Some(call) => (call.contract.execution.credential_uses.iter())
                .any(|used| used.name == *name && used.audience.contains(url)),
            None => authority.credentials.get(name).is_some_and(|reference| {
                reference.audience.as_ref().is_none_or(|audience| audience.contains(url))
            }),
        }
    }

    /// The credential `name` and its secret, if it is still valid and this caller may use it.
    pub(crate) async fn resolve(
        &self,
        name: &Name,
        address: Option<&str>,
        refused: Option<&SecretString>,
    ) -> Result<(&CredentialReference, SecretString)> {
        let (lender, caller) = (&self.lender, self.caller());
        let (reference, contract) =
            (lender.credential(name, caller)?, self.call.as_ref().map(|call| &**call.contract));
        let need = Need {
            connector: &lender.record,
            name,
            caller,
            contract,
            is_discovery: self.is_discovery,
        };
        Ok((
            reference,
            Box::pin(lender.supply.secret(need, &reference.location, address, refused)).await?,
        ))
    }

    pub(super) fn note_secret(&self, secret: &str) {
        let known = self.lender.remember(secret);
        // A grant lasts as long as its connector, whose own memory is bounded.
        if self.call.is_some() {
            self.tally.lock().secrets.push(known);
        }
    }

    /// A request that never finishes, because it was cancelled or timed out, stays in flight.
    pub(super) fn note_sending(&self) {
        self.tally.lock().in_flight += 1;
    }

    pub(super) fn note_finished(
        &self,
        delivery: Delivery,
        response: Option<(u16, Option<Duration>)>,
    ) {
        let mut tally = self.tally.lock();
        tally.in_flight -= 1;
        tally.delivery = tally.delivery.max(Some(delivery));
        tally.last_response = response;
    }

    /// How many commands it ran before this one.
    #[cfg(feature = "process")]
    pub(super) fn count_command(&self) -> usize {
        let mut tally = self.tally.lock();
        tally.commands += 1;
        tally.commands - 1
    }

    pub(super) fn note_confinement(&self, confinement: Confinement) {
        self.tally.lock().confinement = Some(confinement);
    }

    /// What held the call's module, or its program when that last started.
    pub(crate) fn confinement(&self) -> Option<Confinement> {
        let of_program = || {
            let program = self.call.as_ref()?.contract.execution.programs.first()?;
            self.lender.confinements.lock().get(program).cloned()
        };
        let own = self.tally.lock().confinement.clone();
        own.or_else(of_program)
    }

    pub(super) fn note_unsent(&self) {
        self.tally.lock().vouched_unsent = true;
    }

    pub(crate) fn is_vouched_unsent(&self) -> bool {
        self.tally.lock().vouched_unsent
    }

    /// How far the requests got, as the handles saw it and whatever the connector claims.
    pub(crate) fn delivery(&self) -> Delivery {
        let tally = self.tally.lock();
        if tally.in_flight > 0 {
            Delivery::Unknown
        } else {
            tally.delivery.unwrap_or(Delivery::NotSent)
        }
    }

    pub(crate) fn last_status(&self) -> Option<u16> {
        self.tally.lock().last_response.map(|(status, _)| status)
    }

    /// The facts that go with an answer which the connector marked as an error.
    pub(crate) fn provider_error(&self) -> Error {
        let response = self.tally.lock().last_response.filter(|(status, _)| *status >= 300);
        let what =
            response.map_or_else(|| "with an error".into(), |(status, _)| format!("HTTP {status}"));
        let error = Error::new(
            ErrorKind::Provider,
            format!("the provider answered {what}; see the result"),
        );
        response.and_then(|(_, retry_after)| retry_after).into_iter().fold(error, Error::retry_in)
    }

    /// The sanitizer with the detectors. It `removes` what they flag, or only reports it.
    pub(crate) fn detecting_sanitizer(&self, removes: bool) -> Sanitizer {
        self.sanitizer().detecting(&self.lender.services.detectors, removes)
    }

    /// A sanitizer that knows this loan's secrets and the connector's recent ones.
    pub(crate) fn sanitizer(&self) -> Sanitizer {
        let mut secrets = self.lender.remembered();
        for own in &self.tally.lock().secrets {
            if !secrets.iter().any(|known| Arc::ptr_eq(known, own)) {
                secrets.push(Arc::clone(own));
            }
        }
        Sanitizer::redacting(secrets)
    }
}

/// Of the destinations that contain `url`, the one with the least reach.
pub(super) fn narrowest<'a>(
    destinations: impl IntoIterator<Item = &'a Destination>,
    url: &str,
) -> Option<Destination> {
    destinations.into_iter().filter(|to| to.contains(url)).min_by_key(|to| to.reach()).cloned()
}
