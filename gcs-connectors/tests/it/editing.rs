//! Changing files and notes, and undoing that.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use gcs_connectors::{FilesConnector, FilesSettings, LocalSettings, NotesConnector};
use gcs_contract::*;
use gcs_intermediary::testing::TestClock;
use gcs_intermediary::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::*;

const CREATE: &str = "filesystem.document.create";
const WRITE: &str = "filesystem.document.write";
const EDIT: &str = "filesystem.document.edit";
const MOVE: &str = "filesystem.document.move";
const DELETE: &str = "filesystem.document.delete";

struct Desk {
    lab: Lab,
    folder: TempDir,
    undo_folder: TempDir,
    clock: TestClock,
}

fn files(folder: &TempDir) -> FilesConnector {
    let mut settings = FilesSettings::new(folder.path());
    settings.writable = true;
    settings.show_hidden = true;
    FilesConnector::new("docs", settings).unwrap()
}

fn notes(folder: &TempDir) -> NotesConnector {
    let mut settings = LocalSettings::new(folder.path());
    settings.writable = true;
    NotesConnector::new("notes", settings).unwrap()
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_text": old, "new_text": new })
}

impl Desk {
    async fn with(content: &[(&str, &str)]) -> Self {
        let (folder, undo_folder, clock) =
            (folder_of(content), folder_of(&[]), TestClock::default());
        let builder = Builder::new().undo_folder(undo_folder.path()).clock(clock.clone());

        let lab = Lab::built(builder, files(&folder)).await;
        lab.admin.add_connector(notes(&folder)).await.unwrap();
        lab.approve_all().await;
        Self { lab, folder, undo_folder, clock }
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Undoes all that calls did, the newest first.
    async fn undo_all(&self) -> Vec<Undone> {
        let changes = self.lab.admin.changes();
        let mut outcomes = Vec::new();
        for change in changes.list().await.unwrap() {
            outcomes.push(changes.undo(&change, &Reviewer::admin("owner")).await.unwrap());
        }
        outcomes
    }
}

#[tokio::test]
async fn both_pass_the_conformance_kit_and_write_only_if_writable() {
    let (folder, kept) = (folder_of(&[("a.md", "one\n")]), folder_of(&[]));
    let builder = || Builder::new().undo_folder(kept.path());
    let calls =
        [(EDIT, edit("a.md", "one", "two")), (CREATE, json!({ "path": "b.txt", "text": "" }))];
    assert_conforms(files(&folder), builder(), &calls).await;
    assert_conforms(
        notes(&folder),
        builder(),
        &[("note.append", json!({ "path": "a", "text": "three" }))],
    )
    .await;
    assert_eq!(fs::read_to_string(folder.path().join("a.md")).unwrap(), "two\nthree\n");

    let read_only =
        Lab::with(FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap()).await;
    assert!(read_only.contracts().await.iter().all(|contract| contract.is_read()));

    let (_, without_undo) = Builder::new().build().unwrap();
    assert_says(without_undo.add_connector(files(&folder)).await.unwrap_err(), "undo_folder");
    assert_says(without_undo.add_connector(notes(&folder)).await.unwrap_err(), "undo_folder");
}

#[tokio::test]
async fn the_dry_run_is_the_diff_and_changes_nothing() {
    let desk = Desk::with(&[("plan.txt", "one\ntwo\nthree\n")]).await;

    let plan = desk.lab.plan(EDIT, edit("plan.txt", "two", "2")).await;
    assert_says(plan, "change \"./plan.txt\"\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three");
    assert_says(desk.lab.plan(DELETE, json!({ "path": "plan.txt" })).await, "-one\n-two\n-three");
    assert_eq!(desk.read("plan.txt"), "one\ntwo\nthree\n");
    assert_eq!(desk.lab.admin.changes().list().await.unwrap(), []);
}

#[tokio::test]
async fn nothing_is_written_to_a_file_that_has_changed_since_its_approval() {
    let calls = [
        (WRITE, json!({ "path": "a.md", "text": "new" }), "a.md"),
        (EDIT, edit("a.md", "old", "new"), "a.md"),
        ("note.append", json!({ "path": "a.md", "text": "new" }), "a.md"),
        (DELETE, json!({ "path": "a.md" }), "a.md"),
        (MOVE, json!({ "path": "a.md", "to": "b.md" }), "a.md"),
        (MOVE, json!({ "path": "a.md", "to": "b.md" }), "b.md"),
        (CREATE, json!({ "path": "b.md", "text": "new" }), "b.md"),
    ];
    for (id, arguments, touched) in calls {
        let desk = Desk::with(&[("a.md", "old\n")]).await;
        let outcome = desk
            .lab
            .call_after(id, arguments, || fs::write(desk.path(touched), "old, mine\n").unwrap())
            .await;

        assert_eq!(outcome.error.unwrap().kind(), ErrorKind::Conflict, "{id}");
        assert!(!outcome.may_have_taken_effect);
        assert_eq!(desk.read(touched), "old, mine\n");
        assert_eq!(desk.lab.admin.changes().list().await.unwrap(), []);
    }
}

#[tokio::test]
async fn a_file_keeps_its_mode_line_ends_and_encoding() {
    let desk = Desk::with(&[]).await;
    let path = desk.path("menu.txt");
    let mixed = |text: &str| text.replacen('\n', "\r\n", 1).into_bytes();

    let (before, after) = ("café\ntea\nmilk\nrye\n", "café\ncrème\nsoup\nmilk\nrye\n");
    let olds = as_people_save(before).into_iter().chain([mixed(before)]);
    for (old, new) in olds.zip(as_people_save(after).into_iter().chain([mixed(after)])) {
        fs::write(&path, &old).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();

        desk.lab.result(EDIT, edit("menu.txt", "tea\nmilk", "crème\nsoup\nmilk")).await;
        assert_eq!(fs::read(&path).unwrap(), new);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    }

    fs::write(&path, b"caf\xe9\n").unwrap();
    assert_says(desk.lab.refusal(EDIT, edit("menu.txt", "caf", "茶")).await, "lacks a character");
    fs::write(&path, ["ééé".as_bytes(), b"\xff tea"].concat()).unwrap();
    assert_says(desk.lab.refusal(EDIT, edit("menu.txt", "tea", "x")).await, "would be lost");
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_before_anybody_is_asked() {
    let desk = Desk::with(&[
        ("a.md", "aaa\n"),
        ("b.pdf", "%PDF-1.4"),
        ("sub/c.md", ""),
        ("locked.md", ""),
    ])
    .await;
    fs::set_permissions(desk.path("locked.md"), fs::Permissions::from_mode(0o444)).unwrap();
    symlink("sub", desk.path("link")).unwrap();
    symlink("nowhere.md", desk.path("dangling.md")).unwrap();

    let write = |path| json!({ "path": path, "text": "x" });
    for (id, arguments, words) in [
        (EDIT, edit("a.md", "z", "y"), "does not occur"),
        (EDIT, edit("a.md", "aa", "y"), "more than once"),
        (CREATE, write("a.md"), "exists already"),
        (MOVE, json!({ "path": "a.md", "to": "sub/c.md" }), "exists already"),
        ("note.append", write("missing"), "does not exist"),
        (WRITE, write("b.pdf"), "no plain text"),
        (WRITE, write("sub"), "no file"),
        (WRITE, write("locked.md"), "read-only"),
        (WRITE, write("link/new.md"), "is a link"),
        (WRITE, write("dangling.md"), "is a link"),
        (WRITE, write("../out.md"), "cannot start with"),
        ("note.create", write(".obsidian/x"), "hidden"),
    ] {
        assert_says(desk.lab.tools.call(request(id, arguments)).await.error.unwrap(), words);
    }
}

#[tokio::test]
async fn the_files_that_the_sandbox_protects_stay_read_only() {
    let desk =
        Desk::with(&[("a.md", ""), ("tools/hooks/pre-commit", ""), ("shared/mcp.json", "{}")])
            .await;
    gcs_testing::git(desk.folder.path(), "init -q");
    gcs_testing::git(desk.folder.path(), "config core.hooksPath tools/hooks");
    symlink("shared/mcp.json", desk.path(".mcp.json")).unwrap();

    let protected = ".git/config .git/hooks/post-merge .vscode/tasks.json sub/.Claude/settings.json sub/.git sub/HEAD \
        my.code-workspace lefthook.yml tools/hooks/pre-commit tools/hooks/pre-push shared/mcp.json";
    for path in protected.split_whitespace() {
        assert_says(
            desk.lab.refusal(WRITE, json!({ "path": path, "text": "x" })).await,
            "stays read-only",
        );
        assert_says(
            desk.lab.refusal(MOVE, json!({ "path": "a.md", "to": path })).await,
            "stays read-only",
        );
    }
    desk.lab.result(WRITE, json!({ "path": "tools/build.sh", "text": "x" })).await;
}

#[tokio::test]
async fn every_kind_of_change_can_be_undone_and_so_can_an_undo() {
    let desk = Desk::with(&[("a.md", "one\n"), ("run.sh", "true\n")]).await;
    fs::set_permissions(desk.path("run.sh"), fs::Permissions::from_mode(0o751)).unwrap();

    desk.lab.result("note.append", json!({ "path": "a", "text": "two" })).await;
    desk.lab.result("note.move", json!({ "path": "a", "to": "old/2030/a" })).await;
    desk.lab.result("note.create", json!({ "path": "a", "text": "fresh" })).await;
    desk.lab.result(DELETE, json!({ "path": "run.sh" })).await;
    assert_eq!([desk.read("a.md"), desk.read("old/2030/a.md")], ["fresh", "one\ntwo\n"]);

    assert_eq!(desk.undo_all().await, vec![Undone::PutBack; 4]);
    assert_eq!([desk.read("a.md"), desk.read("run.sh")], ["one\n", "true\n"]);
    assert_eq!(desk.path("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(fs::read_dir(desk.folder.path()).unwrap().count(), 2);

    let changes = desk.lab.admin.changes();
    let latest = changes.list().await.unwrap().remove(0);
    assert!(changes.undo(&latest, &Reviewer::user("somebody")).await.is_err());
    assert_eq!(changes.undo(&latest, &Reviewer::user("owner")).await, Ok(Undone::PutBack));
    assert_eq!(desk.read("a.md"), "one\ntwo\n");
}

#[tokio::test]
async fn an_undo_leaves_alone_what_somebody_has_changed_since() {
    let desk = Desk::with(&[("a.md", "one"), ("b.md", "b"), ("c.md", "c")]).await;
    desk.lab.result(EDIT, edit("a.md", "one", "two")).await;
    desk.lab.result(DELETE, json!({ "path": "b.md" })).await;
    desk.lab.result(MOVE, json!({ "path": "c.md", "to": "d.md" })).await;
    for name in ["a.md", "b.md", "c.md"] {
        fs::write(desk.path(name), "mine").unwrap();
    }

    assert_eq!(desk.undo_all().await, vec![Undone::ChangedSince; 3]);
    assert_eq!(
        ["a.md", "b.md", "c.md", "d.md"].map(|name| desk.read(name)),
        ["mine", "mine", "mine", "c"]
    );
}

#[tokio::test]
async fn what_was_replaced_is_kept_for_thirty_days() {
    let desk = Desk::with(&[("a.md", "one")]).await;
    desk.lab.result(DELETE, json!({ "path": "a.md" })).await;

    desk.clock.advance(Duration::from_secs(30 * 86_400 - 1));
    assert_eq!(desk.lab.admin.changes().list().await.unwrap().len(), 1);
    desk.clock.advance(Duration::from_secs(1));
    desk.lab.admin.tidy().await.unwrap();
    assert_eq!(fs::read_dir(desk.undo_folder.path().join("default")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_remote_model_cannot_guess_at_a_file_by_edits_that_fail() {
    let desk = Desk::with(&[("pin.txt", "1234")]).await;
    let guess = |pin| {
        let proposal = ToolProposal::new(EDIT, edit("pin.txt", pin, "x"));
        CallRequest::new(Caller::new("agent").with_model(ModelLocation::Remote), proposal)
    };

    for pin in ["1234", "0000"] {
        assert_eq!(desk.lab.tools.call(guess(pin)).await.status, CallStatus::ApprovalPending);
        assert!(desk.lab.tools.call(guess(pin).dry_run()).await.dry_run.unwrap().plan.only_looks);
    }

    let right = desk.lab.admin.right_to_answer();
    let allowed =
        desk.lab.tools.call(guess("0000").with_approver(&right, Answer::allow("owner"))).await;
    assert!(!allowed.may_have_taken_effect);
    assert_says(allowed.error.unwrap(), "does not occur");
}

#[tokio::test]
async fn a_mandate_bounds_the_paths() {
    let desk = Desk::with(&[("inbox/a.md", "a"), ("private/b.md", "b")]).await;
    let mut terms =
        MandateTerms::new("File notes").allow(Allowance::new("note.*".parse().unwrap()));
    terms.paths = Some(vec![desk.path("inbox").canonicalize().unwrap().display().to_string()]);
    let fence = desk.lab.admin.mandates().fence(terms, &Reviewer::admin("owner")).await.unwrap();

    for (id, arguments, is_inside) in [
        ("note.append", json!({ "path": "inbox/a", "text": "x" }), true),
        ("note.append", json!({ "path": "private/b", "text": "x" }), false),
        ("note.move", json!({ "path": "inbox/a", "to": "private/a" }), false),
    ] {
        let caller =
            Caller::new("agent").with_model(ModelLocation::Local).under(fence.mandate_id.clone());
        let outcome =
            desk.lab.tools.call(CallRequest::new(caller, ToolProposal::new(id, arguments))).await;
        assert_eq!(
            outcome.status,
            if is_inside { CallStatus::ApprovalPending } else { CallStatus::Denied }
        );
    }
}

#[tokio::test]
async fn a_file_keeps_the_encoding_that_it_declares() {
    let desk = Desk::with(&[]).await;
    let heads = [
        ("a.py", "#!/bin/python\n# -*- coding: latin-1 -*-\n", "é", 0xe9),
        ("a.xml", "<?xml version='1.0' encoding='ISO-8859-2'?>\n", "ż", 0xbf),
        ("a.html", "<meta charset=\"iso-8859-2\">\n", "ż", 0xbf),
    ];

    for (name, head, letter, byte) in heads {
        fs::write(desk.path(name), format!("{head}FOO")).unwrap();
        desk.lab.result(EDIT, edit(name, "FOO", letter)).await;
        desk.lab.result(EDIT, edit(name, letter, &letter.repeat(2))).await;

        assert_eq!(fs::read(desk.path(name)).unwrap(), [head.as_bytes(), &[byte, byte]].concat());
        let read = desk.lab.result("filesystem.document.read", json!({ "path": name })).await;
        assert_says(read.plain_text, &letter.repeat(2));
    }
}

#[tokio::test]
async fn text_that_was_read_and_is_written_back_loses_nothing() {
    let text = "hy\u{ad}phen\r\nhyphen\r\nzero\u{200b}width\r\n";
    let desk = Desk::with(&[("a.txt", text)]).await;
    let read =
        desk.lab.result("filesystem.document.read", json!({ "path": "a.txt" })).await.plain_text;

    let written = desk.lab.json(WRITE, json!({ "path": "a.txt", "text": read })).await;
    assert_says(&written["done"], "nothing");
    desk.lab.result(WRITE, json!({ "path": "a.txt", "text": format!("{read}more\n") })).await;
    assert_eq!(desk.read("a.txt"), format!("{text}more\r\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_that_are_sent_together_under_a_mandate_all_happen() {
    let desk = Desk::with(&[("log.md", "")]).await;
    let terms = MandateTerms::new("Keep a log")
        .allow(Allowance::new("note.append".parse().unwrap()).with_free("path").with_free("text"));
    desk.lab.admin.mandates().sign(terms, &Reviewer::admin("agent")).await.unwrap();

    let appends = (0..8).map(|number| {
        let proposal =
            ToolProposal::new("note.append", json!({ "path": "log", "text": number.to_string() }));
        let caller =
            Caller::new("agent").with_model(ModelLocation::Local).in_session(number.to_string());
        desk.lab.tools.call(CallRequest::new(caller, proposal))
    });
    for outcome in futures::future::join_all(appends).await {
        assert_eq!(outcome.status, CallStatus::Completed, "{:?}", outcome.error);
    }
    assert_eq!(desk.read("log.md").lines().count(), 8);
}
