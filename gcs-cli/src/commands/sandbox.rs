//! `allow`, and the proposals that `add` and `import` make for a server's sandbox.

use std::process::ExitCode;

use gcs_capability::admin::DiscoveryReport;
use gcs_capability::host::{SandboxRefusal, Widening, propose_sandbox};
use gcs_capability::{ConnectorId, Host, McpSettings, SandboxSettings};

use super::settings;
use crate::arguments::{Allowed, Inward};
use crate::failure::{Failure, Outcome};
use crate::format::sandbox::{options, rights};
use crate::format::{count, joined};
use crate::home::Location;
use crate::terminal::{Ui, confirm};

/// A server may ask for a new host each time that it starts.
const MAX_QUESTIONS: usize = 5;

pub(super) async fn allow(
    home: &Location,
    ui: &Ui,
    name: &ConnectorId,
    allowed: &Allowed,
    inward: &Inward,
) -> Outcome {
    let mut more = Widening::from(settings::sandbox(allowed)?);
    more.allow_private_network = inward.allow_private_network;
    more.allow_plain_http = inward.allow_plain_http;
    if more == Widening::default() {
        return Err(Failure::usage(
            "say what to allow, such as --allow-host HOST or --allow-read DIR",
        ));
    }

    let host = home.open().await?;
    host.connectors().widen(name, &more).await?;
    let found = ui.busy(&format!("Discovering {name}"), host.connectors().refresh(name)).await;
    host.admin().shut_down().await;
    let report = found.map_err(|error| Failure::from(error).about(name))?;

    let waiting = report.proposed.len() + report.changed.len();
    ui.result(&report, || {
        format!("Allowed. {} of {name} now in review.", count(waiting, "contract"))
    });
    if waiting > 0 {
        ui.note(&format!("They run again once they are approved: see `gcs review`, then `gcs approve '*@{name}'`."));
    }
    Ok(ExitCode::SUCCESS)
}

/// Asks a person about what one server seems to need.
pub(super) struct Proposer<'a> {
    host: &'a Host,
    ui: &'a Ui,
    name: ConnectorId,
    /// Whether the person agreed beforehand.
    accepts_all: bool,
    questions: usize,
    /// What was proposed and not allowed.
    pub(super) declined: SandboxSettings,
}

impl<'a> Proposer<'a> {
    pub(super) fn new(host: &'a Host, ui: &'a Ui, name: &ConnectorId, accepts_all: bool) -> Self {
        let declined = SandboxSettings::default();
        Self { host, ui, name: name.clone(), accepts_all, questions: 0, declined }
    }

    /// Proposes what `settings` name and what was refused. Returns what the person allowed, which is
    /// then in `settings`.
    pub(super) async fn propose(
        &mut self,
        settings: &mut McpSettings,
        refusals: &[SandboxRefusal],
    ) -> Option<SandboxSettings> {
        let name = &self.name;
        let mut considered = settings.clone();
        considered.sandbox.widen(&self.declined);

        let mut proposed = propose_sandbox(&considered, refusals);
        let withheld = self.host.connectors().withhold_home(&mut proposed);
        for path in withheld.iter().filter(|_| self.questions == 0) {
            let path = path.display();
            self.ui.warn(&format!(
                "{name} is not allowed {path}, which holds the home of gcs; allow narrower folders"
            ));
        }

        self.questions += 1;
        if proposed == SandboxSettings::default() {
            return None;
        }
        if self.questions > MAX_QUESTIONS || !self.is_confirmed(&proposed).await {
            self.declined.widen(&proposed);
            return None;
        }
        settings.sandbox.widen(&proposed);
        Some(proposed)
    }

    async fn is_confirmed(&self, proposed: &SandboxSettings) -> bool {
        let can_ask = self.ui.is_interactive() && !self.ui.json;
        if self.accepts_all || can_ask {
            let rights = joined(rights(proposed));
            self.ui.note(&format!(
                "Proposed for {}: it {rights}.\n  {}",
                self.name,
                options(proposed)
            ));
        }
        self.accepts_all || (can_ask && confirm("Allow that?").await)
    }

    /// For a server that was added, and did without some hosts: asks about those, and tries again.
    pub(super) async fn follow_up(
        &mut self,
        settings: &mut McpSettings,
        report: &mut DiscoveryReport,
    ) -> gcs_capability::Result<()> {
        let connectors = self.host.connectors();
        while let Some(allowed) = self.propose(settings, &report.refusals).await {
            connectors.widen(&self.name, &allowed.into()).await?;

            let doing = format!("Discovering {}", self.name);
            let again = self.ui.busy(&doing, connectors.refresh(&self.name)).await?;
            report.proposed.extend(again.proposed);
            report.refusals = again.refusals;
        }
        Ok(())
    }

    /// Says how to allow what was proposed and is not allowed, for a server that `is_added` or not.
    pub(super) fn tell_of_declined(&self, is_added: bool) {
        if self.declined == SandboxSettings::default() {
            return;
        }

        let (name, options) = (&self.name, options(&self.declined));
        self.ui.warn(&if is_added {
            format!("{name} seems to need more than its sandbox allows; to allow it:\n  gcs allow {name} {options}")
        } else {
            format!("{name} seems to need more than its sandbox allows; --yes would allow it:\n  {options}")
        });
    }
}
