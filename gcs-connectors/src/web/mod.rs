//! Pages on allowed sites, as Markdown. No request carries a credential or a cookie.

use async_trait::async_trait;
use gcs_contract::{
    CapabilityContract, ConnectorRecord, Destination, Envelope, Error, ErrorKind, HttpRequest,
    OperationClass, Plan, ProviderId, Result, Step, TrustClass,
};
use gcs_intermediary::{
    Connector, ContractProposal, Discovery, Grant, Output, Permit, PlanRequest,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::shared::arguments;
use crate::shared::content::Content;
use crate::shared::settings::{self, is_default};

const ID: &str = "browser.page.retrieve";
const MAX_REDIRECTS: u32 = 5;

/// The settings of a [`WebConnector`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WebSettings {
    /// The origins whose pages can be read, each optionally with a path prefix.
    pub origins: Vec<String>,
    /// Whether unencrypted HTTP may leave this machine.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_plain_http: bool,
    /// Whether their names may resolve to private addresses.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_private_network: bool,
    /// The provider. It defaults to the connector's name.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: Option<ProviderId>,
}

impl WebSettings {
    /// The pages of `origins`.
    pub fn new(origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { origins: origins.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Retrieve {
    /// The page's whole address.
    #[schemars(length(max = 8000))]
    url: String,
}

/// Offers `browser.page.retrieve`. It runs no scripts.
#[derive(Clone, Debug)]
pub struct WebConnector(ConnectorRecord);

impl WebConnector {
    /// Fails if `name` is no connector name, or there is no origin or a malformed one.
    pub fn new(name: &str, settings: WebSettings) -> Result<Self> {
        let mut record =
            settings::record(name, "web", settings.provider.as_ref(), TrustClass::Unverified)?;
        for origin in &settings.origins {
            let destination =
                Destination::parse(origin).map_err(|error| error.context("an origin"))?;
            record
                .authority
                .destinations
                .push(settings::with_private_network(destination, settings.allow_private_network));
        }
        if settings.origins.is_empty() {
            return Err(Error::invalid("name at least one origin"));
        }
        (record.authority.plain_http, record.authority.read_only) =
            (settings.allow_plain_http, true);
        Ok(Self(record))
    }
}

#[async_trait]
impl Connector for WebConnector {
    fn record(&self) -> ConnectorRecord {
        self.0.clone()
    }

    async fn discover(&self, _: Grant) -> Result<Discovery> {
        let mut contract = CapabilityContract::new(&self.0, ID.parse()?, OperationClass::Read);
        self.0.authority.destinations.iter().for_each(|it| contract.use_destination(it.clone()));
        contract.description =
            format!("Reads a web page as Markdown. It must be under {}.", allowed(&contract));
        contract.input_schema = arguments::input_schema::<Retrieve>();
        contract.data_classes_read.insert("web_content".parse()?);
        contract.mark_anonymous();
        contract.declared_as(&json!([contract.description, contract.input_schema]))?;
        Ok(Discovery::from_iter([ContractProposal::new(
            contract,
            vec!["it only sends GET, without credentials".into()],
        )]))
    }

    fn plan(&self, request: &PlanRequest<'_>) -> Result<Plan> {
        let Retrieve { url } = arguments::parse(request.arguments)?;
        let (url, destinations) =
            (settings::normal_url(&url), &request.contract.execution.destinations);
        let first = destinations.iter().find(|it| it.contains(&url)).ok_or_else(|| {
            Error::new(
                ErrorKind::OutOfBounds,
                format!("the url is not under {}", allowed(request.contract)),
            )
        })?;
        let mut redirects = Envelope::new(first.clone(), MAX_REDIRECTS);
        redirects.destinations.clone_from(destinations);
        let mut plan = Plan::exact([Step::Http(get(url))]);
        plan.envelope = Some(redirects);
        Ok(plan)
    }

    async fn execute(&self, permit: Permit) -> Result<Output> {
        let first = permit
            .plan()
            .requests()
            .next()
            .ok_or_else(|| Error::new(ErrorKind::Internal, "the plan has no request"))?;
        let places = || permit.plan().envelope.iter().flat_map(|envelope| &envelope.destinations);
        let is_allowed = |url: &String| places().any(|place| place.contains(url));
        let mut response = permit.http().send(first).await?;
        // The client follows, and checks, any further ones.
        if let Some(target) = response.redirect().filter(is_allowed) {
            response = permit.http().send(&get(target)).await?;
        }
        match response.redirect() {
            Some(target) if is_allowed(&target) => {
                return Err(Error::new(
                    ErrorKind::LimitExceeded,
                    format!("the page redirects more than {MAX_REDIRECTS} times"),
                ));
            }
            Some(target) => {
                let place = Destination::origin_of(&target)
                    .map_or("another scheme".into(), |it| it.to_string());
                let allowed = Vec::from_iter(places().map(Destination::as_str)).join(" or ");
                let message =
                    format!("the page redirects to {place}, and only {allowed} is allowed");
                return Err(Error::new(ErrorKind::OutOfBounds, message));
            }
            None => {}
        }
        let (url, is_success) = (url::Url::parse(response.url()).ok(), response.is_success());
        let media_type = response.header("content-type").unwrap_or("text/html").to_owned();
        let (status, bytes) = (response.status(), response.bytes().await?);
        let mut output = permit
            .compute(move |permit| {
                Content { bytes: &bytes, name: "", media_type: &media_type, url: url.as_ref() }
                    .read(&permit)
            })
            .await?;
        match &mut output.text {
            Some(text) if !is_success => text.insert_str(0, &format!("HTTP {status}\n\n")),
            Some(text) if text.trim().is_empty() => *text =
                "[The page has no text until its scripts run, or it forwards a browser elsewhere.]"
                    .into(),
            _ => {}
        }
        Ok(if is_success { output } else { output.into_error() })
    }
}

fn get(url: String) -> HttpRequest {
    HttpRequest::new("GET", url).with_header("accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
}

fn allowed(contract: &CapabilityContract) -> String {
    contract.execution.destinations.iter().map(Destination::as_str).collect::<Vec<_>>().join(" or ")
}
