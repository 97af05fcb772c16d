//! Running a cleared call: the permit, the deadline, retries, and sanitizing what comes back.

use std::sync::Arc;
use std::time::Duration;

use gcs_contract::{
    Delivery, Digest, Error, ErrorKind, Finding, PrivacyScope, Restrictions, Result, SanitizedData,
    Severity, Step, canonical, json,
};
use tokio::time::Instant;

use super::ending::{Ending, Ran};
use super::journey::{Journey, Planned};
use crate::catalog::Attachment;
use crate::events::Health;
use crate::lending::{CallTerms, Loan, Permit, ProgressSink};
use crate::output::Output;
use crate::task::{blocking, contained};

const MAX_RETRIES: u32 = 2;
/// A longer wait is the caller's decision; the error says how long.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(2);
/// A result with more text than this is sanitized off the async runtime.
const MAX_INLINE_BYTES: usize = 256 * 1024;
/// Far enough to mean "never", and near enough that adding it to the present cannot overflow.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;

/// One try at a call.
struct Attempt {
    loan: Arc<Loan>,
    output: Option<Output>,
    error: Option<Error>,
}

impl Journey {
    pub(super) async fn execute(&self, planned: Planned) -> Ending {
        let Planned { route, plan, decision, scope, .. } = planned;
        let is_read = route.contract.is_read();
        let terms = Arc::new(CallTerms {
            subject: self.claims.call.clone(),
            contract: route.contract,
            arguments: Arc::clone(&self.arguments),
            plan,
        });
        let deadline =
            Instant::now() + Duration::from_millis(self.timeout(&terms).0.min(MAX_TIMEOUT_MS));
        let mut attempt = self.attempt(&route.attachment, &terms, deadline).await;
        for retry in 1..=MAX_RETRIES {
            let repeatable = attempt
                .error
                .as_ref()
                .filter(|error| is_read || error.delivery() == Delivery::NotSent);
            let delay =
                repeatable.and_then(Error::retry_after).filter(|delay| *delay <= MAX_RETRY_DELAY);
            let Some(resume) =
                delay.map(|delay| Instant::now() + delay * retry).filter(|at| *at < deadline)
            else {
                break;
            };
            if Box::pin(self.wait_to_retry(resume, &terms)).await.is_err() {
                break;
            }
            attempt = Box::pin(self.attempt(&route.attachment, &terms, deadline)).await;
        }
        let Attempt { loan, output, error } = attempt;
        match error.as_ref().map(Error::kind) {
            None | Some(ErrorKind::Provider | ErrorKind::Unauthorized) => {
                route.attachment.set_health(Health::Healthy, &self.tenant.events);
            }
            Some(ErrorKind::Unavailable | ErrorKind::Timeout) => {
                route.attachment.set_health(Health::Unreachable, &self.tenant.events);
            }
            Some(_) => {}
        }
        let error = error.map(|error| loan.sanitizer().error(error));
        let sanitized = match output {
            Some(output) => self.sanitize(output, loan, terms, scope).await.map(Some),
            None => Ok(None),
        };
        let (result, error) = match sanitized {
            Ok(result) => (result, error),
            Err(error) => (None, Some(error.with_delivery(Delivery::Unknown))),
        };
        Ending::Ran(Box::new(Ran { result, error, decision, is_read }))
    }

    /// Fails if the call was cancelled or its contract was withdrawn meanwhile.
    async fn wait_to_retry(&self, resume: Instant, terms: &CallTerms) -> Result<()> {
        self.unless_cancelled(async {
            tokio::time::sleep_until(resume).await;
            let current = self.tenant.registry.resolve(&terms.contract.route()).await?;
            let same = current.contract.review().item == terms.contract.review().item;
            if same {
                Ok(())
            } else {
                Err(Error::new(ErrorKind::NotApproved, "the contract changed"))
            }
        })
        .await
    }

