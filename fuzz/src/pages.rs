//! Converting a page to Markdown, which happens in the host's own process.

use std::sync::LazyLock;

use gcs_capability::{
    Builder, CallRequest, Caller, ErrorKind, FilesConnector, FilesSettings, Intermediary,
    ModelLocation, Pattern, Reviewer, ToolIntermediary, ToolProposal,
};
use serde_json::json;
use tempfile::TempDir;

use crate::block_on;

/// A folder, and an intermediary that may read it.
static READER: LazyLock<(TempDir, Intermediary)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let connector = FilesConnector::new("pages", FilesSettings::new(folder.path())).unwrap();
    let (tools, admin) = Builder::new().build().unwrap();

    block_on(async {
        admin.add_connector(connector).await.unwrap();
        let proposed = admin.proposed(&Pattern::all()).await.unwrap();
        admin.approve(&proposed, &Reviewer::admin("owner")).await.unwrap();
    });
    (folder, tools)
});

/// A page is converted, or refused for a limit. A panic in the converter would be another error.
pub fn html(bytes: &[u8]) {
    let (folder, tools) = &*READER;
    std::fs::write(folder.path().join("page.html"), bytes).unwrap();

    let caller = Caller::new("agent").with_model(ModelLocation::Local);
    let proposal = ToolProposal::new("filesystem.document.read", json!({ "path": "page.html" }));
    let outcome = block_on(tools.call(CallRequest::new(caller, proposal)));

    if let Some(error) = outcome.error {
        assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{error}");
    }
}
