//! Small, reviewed surfaces over HTTP and JSON-RPC services, written as data.

mod filters;
mod manifest;
mod path;
mod request;
mod template;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use gcs_contract::{
    ConnectorRecord, CredentialReference, Destination, Envelope, Error, ErrorKind, Pattern,
    Placement, Plan, ProviderId, Reach, Result, Step, TrustClass,
};
use gcs_intermediary::{
    Connector, ContractProposal, Discovery, Grant, Output, Permit, PlanRequest, Skipped,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::shared::api;
use crate::shared::manifest::with_defaults;
use crate::shared::settings::{self, CREDENTIAL, is_default};
use manifest::Operation;
pub use manifest::{Bridge, BridgeAuthority};
use request::MAX_FOLLOW_UPS;
use template::Templates;

const AT_ONCE: usize = 8;

/// The settings of a [`BridgeConnector`]: one of `bridge` and `manifest`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BridgeSettings {
    /// A built-in bridge, as [`Bridge::find`] takes it.
    #[serde(skip_serializing_if = "is_default")]
    pub bridge: Option<String>,
    /// A manifest of one's own.
    #[serde(skip_serializing_if = "is_default")]
    pub manifest: Option<PathBuf>,
    /// What stands for the bridge's first destination. It must be HTTPS, or on this machine.
    #[serde(skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    /// The credential. A bridge whose authority is `connection` defaults to each user's own.
    #[serde(skip_serializing_if = "is_default")]
    pub credential: Option<CredentialReference>,
    /// If not empty, only the capabilities that match one of these patterns, and only their scopes.
    #[serde(skip_serializing_if = "is_default")]
    pub include: Vec<Pattern>,
    /// Whether only its reads are offered, and only their scopes asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// The provider. It defaults to the connector's name, so two accounts are never interchangeable.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
    /// How far the provider is trusted.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: TrustClass,
    /// Whether host names may resolve to private addresses.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_private_network: bool,
}

impl BridgeSettings {
    /// The built-in bridge `id`.
    pub fn builtin(id: impl Into<String>) -> Self {
        Self { bridge: Some(id.into()), ..Self::default() }
    }
}

/// Offers a [`Bridge`]'s operations. The bridge authorizes nothing: they are reviewed like any others.
#[derive(Clone, Debug)]
pub struct BridgeConnector {
    record: ConnectorRecord,
    bridge: Arc<Bridge>,
    templates: Arc<Templates>,
}

impl BridgeConnector {
    /// It blocks. Fails if `name` is no connector name, or the bridge is unknown or malformed.
    pub fn new(name: &str, settings: BridgeSettings) -> Result<Self> {
        let mut bridge = match (&settings.bridge, &settings.manifest) {
            (Some(wanted), None) => Bridge::find(wanted)?,
            (None, Some(path)) => Bridge::read(path)?,
            _ => return Err(Error::invalid("name the bridge once: by its id or by its manifest")),
        };
        let mut record =
            settings::record(name, "bridge", settings.provider.as_ref(), settings.trust)?;
        (record.authority.include, record.authority.read_only) =
            (settings.include, settings.read_only);
        bridge
            .operations
            .retain(|id, it| record.includes(id) && (!settings.read_only || it.is_read()));
        for (at, own) in bridge.destinations.iter().enumerate() {
            let to =
                Destination::parse(settings.base_url.as_ref().filter(|_| at == 0).unwrap_or(own))?;
            if !to.is_tls() && to.reach() != Reach::Loopback {
                return Err(Error::invalid(
                    "a bridge's base URL must be HTTPS, or on this machine",
                ));
            }
            record
                .authority
                .destinations
                .push(settings::with_private_network(to, settings.allow_private_network));
        }
        let credential = match (bridge.authority, settings.credential) {
            (BridgeAuthority::None, Some(_)) => {
                return Err(Error::invalid(format!(
                    "the bridge {} takes no credential",
                    bridge.id
                )));
            }
            (BridgeAuthority::Connection, None) => Some(CredentialReference::brokered()),
            (_, given) => given,
        };
        if let Some(mut reference) = credential {
            if reference.placement == Placement::Declared {
                reference.placement = bridge.placement.clone();
            }
            let mut oauth = reference.oauth.take().or(bridge.oauth.clone()).unwrap_or_default();
            oauth.scopes.extend(bridge.operations.values().flat_map(|it| it.scopes.clone()));
            reference.oauth = Some(oauth);
            record.authority.credentials.insert(CREDENTIAL.parse()?, reference);
        }
        Ok(Self { record, bridge: Arc::new(bridge), templates: Arc::new(Templates::new()) })
    }

