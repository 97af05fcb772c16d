//! The JSON that several methods take or give.

use std::collections::BTreeSet;

use gcs_capability::{CallOutcome, Caller, MandateId, ModelLocation, PrivacyScope, TenantId, Tool};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::library::Library;
use crate::message::{Failure, read};

pub(super) fn params<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    read("params", text.as_bytes())
}

/// `method` with its parameters, as a variant of the enum `T`.
pub(super) fn named<T: DeserializeOwned>(method: &str, text: &str) -> Result<T, Failure> {
    let tagged = format!("{{{}:{text}}}", Value::from(method));
    serde_json::from_str(&tagged).map_err(|error| {
        // Its line and column would be those of no text that the host wrote.
        let why = error.to_string();
        let why = why.rsplit_once(" at line ").map_or(&*why, |(why, _)| why);

        match why.strip_prefix(&format!("unknown variant `{method}`")) {
            Some(_) => Failure::invalid(format!("this handle has no method {method:?}")),
            None => Failure::invalid(format!("params: {why}")),
        }
    })
}

/// A [`Caller`] with defaults. A misspelt field is refused, since without it the caller might have no fence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GivenCaller {
    user: String,
    #[serde(default)]
    roles: BTreeSet<String>,
    tenant: Option<TenantId>,
    workspace: Option<String>,
    session: Option<String>,
    run: Option<String>,
    agent: Option<String>,
    mandate: Option<MandateId>,
    request_id: Option<String>,
    privacy_scope: Option<PrivacyScope>,
    #[serde(default)]
    model_location: ModelLocation,
}

impl GivenCaller {
    pub(super) fn of(self, library: &Library) -> Result<Caller, Failure> {
        let tenant = library.admin.tenant();
        if self.tenant.is_some_and(|named| named != *tenant) {
            return Err(Failure::invalid(format!("these handles are for the tenant {tenant}")));
        }

        let mut caller =
            Caller::new(self.user).in_tenant(tenant.clone()).with_model(self.model_location);
        caller.roles = self.roles;
        caller.workspace = self.workspace;
        caller.session = self.session;
        caller.run = self.run;
        caller.agent = self.agent;
        caller.mandate = self.mandate;
        caller.request_id = self.request_id;
        caller.privacy_scope = self.privacy_scope;
        Ok(caller)
    }
}

/// A [`CallOutcome`] whose attestation is written as it was signed, and is not parsed for that.
#[derive(Serialize)]
pub(super) struct WrittenOutcome {
    #[serde(flatten)]
    rest: CallOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    attestation: Option<Box<RawValue>>,
}

impl From<CallOutcome> for WrittenOutcome {
    fn from(mut rest: CallOutcome) -> Self {
        let attestation = rest
            .attestation
            .take()
            .and_then(|attested| RawValue::from_string(attested.to_json()).ok());
        Self { rest, attestation }
    }
}

pub(super) fn described(tools: &[Tool]) -> Value {
    let describe = |tool: &Tool| {
        let contract = tool.contract();
        json!({
            "name": tool.name(),
            "description": tool.description(),
            "input_schema": tool.input_schema(),
            "capability_id": contract.capability_id,
            "connector_id": contract.provider.connector_id,
            "class": contract.operation.class,
        })
    };
    tools.iter().map(describe).collect()
}
