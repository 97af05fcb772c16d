//! Following a `Link` header to the next page, within the contract that gave it.
//!
//! Only the link's query is taken. So a provider cannot lead a call, or its credential, to another
//! address or operation.

use std::fmt;

use gcs_contract::{Digest, Error, ErrorKind, Plan, Result, SanitizedData, Step};
use url::Url;

use crate::approval::ApprovedContract;
use crate::sanitize::REDACTION_MARKER;

/// The page after a result, from [`CallOutcome::next_page`](crate::CallOutcome::next_page).
#[derive(Clone)]
pub struct NextPage {
    query: String,
    /// Those of the call that it continues.
    contract_hash: Digest,
    arguments_hash: Digest,
}

impl NextPage {
    /// The page that `result` names as the next, if a call with the same `plan` can fetch it.
    pub(super) fn named_by(
        result: &SanitizedData,
        contract: &ApprovedContract,
        plan: &Plan,
        arguments_hash: Digest,
    ) -> Option<Self> {
        let link = next_link(result.headers.get("link")?)?;
        let [Step::Http(request)] = &plan.steps[..] else { return None };
        let own = Url::parse(&request.url).ok()?;
        let next = own.join(link).ok()?;

        // GitHub names the same list by another path, and a proxy by another origin.
        let last_segment =
            |url: &Url| url.path().trim_end_matches('/').rsplit('/').next().map(String::from);
        let is_same_list = last_segment(&own) == last_segment(&next);

        // A key in the query was redacted, and is added again when the request is sent.
        let marker = REDACTION_MARKER.trim_matches(|character: char| !character.is_alphabetic());
        let pairs = next.query()?.split('&').filter(|pair| !pair.contains(marker));
        let query = Vec::from_iter(pairs).join("&");

        let can_follow =
            contract.is_read() && !result.is_error && is_same_list && own.query() != Some(&query);
        can_follow.then_some(Self { query, contract_hash: contract.contract_hash, arguments_hash })
    }

    /// Whether `result` names a next page, be it one that can be fetched or not.
    pub fn is_named_by(result: &SanitizedData) -> bool {
        result.headers.get("link").is_some_and(|link| next_link(link).is_some())
    }

    /// Turns the plan of the first page into that of this one. Fails if it is another call's.
    pub(super) fn apply(
        &self,
        plan: &mut Plan,
        contract_hash: Digest,
        arguments_hash: Digest,
    ) -> Result<()> {
        let foreign = || {
            Error::new(
                ErrorKind::InvalidArguments,
                "the page is of another contract, or other arguments",
            )
        };
        let is_same_call =
            (contract_hash, arguments_hash) == (self.contract_hash, self.arguments_hash);
        let ([Step::Http(request)], true) = (&mut plan.steps[..], is_same_call) else {
            return Err(foreign());
        };

        let mut url = Url::parse(&request.url).map_err(|_| foreign())?;
        url.set_query(Some(&self.query));
        request.url = url.into();
        Ok(())
    }
}

/// The query is a provider's data.
impl fmt::Debug for NextPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextPage").finish_non_exhaustive()
    }
}

/// The target of the link in `header` that has the relation `next`.
fn next_link(header: &str) -> Option<&str> {
    let links = header.split('<').skip(1).filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| {
        let Some((name, relations)) = parameter.split_once('=') else { return false };
        let mut relations = relations.split(['"', ' ', ',']);
        name.trim().eq_ignore_ascii_case("rel")
            && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
    };

    // Sentry always names a next page, and says in this way that it is empty.
    links
        .filter(|(_, parameters)| {
            parameters.split(';').any(is_next) && !parameters.contains("results=\"false\"")
        })
        .map(|(target, _)| target)
        .next()
}
