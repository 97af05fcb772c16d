//! Reading a person's pages, mail, cards and calendars, which happens in the host's own process.

use std::path::Path;
use std::sync::LazyLock;

use gcs_capability::{
    Builder, CalendarConnector, CalendarSettings, CallRequest, Caller, Connector,
    ContactsConnector, ErrorKind, FilesConnector, FilesSettings, Intermediary, LocalSettings,
    MailConnector, ModelLocation, Pattern, Reviewer, ToolIntermediary, ToolProposal,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::block_on;

/// A folder, and an intermediary that may read it.
struct Reader {
    folder: TempDir,
    tools: Intermediary,
}

impl Reader {
    fn new<C: Connector>(connect: impl FnOnce(&Path) -> gcs_capability::Result<C>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (tools, admin) = Builder::new().build().unwrap();

        block_on(async {
            admin.add_connector(connect(folder.path()).unwrap()).await.unwrap();
            let proposed = admin.proposed(&Pattern::all()).await.unwrap();
            admin.approve(&proposed, &Reviewer::admin("owner")).await.unwrap();
        });
        Self { folder, tools }
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    /// The result of a call that succeeds, or is refused for a limit. No parser may have panicked.
    fn call(&self, name: &str, arguments: Value) -> Value {
        let caller = Caller::new("agent").with_model(ModelLocation::Local);
        let outcome =
            block_on(self.tools.call(CallRequest::new(caller, ToolProposal::new(name, arguments))));
        if let Some(error) = outcome.error {
            assert_eq!(error.kind(), ErrorKind::LimitExceeded, "{name}: {error}");
        }

        let result = outcome.result.map(|result| result.structured_fields).unwrap_or_default();
        for skipped in result["skipped"].as_array().into_iter().flatten() {
            let reason = skipped["reason"].as_str().unwrap();
            // The middle of a reason may quote the input.
            assert!(
                !reason.ends_with("parser failed") && !reason.ends_with("cannot be parsed"),
                "{skipped}"
            );
        }
        result
    }

    /// Whatever `search` finds, each of the `readers` can read by its id.
    fn search_and_read(&self, search: &str, arguments: Value, readers: &[&str]) {
        for item in self.call(search, arguments)["items"].as_array().into_iter().flatten() {
            for reader in readers {
                self.call(reader, json!({ "id": item["id"] }));
            }
        }
    }
}

/// A page is converted, or refused for a limit.
pub fn html(bytes: &[u8]) {
    static READER: LazyLock<Reader> = LazyLock::new(|| {
        Reader::new(|folder| FilesConnector::new("pages", FilesSettings::new(folder)))
    });

    READER.write("page.html", bytes);
    READER.call("filesystem.document.read", json!({ "path": "page.html" }));
}

/// A message or an mbox.
pub fn mail(bytes: &[u8]) {
    static READER: LazyLock<Reader> = LazyLock::new(|| {
        Reader::new(|folder| MailConnector::new("mail", LocalSettings::new(folder)))
    });

    READER.write("mail.eml", bytes);
    READER.call("email.message.search", json!({ "query": "é" }));
    READER.search_and_read(
        "email.message.search",
        json!({ "limit": 2 }),
        &["email.message.read", "email.thread.read"],
    );
}

/// An address book.
pub fn vcard(bytes: &[u8]) {
    static READER: LazyLock<Reader> = LazyLock::new(|| {
        Reader::new(|folder| ContactsConnector::new("people", LocalSettings::new(folder)))
    });

    READER.write("people.vcf", bytes);
    READER.search_and_read("contact.search", json!({ "limit": 2 }), &["contact.read"]);
}

/// A calendar, with its repetitions and time zones.
pub fn calendar(bytes: &[u8]) {
    static READER: LazyLock<Reader> = LazyLock::new(|| {
        Reader::new(|folder| CalendarConnector::new("days", CalendarSettings::new(folder)))
    });

    READER.write("days.ics", bytes);
    let spring = json!({ "from": "2026-03-01", "to": "2026-05-01", "limit": 2 });
    READER.search_and_read("calendar.event.search", spring, &["calendar.event.read"]);
}
