//! `export`.

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use gcs_capability::{Asset, AssetSink, Relationship, Result, async_trait};
use serde_json::{Value, json};

use crate::failure::Outcome;
use crate::home::{Location, open_and_warn};
use crate::terminal::Ui;

#[derive(Default)]
struct Lines(Mutex<Vec<Value>>);

impl Lines {
    fn add(&self, line: Value) -> Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(line);
        Ok(())
    }
}

#[async_trait]
impl AssetSink for Lines {
    async fn asset(&self, asset: Asset) -> Result<()> {
        self.add(json!(asset))
    }

    async fn relationship(&self, relationship: Relationship) -> Result<()> {
        self.add(json!(relationship))
    }
}

pub(super) async fn export(home: &Location, ui: &Ui) -> Outcome {
    let host = open_and_warn(home.builder().must_exist(), ui).await?;
    let lines = Lines::default();
    host.admin().export_assets(&lines).await?;
    let lines = lines.0.into_inner().unwrap_or_else(PoisonError::into_inner);
    ui.result(&lines, || lines.iter().map(|line| format!("{line}\n")).collect());
    Ok(ExitCode::SUCCESS)
}