    fn propose(
        &self,
        id: &gcs_contract::CapabilityId,
        operation: &Operation,
    ) -> Result<ContractProposal> {
        let mut contract =
            gcs_contract::CapabilityContract::new(&self.record, id.clone(), operation.class);
        let to = self
            .record
            .authority
            .destinations
            .get(operation.destination)
            .ok_or_else(|| Error::invalid("it names a destination that is not listed"))?;
        operation.check(&self.templates)?;
        contract.description.clone_from(&operation.description);
        crate::shared::manifest::declare_arguments(&mut contract, &operation.arguments);
        contract.use_destination(to.clone());
        self.record
            .authority
            .credentials
            .keys()
            .for_each(|name| contract.use_credential(name.clone(), to.clone()));
        if self.bridge.authority == BridgeAuthority::None {
            contract.mark_anonymous();
        }
        if !operation.scopes.is_empty() {
            contract.permissions =
                operation.scopes.iter().map(|it| it.parse()).collect::<Result<_>>()?;
        }
        contract.operation.side_effect_class =
            operation.side_effects.unwrap_or(contract.operation.side_effect_class);
        contract.execution.timeout_ms =
            operation.timeout_ms.unwrap_or(contract.execution.timeout_ms);
        *if operation.is_read() {
            &mut contract.data_classes_read
        } else {
            &mut contract.data_classes_written
        } = self.bridge.data_classes.clone();
        (contract.policy_tags, contract.binding) = (operation.tags.clone(), json!(operation));
        contract.declared_as(&(&self.bridge.id, id, operation))?;
        Ok(ContractProposal::new(
            contract,
            vec![format!("the bridge {} says that it is a {}", self.bridge.id, operation.class)],
        ))
    }
}

#[async_trait]
impl Connector for BridgeConnector {
    fn record(&self) -> ConnectorRecord {
        self.record.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut discovery = Discovery::default();
        for (id, operation) in &self.bridge.operations {
            match self.propose(id, operation) {
                Ok(proposal) => discovery.proposals.push(proposal),
                Err(error) => discovery.skipped.push(Skipped::new(id.as_str(), error)),
            }
        }
        Ok(discovery)
    }

    fn plan(&self, PlanRequest { contract, arguments, .. }: &PlanRequest<'_>) -> Result<Plan> {
        let (operation, arguments): (Operation, _) =
            (settings::binding_of(contract)?, Value::from(with_defaults(contract, arguments)));
        let built = request::build(
            &operation.request,
            contract,
            &self.templates,
            &json!({ "arguments": arguments }),
        );
        let mut first = built.map_err(|error| api::invalid_arguments(error.message()))?;
        // A person must be able to read what is sent.
        first.reading = operation.encodes_arguments.then(|| format!("\nIt holds: {arguments:#}"));
        let mut further = Envelope::new(api::base_of(contract)?.clone(), MAX_FOLLOW_UPS as u32);
        further.credentials.clone_from(&first.credentials);
        let mut plan = Plan::exact([Step::Http(first)]);
        plan.envelope = (!operation.then.is_empty()).then_some(further);
        Ok(plan)
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let (contract, templates) = (permit.contract(), Arc::clone(&self.templates));
        let operation: Operation = settings::binding_of(contract)?;
        let response = permit.http().send(api::planned_request(&permit)?).await?;
        if let Some(done) = response.see_other() {
            return Ok(done);
        }
        if operation.request.rpc.is_none()
            && operation.then.is_empty()
            && operation.result.is_none()
        {
            return api::response::read(response).await;
        }

        let mut first = api::response::read_whole(response).await?;
        if operation.request.rpc.is_some() && !first.is_error {
            let answer = first.structured.take().unwrap_or_default();
            first = answer.get("result").map_or_else(
                || Output::json(answer["error"].clone()).into_error(),
                |it| Output::json(it.clone()),
            );
        }
        if first.is_error || (operation.then.is_empty() && operation.result.is_none()) {
            return Ok(first);
        }
        let mut context = json!({ "arguments": with_defaults(contract, permit.arguments()), "response": content_of(first) });
        let requests = request::follow_ups(&operation.then, contract, &templates, &context)
            .map_err(unexpected)?;
        let fetch = |request| {
            let permit = &permit;
            async move {
                let response = permit.http().send(&request).await?;
                let media_type = response.header("content-type").unwrap_or_default().to_owned();
                if operation.returns_file && response.is_success() {
                    return Ok(Output::media(gcs_contract::Media::new(
                        media_type,
                        response.bytes().await?,
                    )));
                }
                api::response::read_whole(response).await
            }
        };
        let mut answers: Vec<_> = futures::stream::iter(requests.into_iter().take(MAX_FOLLOW_UPS))
            .map(fetch)
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        if let Some(failed) = answers.iter().position(|it| it.is_error) {
            return Ok(answers.swap_remove(failed));
        }
        permit
            .compute(move |permit| {
                if let Some(file) = answers
                    .first()
                    .and_then(|it| it.media.first())
                    .filter(|_| operation.returns_file)
                {
                    return crate::shared::content::Content {
                        bytes: &file.data,
                        media_type: &file.content_type,
                        name: "",
                        url: None,
                    }
                    .read(&permit);
                }
                context["responses"] = answers.into_iter().map(content_of).collect();
                let shape = operation.result.unwrap_or_else(|| "=response".into());
                Ok(match templates.fill(&shape, &context).map_err(unexpected)? {
                    Value::String(text) => Output::text(text),
                    value => Output::json(value),
                })
            })
            .await
    }
}

fn content_of(output: Output) -> Value {
    output.structured.or(output.text.map(Into::into)).unwrap_or_default()
}

/// The cause may quote the provider.
fn unexpected(_: Error) -> Error {
    Error::new(
        ErrorKind::Provider,
        "the provider's answer does not have the form that the bridge expects",
    )
    .with_delivery(gcs_contract::Delivery::Unknown)
}
