//! A GNUS node's jobs and tokens.

use std::sync::Arc;

use async_trait::async_trait;
use gcs_contract::{Error, ErrorKind, NetworkAccess, OperationClass, Result, SideEffectClass};
use gcs_intermediary::Permit;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::native::{NativeConnector, NativeFunction};

/// The SDK's buffer for a job has 2,048 bytes, and ends in a zero.
const MAX_JOB_BYTES: usize = 2047;

/// The calls of `GeniusSDK.h` that are offered. They block, so make them inside `blocking`.
///
/// Amounts are in minions of the node's own token, and a job is JSON of at most 2,047 bytes.
#[async_trait]
pub trait GnusNode: Send + Sync + 'static {
    /// `GeniusSDKCheckJobValidity`.
    async fn is_valid_job(&self, job: &str) -> Result<bool>;

    /// `GeniusSDKGetCost`.
    async fn job_cost(&self, job: &str) -> Result<u64>;

    /// `GeniusSDKProcess`. It gives the job's id, if the node has one for it.
    async fn submit_job(&self, job: &str) -> Result<Option<String>>;

    /// How a job stands, or with no id `GeniusSDKGetProcessingStatus`.
    async fn job_status(&self, id: Option<&str>) -> Result<Value>;

    /// Such as `GeniusSDKGetNodeState` and `GeniusSDKGetAddress`.
    async fn node_status(&self) -> Result<Value>;

    /// `GeniusSDKGetBalance`.
    async fn balance(&self) -> Result<u64>;

    /// `GeniusSDKTransfer`. It gives the transaction's id, if the node has one for it.
    async fn transfer(&self, amount: u64, to: &str) -> Result<Option<String>>;
}

/// A whole number of minions, as text so that no client rounds it.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("pattern" = "^[0-9]{1,20}$"))]
struct Minions(u64);

impl TryFrom<String> for Minions {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// The job's definition, of at most 2,047 bytes as JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Map<String, Value>")]
#[schemars(inline)]
struct Definition(String);

impl TryFrom<Map<String, Value>> for Definition {
    type Error = &'static str;

    fn try_from(job: Map<String, Value>) -> Result<Self, Self::Error> {
        Some(Value::from(job).to_string())
            .filter(|it| it.len() <= MAX_JOB_BYTES)
            .map(Self)
            .ok_or("a job has at most 2,047 bytes")
    }
}

#[derive(Deserialize, JsonSchema)]
struct Job {
    job: Definition,
}

#[derive(Deserialize, JsonSchema)]
struct Submit {
    job: Definition,
    /// The most that it may cost, in minions. If it would cost more, it is not submitted.
    max_cost: Minions,
}

#[derive(Deserialize, JsonSchema)]
struct Status {
    /// The job's id. Leave it out for what this node is working on.
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Transfer {
    /// How many minions.
    amount: Minions,
    /// The recipient's address.
    #[schemars(pattern(r"^(0x)?[0-9a-fA-F]{40,128}$"))]
    to: String,
}

type Node = Arc<dyn GnusNode>;

impl NativeConnector {
    /// Offers `gnus.*` over `node`. Submitting and transferring are financial. Fails if `name` is no connector name.
    pub fn gnus(name: &str, node: impl GnusNode) -> Result<Self> {
        use OperationClass::{Execute, Read, Write};
        let node: Node = Arc::new(node);
        let functions = [
            offer(
                &node,
                "gnus.job.validate",
                Read,
                "Checks whether a job is well formed.",
                async |node, Job { job }, _| {
                    Ok(json!({ "valid": node.is_valid_job(&job.0).await? }))
                },
            ),
            offer(
                &node,
                "gnus.job.cost",
                Read,
                "Tells what a job would cost, in minions.",
                async |node, Job { job }, _| {
                    Ok(json!({ "cost": node.job_cost(&job.0).await?.to_string() }))
                },
            ),
            offer(
                &node,
                "gnus.job.submit",
                Execute,
                "Pays the GNUS network to run a job, up to a ceiling.",
                submit,
            ),
            offer(
                &node,
                "gnus.job.status",
                Read,
                "Tells how a job stands.",
                async |node, Status { id }, _| node.job_status(id.as_deref()).await,
            ),
            offer(
                &node,
                "gnus.node.status",
                Read,
                "Tells how this GNUS node stands.",
                async |node, (), _| node.node_status().await,
            ),
            offer(
                &node,
                "gnus.balance.read",
                Read,
                "Tells this node's balance, in minions.",
                async |node, (), _| Ok(json!({ "balance": node.balance().await?.to_string() })),
            ),
            offer(
                &node,
                "gnus.token.transfer",
                Write,
                "Sends tokens to an address. It cannot be undone.",
                async |node, Transfer { amount, to }, _| {
                    Ok(json!({ "transaction_id": node.transfer(amount.0, &to).await? }))
                },
            ),
        ];
        Ok(functions.into_iter().fold(Self::new(name)?, Self::with))
    }
}

fn offer<A, F>(
    node: &Node,
    id: &str,
    class: OperationClass,
    description: &str,
    work: impl Fn(Node, A, Permit) -> F + Send + Sync + 'static,
) -> NativeFunction
where
    A: serde::de::DeserializeOwned + JsonSchema + 'static,
    F: Future<Output = Result<Value>> + Send + 'static,
{
    let node = Arc::clone(node);
    NativeFunction::with_permit(id, class, description, move |arguments, permit| {
        work(Arc::clone(&node), arguments, permit)
    })
    .adjust(|contract| {
        if !contract.is_read() {
            contract.use_network(NetworkAccess::Unrestricted);
            contract.operation.side_effect_class = SideEffectClass::Financial;
            contract.data_classes_written.extend("financial".parse());
        } else if contract.source.name == "gnus.balance.read" {
            contract.data_classes_read.extend("financial".parse());
        }
    })
}

async fn submit(node: Node, Submit { job, max_cost }: Submit, permit: Permit) -> Result<Value> {
    // The SDK also answers 0 for a job that it cannot price.
    let cost = node.job_cost(&job.0).await.and_then(|cost| match cost {
        0 => Err(Error::invalid("the node cannot price this job, so it was not submitted")),
        _ if cost > max_cost.0 => Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("the job costs {cost}, which is more than max_cost; it was not submitted"),
        )),
        _ => permit.check_active().map(|()| cost),
    });
    let cost = cost.inspect_err(|_| permit.confirm_not_sent())?;
    Ok(json!({ "id": node.submit_job(&job.0).await?, "cost": cost.to_string() }))
}