    async fn attempt(
        &self,
        attachment: &Attachment,
        terms: &Arc<CallTerms>,
        deadline: Instant,
    ) -> Attempt {
        let loan = Loan::new(Arc::clone(&attachment.lender), Some(Arc::clone(terms)));
        let mut started = false;
        let running = contained("the connector", async {
            let connection = attachment.connection().await?;
            let progress = ProgressSink { events: Arc::clone(&self.tenant.events) };
            let permit = Permit::new(Arc::clone(&loan), Arc::clone(terms), connection, progress);
            permit.check_active()?;
            started = true;
            attachment.connector.execute(permit).await
        });
        let timed = async {
            tokio::time::timeout_at(deadline, running).await.unwrap_or_else(|_| {
                let (limit, setting) = self.timeout(terms);
                Err(Error::new(
                    ErrorKind::Timeout,
                    format!("the call took too long ({setting} is {limit})"),
                ))
            })
        };
        let done = self.unless_cancelled(timed).await;
        let (output, error) = match loan.close().map_or(done, Err) {
            Ok(output) if !output.is_error => (Some(output), None),
            Ok(output) => (Some(output), Some(loan.provider_error())),
            Err(error) => (None, Some(error)),
        };
        let error = error.map(|error| {
            // The handles saw nothing of a payload step, so nobody can vouch that it was not carried out.
            let unseen =
                started && terms.plan.steps.iter().any(|step| matches!(step, Step::Payload { .. }));
            let delivery = match error.delivery() {
                _ if !started => Delivery::NotSent,
                Delivery::NotSent if unseen => Delivery::Unknown,
                claimed => claimed.max(loan.delivery()),
            };
            let error = error.with_delivery(delivery);
            if delivery == Delivery::Unknown && !terms.contract.is_read() {
                error.never_retry()
            } else {
                error
            }
        });
        Attempt { loan, output, error }
    }

    /// The tighter of the two bounds on a call's time, and its name.
    fn timeout(&self, terms: &CallTerms) -> (u64, &'static str) {
        let own = (terms.contract.execution.timeout_ms, "the contract's execution.timeout_ms");
        let host = (self.tenant.services.limits.call_timeout_ms, "limits.call_timeout_ms");
        if own.0 < host.0 { own } else { host }
    }

    /// The sanitized result and its hash.
    async fn sanitize(
        &self,
        output: Output,
        loan: Arc<Loan>,
        terms: Arc<CallTerms>,
        scope: PrivacyScope,
    ) -> Result<(SanitizedData, Digest)> {
        let limits = &self.tenant.services.limits;
        if output
            .structured
            .as_ref()
            .is_some_and(|value| json::is_deeper_than(value, limits.max_nesting))
        {
            return Err(Error::limit(
                "the result is nested too deeply",
                "max_nesting",
                limits.max_nesting,
            ));
        }
        let json = output.structured.as_ref().map(canonical::to_string).transpose()?;
        let texts = [&output.text, &json].map(|text| text.as_ref().map_or(0, String::len));
        let size =
            texts[0].max(texts[1]) + output.media.iter().map(|part| part.data.len()).sum::<usize>();
        if size > limits.max_response_bytes {
            return Err(limits.response_too_large());
        }
        if size <= MAX_INLINE_BYTES {
            return clean(output, json, &loan, &terms, scope);
        }
        blocking(move || clean(output, json, &loan, &terms, scope)).await
    }
}

/// `json` is the canonical text of the output's structured part.
fn clean(
    output: Output,
    json: Option<String>,
    loan: &Loan,
    terms: &CallTerms,
    scope: PrivacyScope,
) -> Result<(SanitizedData, Digest)> {
    let Output { mut content_type, text, structured, mut media, is_error } = output;
    let parts = [&text, &json].into_iter().flatten().map(String::as_bytes);
    let source_hash =
        Digest::blake3_of_parts(parts.chain(media.iter().map(|part| part.data.as_slice())));
    let restrictions = Restrictions::of_scope(scope, &terms.subject.caller.user);
    let mut data =
        SanitizedData::new(terms.subject.tool_call_id.clone(), source_hash, restrictions);
    let mismatch = (structured.as_ref().filter(|_| !is_error)).is_some_and(|value| {
        terms.contract.output_validator().is_some_and(|schema| !schema.accepts(value))
    });

    let mut sanitizer = loan.sanitizer();
    data.structured_fields = structured.unwrap_or_default();
    sanitizer.value(&mut data.structured_fields);
    data.plain_text = match (text, json) {
        (Some(mut text), _) => {
            sanitizer.string(&mut text);
            text
        }
        (None, Some(json)) if sanitizer.report == Default::default() => json,
        (None, Some(_)) => canonical::to_string(&data.structured_fields)?,
        (None, None) => String::new(),
    };
    sanitizer.string(&mut content_type);
    sanitizer.media(&mut media);
    data.findings = sanitizer.findings();
    if mismatch {
        let message = "the result does not fit the contract's output schema";
        data.findings.push(Finding::new("schema_mismatch", Severity::Info, message));
    }
    (data.content_type, data.media, data.is_error, data.strip_report) =
        (content_type, media, is_error, sanitizer.report);
    let hash = Digest::blake3_of(&data)?;
    Ok((data, hash))
}
