//! What the tests share.

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// A home, and beside it a folder `docs` with one file.
#[cfg(all(feature = "files", feature = "host"))]
pub(crate) mod site {
    use std::path::PathBuf;

    use gcs_contract::{CallStatus, ConnectorId, ModelLocation, ToolProposal};
    use gcs_host::{Added, ApproveOptions, ConnectorConfig, Decided, Host};
    use gcs_intermediary::{CallRequest, ToolIntermediary};
    use serde_json::json;

    pub(crate) const READ: &str = "filesystem.document.read";

    pub(crate) struct Site(tempfile::TempDir);

    impl Site {
        pub(crate) fn new() -> Self {
            let site = Self(tempfile::tempdir().unwrap());
            std::fs::create_dir(site.path("docs")).unwrap();
            site.write("docs/plan.txt", "Leave at noon.");
            site
        }

        /// A host that has added `docs`.
        pub(crate) async fn with_docs(&self) -> Host {
            let host = self.open().await;
            let config = ConnectorConfig::new("files", &json!({ "path": "../docs" })).unwrap();
            let added = host.connectors().add(&docs(), config).await.unwrap();
            assert!(matches!(added, Added::Discovered(report) if !report.proposed.is_empty()));
            host
        }

        pub(crate) async fn open(&self) -> Host {
            Host::open(self.path("home")).await.unwrap()
        }

        pub(crate) fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        /// Whoever reads the file meanwhile sees the old content or the new.
        pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
            std::fs::write(self.path("new"), content).unwrap();
            std::fs::rename(self.path("new"), self.path(name)).unwrap();
        }
    }

    pub(crate) fn docs() -> ConnectorId {
        "docs".parse().unwrap()
    }

    pub(crate) async fn approve(host: &Host, pattern: &str) -> gcs_contract::Result<Decided> {
        let selection = host.reviews().select(&pattern.parse()?).await?;
        host.reviews().approve(&selection, &ApproveOptions::default()).await
    }

    pub(crate) async fn read_plan(host: &Host) -> CallStatus {
        let caller = host.caller().with_model(ModelLocation::Local);
        let proposal = ToolProposal::new(READ, json!({ "path": "plan.txt" }));
        host.tools().call(CallRequest::new(caller, proposal)).await.status
    }
}
