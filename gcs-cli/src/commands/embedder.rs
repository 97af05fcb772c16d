//! `embedder`.

use std::path::Path;
use std::process::ExitCode;

use gcs_capability::host::is_url;
use gcs_capability::{Host, LocalEmbedder};
use serde_json::json;

use crate::arguments::Embedder;
use crate::failure::{Failure, Outcome};
use crate::home::Location;
use crate::terminal::Ui;

pub(super) async fn run(home: &Location, ui: &Ui, action: Embedder) -> Outcome {
    let host = home.open().await?;
    let model = host.home().embedder();

    match action {
        Embedder::Fetch { from } => {
            fetch(&host, ui, &model, from.as_deref().unwrap_or(LocalEmbedder::SOURCE)).await?;

            // Only a host that is opened from now on has the model.
            let host = home.open_with_connectors(ui).await?;
            ui.busy("Indexing the approved contracts", host.admin().catalog().prepare_search())
                .await?;
            ui.note("A server that is running uses it once it is started again.");
        }
        Embedder::Status if model.is_present() => model.verify().await?,
        Embedder::Remove if model.folder().exists() => {
            std::fs::remove_dir_all(model.folder())
                .map_err(|error| Failure::io("cannot delete the model", &error))?;
        }
        Embedder::Status | Embedder::Remove => {}
    }

    ui.result(&json!({ "is_present": model.is_present(), "folder": model.folder() }), || {
        if model.is_present() {
            format!(
                "A search goes by words and meaning, with the model in {}.",
                model.folder().display()
            )
        } else {
            "A search goes by words alone. `gcs embedder fetch` adds meaning.".into()
        }
    });
    Ok(ExitCode::SUCCESS)
}

async fn fetch(host: &Host, ui: &Ui, model: &LocalEmbedder, source: &str) -> Outcome<()> {
    if model.verify().await.is_ok() {
        return Ok(());
    }
    if !is_url(source) {
        return Ok(model.copy_from(Path::new(source)).await?);
    }

    let network = host.config().network.load()?;
    Ok(ui.busy("Downloading all-MiniLM-L6-v2", model.fetch(source, &network)).await?)
}
