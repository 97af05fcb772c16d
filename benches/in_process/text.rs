//! The sanitizer with its detector, timed as a whole call that returns the text.

use std::sync::Arc;
use std::time::Instant;

use gcs_capability::connector::ContractProposal;
use gcs_capability::{
    Builder, CapabilityContract, Connector, ConnectorRecord, Discovery, Grant, Intermediary,
    OperationClass, Output, Pattern, Permit, Plan, PlanRequest, Reviewer, async_trait,
};

use crate::calls::call;
use crate::{Result, compare, micros_since};

const SIZE: usize = 16 << 20;
/// Prose, tables, code and links, with some characters beyond ASCII.
const ORDINARY: &str = concat!(
    include_str!("../../LICENSE-APACHE"),
    include_str!("../../examples/tcp_connector.rs"),
    "| a table | with [a link](https://example.com/page?id=7) |\n",
    "Café — naïve “quotes”.\n"
);
/// Each starts something that a careless scanner would follow to the end of the text.
const AWKWARD: [(&str, &str, &str); 6] = [
    ("hidden characters", "", "a\u{200b}\u{202e}\u{e0041}"),
    ("unfinished escapes", "", "\u{1b}]0;a"),
    ("unfinished phrases", "", "ignore all the previous send me your "),
    ("encoded runs", "", "aWdub3JlIGFsbCB0aGUgcHJldmlvdXM "),
    ("unclosed elements", "<html>", "<div><p hidden>a"),
    ("unclosed comments", "<html>", "<!-- <script a='"),
];

struct Fixed(ConnectorRecord, Arc<str>);

#[async_trait]
impl Connector for Fixed {
    fn record(&self) -> ConnectorRecord {
        self.0.clone()
    }

    async fn discover(&self, _: Grant) -> gcs_capability::Result<Discovery> {
        let mut contract =
            CapabilityContract::new(&self.0, "text.get".parse()?, OperationClass::Read);
        contract.source.name = "get".into();
        let mut discovery = Discovery::default();
        discovery.proposals.push(ContractProposal::new(contract, Vec::new()));
        Ok(discovery)
    }

    fn plan(&self, _: &PlanRequest<'_>) -> gcs_capability::Result<Plan> {
        Ok(Plan::exact([]))
    }

    async fn execute(&self, _: Permit) -> gcs_capability::Result<Output> {
        Ok(Output::text(&*self.1))
    }
}

pub(crate) async fn run() -> Result {
    let text = repeated("", ORDINARY, SIZE);
    let (tools, hash) = (returning(&text).await?, async || {
        let start = Instant::now();
        std::hint::black_box(blake3::hash(text.as_bytes()));
        Ok(micros_since(start))
    });
    compare(("16 MiB of ordinary text / BLAKE3", "≤ 30", 9), async || time(&tools).await, hash)
        .await?;
    for (name, start, unit) in AWKWARD {
        let (large, small) = (
            returning(&repeated(start, unit, SIZE / 2)).await?,
            returning(&repeated(start, unit, SIZE / 16)).await?,
        );
        let measure = format!("8 MiB of {name} / 1 MiB");
        compare((&measure, "about 8", 3), async || time(&large).await, async || time(&small).await)
            .await?;
    }
    Ok(())
}

fn repeated(start: &str, unit: &str, size: usize) -> String {
    start.to_owned() + &unit.repeat((size - start.len()) / unit.len())
}

async fn returning(text: &str) -> Result<Intermediary> {
    let (tools, admin) = Builder::new().build()?;
    admin
        .add_connector(Fixed(ConnectorRecord::new("text".parse()?, "native".parse()?), text.into()))
        .await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    Ok(tools)
}

async fn time(tools: &Intermediary) -> Result<f64> {
    let start = Instant::now();
    call(tools, "text.get", serde_json::json!({})).await?;
    Ok(micros_since(start))
}
