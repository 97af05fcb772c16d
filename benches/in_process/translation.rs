//! From the OpenAPI description that `GCS_DESCRIPTION` names to validated, hashed contracts.

use std::time::Instant;

use gcs_capability::{Builder, OpenApiConnector, OpenApiSettings};

use crate::{Result, compare, micros_since};

pub(crate) async fn run() -> Result {
    let Ok(path) = std::env::var("GCS_DESCRIPTION") else {
        println!("translation is not measured: GCS_DESCRIPTION names no file");
        return Ok(());
    };
    let admin = Builder::new().build()?.1;
    let translate = async || {
        let (start, connector) =
            (Instant::now(), OpenApiConnector::new("api", OpenApiSettings::new(&path))?);
        let inspection = admin.connectors().inspect(connector).await?;
        Result::Ok((micros_since(start), inspection.proposals.len()))
    };
    let (contracts, status) = (translate().await?.1, std::fs::read_to_string("/proc/self/status")?);
    assert_eq!(contracts, 1234, "GCS_DESCRIPTION must be GitHub's, and none of it skipped");
    let peak = status.split("VmHWM:").nth(1).and_then(|it| it.split_whitespace().next());
    let peak: u32 = peak.ok_or("no VmHWM")?.parse()?;
    let (bytes, measure) = (
        std::fs::read(&path)?,
        format!("{contracts} contracts (peak {} MiB) / serde_json", peak >> 10),
    );
    let parse = async || {
        let start = Instant::now();
        let _kept: serde_json::Value = serde_json::from_slice(&bytes)?;
        Ok(micros_since(start))
    };
    compare((&measure, "≤ 5, in 160 MiB", 7), async || Ok(translate().await?.0), parse).await
}
