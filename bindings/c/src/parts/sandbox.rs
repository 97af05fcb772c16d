//! A sandbox that the host brings, as a command that wraps the program's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use gcs_capability::{Confined, Confinement, Error, ErrorKind, Launch, Result, Sandbox};
use serde::Deserialize;
use serde_json::json;

use super::questions::Channel;

pub(crate) struct HostSandbox {
    pub(crate) channel: Channel,
    pub(crate) platforms: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    command: Vec<String>,
    /// Without these two, they are the program's own.
    environment: Option<BTreeMap<String, String>>,
    directory: Option<PathBuf>,
    confinement: Confinement,
}

impl Sandbox for HostSandbox {
    fn confine(&self, launch: &Launch<'_>) -> Result<Confined> {
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let arguments = launch.program.command.iter().skip(1).cloned();
        let environment =
            launch.environment.iter().map(|(name, value)| (name, value.to_string_lossy()));
        let question = json!({
            "command": Vec::from_iter([text(launch.executable)].into_iter().chain(arguments)),
            "environment": BTreeMap::from_iter(environment),
            "program": launch.program,
            "folders": launch.connector.authority.folders,
            "protected": Vec::from_iter(launch.protected.iter().map(|folder| text(folder))),
            "connector_id": launch.connector.connector_id,
            "trust_class": launch.connector.trust_class,
            "user": launch.user,
        });

        let asking = self.channel.ask_for::<Wrapped>(&question, ErrorKind::SandboxUnavailable);
        let wrapped =
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(asking))?;
        let Some((executable, arguments)) = wrapped.command.split_first() else {
            return Err(Error::new(
                ErrorKind::SandboxUnavailable,
                "the host's sandbox gave no command",
            ));
        };

        let mut command = Command::new(executable);
        command.args(arguments).env_clear();
        match &wrapped.environment {
            Some(own) => command.envs(own),
            None => command.envs(launch.environment),
        };
        if let Some(directory) = wrapped.directory.as_ref().or(launch.program.directory.as_ref()) {
            command.current_dir(directory);
        }
        Ok(Confined::new(command, wrapped.confinement))
    }

    fn is_platform(&self, platform: &str) -> bool {
        self.platforms.contains(platform)
    }
}
