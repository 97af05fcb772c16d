//! A host that brings its own store, sandbox and approver.
//!
//! Run it with `cargo run --example own_host`.

use std::collections::BTreeMap;

use gcs_capability::testing::check_store;
use gcs_capability::{
    Answer, ApprovalRequest, Approver, Batch, Builder, CallRequest, Caller, Commit, Confined,
    Confinement, Error, ErrorKind, Launch, LogEntry, LogRange, ModelLocation, Pattern,
    ProcessConnector, ProcessSettings, Record, Result, Reviewer, Sandbox, Scan, Store,
    ToolIntermediary, ToolProposal, async_trait,
};
use tokio::sync::Mutex;

/// Stands for the host's database: two ordered tables, and one transaction at a time.
#[derive(Default)]
struct Database(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    records: BTreeMap<String, Record>,
    log: BTreeMap<(String, u64), LogEntry>,
    versions: u64,
    revision: u64,
}

#[async_trait]
impl Store for Database {
    async fn get(&self, key: &str) -> Result<Option<Record>> {
        Ok(self.0.lock().await.records.get(key).cloned())
    }

    async fn scan(&self, scan: Scan) -> Result<Vec<Record>> {
        let is_wanted = |it: &&Record| it.key.starts_with(&scan.prefix) && it.key > scan.after;
        Ok(self
            .0
            .lock()
            .await
            .records
            .values()
            .filter(is_wanted)
            .take(scan.limit)
            .cloned()
            .collect())
    }

    async fn commit(&self, batch: Batch) -> Result<Commit> {
        let Tables { records, log, versions, revision } = &mut *self.0.lock().await;
        let is_last = |it: &LogEntry| {
            log.range((it.chain.clone(), it.sequence)..=(it.chain.clone(), u64::MAX))
                .next()
                .is_none()
        };
        let holds = batch.expect_revision.is_none_or(|it| it == *revision)
            && batch
                .writes
                .iter()
                .all(|it| it.expect.holds(records.get(&it.key).map(|it| it.version)))
            && batch.appends.iter().all(is_last);
        if !holds {
            return Ok(Commit::Conflict);
        }
        *versions += 1;
        for write in batch.writes {
            records.remove(&write.key);
            records.extend(
                write
                    .value
                    .map(|value| (write.key.clone(), Record::new(write.key, *versions, value))),
            );
        }
        log.extend(batch.appends.into_iter().map(|it| ((it.chain.clone(), it.sequence), it)));
        batch.trims.iter().for_each(|trim| {
            log.retain(|(chain, at), _| *chain != trim.chain || *at > trim.through)
        });
        *revision += u64::from(batch.advance_revision);
        Ok(Commit::Applied)
    }

    async fn revision(&self) -> Result<u64> {
        Ok(self.0.lock().await.revision)
    }

    async fn log_heads(&self, prefix: &str) -> Result<Vec<LogEntry>> {
        let tables = self.0.lock().await;
        let last: BTreeMap<_, _> = tables
            .log
            .values()
            .filter(|it| it.chain.starts_with(prefix))
            .map(|it| (&it.chain, it))
            .collect();
        Ok(last.into_values().cloned().collect())
    }

    async fn read_log(&self, range: LogRange) -> Result<Vec<LogEntry>> {
        let is_wanted = |it: &&LogEntry| it.chain == range.chain && it.sequence > range.after;
        Ok(self.0.lock().await.log.values().filter(is_wanted).take(range.limit).cloned().collect())
    }
}

/// Lets only one program start. A real one would also wrap the command in a container.
struct OnlyEcho;

impl Sandbox for OnlyEcho {
    fn confine(&self, launch: &Launch<'_>) -> Result<Confined> {
        if launch.program.command.first().is_none_or(|it| it != "echo") {
            return Err(Error::new(ErrorKind::SandboxUnavailable, "only echo may run here"));
        }
        // The attestation will say this, so it claims no restriction that it does not enforce.
        Ok(Confined::new(launch.command(), Confinement::new("allow-list", [])))
    }
}

/// Stands for a dialog.
struct Dialog;

#[async_trait]
impl Approver for Dialog {
    async fn ask(&self, request: &ApprovalRequest) -> Result<Option<Answer>> {
        request
            .dry_run
            .plan
            .steps
            .iter()
            .for_each(|step| println!("Allow {} to {step}? Yes.", request.caller.user));
        Ok(Some(Answer::allow("owner")))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    check_store(&Database::default()).await?;
    let folder = tempfile::tempdir()?;
    let manifest = folder.path().join("tools.toml");
    std::fs::write(
        &manifest,
        "[commands.greet]\ndescription = 'Greets.'\nargv = ['echo', 'Hello']",
    )?;

    let (tools, admin) =
        Builder::new().store(Database::default()).sandbox(OnlyEcho).approver(Dialog).build()?;
    admin.add_connector(ProcessConnector::new("local", ProcessSettings::new(manifest))?).await?;
    admin.approve(&admin.proposed(&Pattern::all()).await?, &Reviewer::admin("owner")).await?;
    let caller = Caller::new("agent").with_model(ModelLocation::Local);
    let outcome = tools
        .call(CallRequest::new(caller, ToolProposal::new("local.greet", serde_json::json!({}))))
        .await;
    println!(
        "{}",
        outcome.result.ok_or_else(|| format!("{:?}", outcome.error))?.plain_text.trim_end()
    );
    println!("The log has {} records, and verifies.", admin.audit().verify(None).await??.records);
    Ok(())
}
