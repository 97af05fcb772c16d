//! One request of a person who has signed in, and all that it may work with.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use gcs_capability::admin::HostRecords;
use gcs_capability::audit::Salt;
use gcs_capability::host::{Accounts, Member, ReviewForms, Team};
use gcs_capability::{Admin, Answer, Clock, Host, Identity, Result, Reviewer, SystemClock};

use super::fields::Fields;

/// A notice is for the page that a browser asks for next.
const NOTICE_MS: u64 = 60_000;

/// A gate puts it in the request, and a handler takes it as an argument.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) host: Host,
    admin: Admin,
    /// Absent in one person's console, where whoever is signed in is the host's own user.
    member: Option<(Team, Member)>,
    /// The path below which the pages lie, and the one below which the style sheet does.
    pub(super) base: String,
    pub(super) assets: String,
    /// What the decision that led here did.
    pub(super) notice: Option<String>,
}

impl Visit {
    pub(super) fn of_owner(host: &Host, base: &str) -> Self {
        Self {
            host: host.clone(),
            admin: host.admin().clone(),
            member: None,
            base: base.into(),
            assets: String::new(),
            notice: None,
        }
    }

    pub(super) fn of_member(host: &Host, base: &str, team: Team, member: Member) -> Self {
        let admin = host.admin().for_tenant(&member.tenant);
        Self {
            admin,
            member: Some((team, member)),
            assets: base.into(),
            ..Self::of_owner(host, base)
        }
    }

    /// The handle of this person's tenant. It can do anything, so each page sees to who may.
    pub(super) fn admin(&self) -> &Admin {
        &self.admin
    }

    pub(super) fn identity(&self) -> Option<&Identity> {
        self.member.as_ref().map(|(_, member)| &member.identity)
    }

    pub(super) fn user(&self) -> &str {
        self.identity().map_or(self.host.user(), |identity| &identity.user)
    }

    pub(super) fn is_admin(&self) -> bool {
        self.member.as_ref().is_none_or(|(team, member)| team.is_admin(member))
    }

    /// The administrators' role beside this person's, from which a mistake in the settings can be told.
    pub(super) fn roles_in_words(&self) -> Option<String> {
        let (team, member) = self.member.as_ref()?;
        let roles = Vec::from_iter(member.identity.roles.iter().map(String::as_str)).join(", ");
        let own = if roles.is_empty() { "no roles" } else { &roles };
        Some(format!("That is {}, and your sign-in came with {own}.", team.settings().admin_role))
    }

    pub(super) fn may_see_all_of(&self, user: &str) -> bool {
        self.limited_to().is_none_or(|own| own == user)
    }

    /// The only user whose records and mandates this person may see, unless they may see everybody's.
    pub(super) fn limited_to(&self) -> Option<&str> {
        (!self.is_admin()).then(|| self.user())
    }

    /// Whether the host's settings are those of this person's tenant.
    pub(super) fn is_in_own_tenant(&self) -> bool {
        self.admin.tenant() == self.host.admin().tenant()
    }

    pub(super) fn reviewer(&self) -> Reviewer {
        self.member
            .as_ref()
            .map_or_else(|| self.host.reviewer(), |(team, member)| team.reviewer(member))
    }

    pub(super) fn forms(&self) -> ReviewForms {
        ReviewForms::new(self.admin.clone(), self.reviewer())
    }

    pub(super) fn accounts(&self) -> Option<Accounts> {
        self.member.as_ref().map(|(team, member)| team.accounts(member))
    }

    /// `answer`, with this person's identity if that is verified.
    pub(super) fn signing(&self, answer: Answer) -> Answer {
        match self.identity() {
            Some(identity) => answer.verified(identity.clone()),
            None => answer,
        }
    }

    /// Leads to `page`, which then says what was done.
    ///
    /// No message travels in an address, where whoever makes a link could choose it. It waits in the
    /// store, since another node may serve that page.
    pub(super) async fn done(&self, page: &str, notice: String) -> Response {
        let keeping = async {
            let id = format!("{:.16}", Salt::generate()?.to_string());
            self.notices()?
                .put(&self.notice_name(&id), &notice, SystemClock.now_ms() + NOTICE_MS)
                .await
                .map(|()| id)
        };
        // It is done in any case, as the page will show.
        let id: String = keeping.await.unwrap_or_default();

        let joint = if page.contains('?') { '&' } else { '?' };
        Redirect::to(&format!("{}/{page}{joint}notice={id}", self.base)).into_response()
    }

    async fn take_notice(&self, id: &str) -> Result<Option<String>> {
        let notices = self.notices()?;
        let Some(record) = notices.get(&self.notice_name(id)).await? else { return Ok(None) };
        notices.remove(&record).await.map(|_| Some(record.value))
    }

    fn notices(&self) -> Result<HostRecords> {
        Ok(self.admin.records(&"console-notice".parse()?))
    }

    fn notice_name(&self, id: &str) -> String {
        serde_json::json!([id, self.user()]).to_string()
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let mut visit = parts.extensions.remove::<Self>().ok_or(StatusCode::UNAUTHORIZED)?;

        let query = Fields::parse(parts.uri.query().unwrap_or_default());
        if !query.get("notice").is_empty() {
            visit.notice = visit.take_notice(query.get("notice")).await.unwrap_or_default();
        }
        Ok(visit)
    }
}
