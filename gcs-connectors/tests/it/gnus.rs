use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::SearchRequest;
use serde_json::{Value, json};

use crate::fixtures::*;

/// A job costs as many minions as it has bytes.
#[derive(Clone, Default)]
struct Host {
    spent: Arc<Mutex<u64>>,
    assets: Arc<Mutex<Vec<Asset>>>,
}

#[async_trait]
impl GnusNode for Host {
    async fn is_valid_job(&self, job: &str) -> Result<bool> {
        Ok(job != "{}")
    }

    async fn job_cost(&self, job: &str) -> Result<u64> {
        Ok(job.len() as u64)
    }

    async fn submit_job(&self, job: &str) -> Result<Option<String>> {
        self.transfer(job.len() as u64, "").await
    }

    async fn job_status(&self, id: Option<&str>) -> Result<Value> {
        Ok(json!({ "id": id }))
    }

    async fn node_status(&self) -> Result<Value> {
        Ok(json!({ "state": "ready" }))
    }

    async fn balance(&self) -> Result<u64> {
        Ok(u64::MAX - *self.spent.lock().unwrap())
    }

    async fn transfer(&self, amount: u64, _: &str) -> Result<Option<String>> {
        *self.spent.lock().unwrap() += amount;
        Ok(None)
    }
}

#[async_trait]
impl Gaml for Host {
    async fn retrieve(&self, _: SearchRequest<'_>) -> Result<Vec<Asset>> {
        Ok(self.assets.lock().unwrap().clone())
    }

    async fn propose(&self, _: &Caller, asset: Asset) -> Result<()> {
        self.assets.lock().unwrap().push(asset);
        Ok(())
    }
}

#[tokio::test]
async fn spending_is_financial_and_a_job_stays_under_the_ceiling_in_its_plan() {
    let lab = Lab::with(NativeConnector::gnus("node", Host::default()).unwrap()).await;
    let contracts = lab.contracts().await;
    let financial =
        contracts.iter().filter(|it| it.operation.side_effect_class == SideEffectClass::Financial);
    assert_eq!(
        financial.map(|it| it.capability_id.as_str()).collect::<Vec<_>>(),
        ["gnus.job.submit", "gnus.token.transfer"]
    );
    let job = |ceiling: &str| json!({ "job": { "a": 1 }, "max_cost": ceiling });
    let plan = gcs_intermediary::ToolIntermediary::call(
        &lab.tools,
        request("gnus.job.submit", job("6")).dry_run(),
    )
    .await
    .dry_run
    .unwrap()
    .plan;
    assert_says(&plan.steps[0], r#""max_cost": "6""#);
    assert_eq!(lab.error("gnus.job.submit", job("6")).await.delivery(), Delivery::NotSent);
    assert_eq!(lab.json("gnus.job.submit", job("7")).await["cost"], "7");
    lab.result("gnus.token.transfer", json!({ "amount": "3", "to": "a".repeat(64) })).await;
    assert_eq!(
        lab.json("gnus.balance.read", json!({})).await["balance"],
        (u64::MAX - 10).to_string()
    );
    assert_says(
        lab.error("gnus.job.cost", json!({ "job": { "a": "b".repeat(2048) } })).await,
        "2,047",
    );
}

#[tokio::test]
async fn a_proposed_memory_is_unverified_and_stays_on_the_device() {
    let host = Host::default();
    let lab = Lab::with(NativeConnector::gaml("memory", host.clone()).unwrap()).await;
    assert_eq!(
        lab.error("gaml.memory.propose", json!({ "text": "a", "trust": "higher_trust" }))
            .await
            .kind(),
        ErrorKind::InvalidArguments
    );
    lab.result("gaml.memory.propose", json!({ "text": "a" })).await;
    assert_eq!(
        lab.json("gaml.memory.retrieve", json!({ "query": "a" })).await["items"][0]["trust"],
        "unverified"
    );
    assert_eq!(
        host.assets.lock().unwrap()[0].restrictions,
        Restrictions::of_scope(PrivacyScope::LocalOnly, "agent")
    );
}
