//! Who is calling, according to the host.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::encoding::wire_enum;
use crate::base::id::{MandateId, TenantId};
use crate::privacy::restrictions::PrivacyScope;

wire_enum! {
    /// Where the model that will read the result runs.
    #[derive(Default)]
    ModelLocation {
        /// On this device.
        Local = "local",
        /// On a node of the user's or tenant's own.
        PrivateNode = "private_node",
        /// Anywhere else.
        #[default]
        Remote = "remote",
    }
}

/// Who is calling. The host fills this in from its own authentication, never from a model's words.
///
/// ```
/// use gcs_contract::{Caller, ModelLocation};
///
/// let caller = Caller::new("ada").with_role("analyst").in_session("chat-7").in_run("2");
/// assert_eq!(caller.session_and_run(), "chat-7/2");
/// assert_eq!(caller.model_location, ModelLocation::Remote);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Caller {
    /// The user on whose behalf the call is made.
    pub user: String,
    /// The user's roles, for policy.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub roles: BTreeSet<String>,
    /// The tenant whose catalog and log are used.
    pub tenant: TenantId,
    /// The workspace within the tenant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The conversation that the call belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// One stretch of the session, such as one start of a server. What a person allows "for this
    /// session" ends with it, while what the session has read does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// Which of the user's agents is calling, if the host tells them apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The mandate that fences the caller in: a call that lies outside it is denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mandate: Option<MandateId>,
    /// The host's name for the user's request that the call serves. Such a call's outcome also has
    /// its records in the GCS runtime's form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The scope in which the call must run. Without one, the contract's default applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub privacy_scope: Option<PrivacyScope>,
    /// Where the caller's model runs.
    pub model_location: ModelLocation,
}

impl Caller {
    /// A user of the default tenant, with no roles and a remote model.
    pub fn new(user: impl Into<String>) -> Self {
        Self {
            user: user.into(),
            roles: BTreeSet::new(),
            tenant: TenantId::default(),
            workspace: None,
            session: None,
            run: None,
            agent: None,
            mandate: None,
            request_id: None,
            privacy_scope: None,
            model_location: ModelLocation::default(),
        }
    }

    /// Adds a role.
    #[must_use]
    pub fn with_role(mut self, role: impl Into<String>) -> Self {
        self.roles.insert(role.into());
        self
    }

    /// Sets the tenant.
    #[must_use]
    pub fn in_tenant(mut self, tenant: TenantId) -> Self {
        self.tenant = tenant;
        self
    }

    /// Sets the workspace.
    #[must_use]
    pub fn in_workspace(mut self, workspace: impl Into<String>) -> Self {
        self.workspace = Some(workspace.into());
        self
    }

    /// Sets the session.
    #[must_use]
    pub fn in_session(mut self, session: impl Into<String>) -> Self {
        self.session = Some(session.into());
        self
    }

    /// Sets the run: one stretch of the session, with which an answer "for this session" ends.
    #[must_use]
    pub fn in_run(mut self, run: impl Into<String>) -> Self {
        self.run = Some(run.into());
        self
    }

    /// Sets the agent.
    #[must_use]
    pub fn as_agent(mut self, agent: impl Into<String>) -> Self {
        self.agent = Some(agent.into());
        self
    }

    /// Fences the caller in: a call that lies outside `mandate` is denied.
    #[must_use]
    pub fn under(mut self, mandate: MandateId) -> Self {
        self.mandate = Some(mandate);
        self
    }

    /// Names the user's request that the caller serves.
    #[must_use]
    pub fn for_request(mut self, request_id: impl Into<String>) -> Self {
        self.request_id = Some(request_id.into());
        self
    }

    /// The name under which an answer or a budget for one session is kept.
    ///
    /// It is `SESSION`, or `SESSION/RUN` if the caller has a run.
    pub fn session_and_run(&self) -> String {
        let session = self.session.as_deref().unwrap_or_default();
        match &self.run {
            Some(run) => format!("{session}/{run}"),
            None => session.to_owned(),
        }
    }

    /// Sets the privacy scope.
    #[must_use]
    pub fn in_scope(mut self, scope: PrivacyScope) -> Self {
        self.privacy_scope = Some(scope);
        self
    }

    /// Says where the model runs.
    #[must_use]
    pub fn with_model(mut self, location: ModelLocation) -> Self {
        self.model_location = location;
        self
    }
}
