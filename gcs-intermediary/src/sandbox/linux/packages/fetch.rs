//! Having a package manager install a package, in a sandbox of its own.
//!
//! It has the network, but none of the program's secrets or folders. A package's install script runs
//! in there too, so a registry's token stays outside, with a proxy that adds it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gcs_contract::{Error, ErrorKind, Result};

use super::command_line::{Manager, Package};
use super::registries::Registries;
use crate::sandbox::linux::profile::Profile;
use crate::sandbox::linux::run_folder::RunFolder;
use crate::sandbox::linux::support::{Support, unavailable};
use crate::sandbox::linux::{start, toolchain};
use crate::sandbox::{Confined, Launch};

const FETCH_TIME: Duration = Duration::from_secs(110);
const FETCH_MEMORY_BYTES: u64 = 4 << 30;
const SHOWN_BYTES: u64 = 1500;

/// Installs `package` into `copy`. `temporary` is where its other folders are made.
pub(super) fn fetch(
    package: &Package<'_>,
    copy: &Path,
    temporary: &Path,
    launch: &Launch<'_>,
) -> Result<()> {
    let support = Support::of_this_machine()?;
    let home = RunFolder::in_folder(temporary)?;
    let registries = Registries::of(package, launch)?;

    let mut profile = Profile::least(launch);
    profile.own = vec![copy.into(), home.path().into()];
    profile.max_memory_bytes = FETCH_MEMORY_BYTES;
    profile.certificates.extend(registries.certificates.iter().cloned());
    // What an installer is refused says nothing of what the program needs.
    profile.refusals = Arc::default();
    allow_runtime(package.manager, launch, &mut profile);

    let mut command = installing(package, copy, launch)?;
    command.env("HOME", home.path()).envs(registries.variables.iter().cloned());
    if let Some((name, text)) = &registries.settings {
        std::fs::write(home.path().join(name), text).map_err(unavailable)?;
    }

    if support.supervises_sockets {
        profile.proxy = registries.proxy(launch, &profile.certificates)?;
    }
    profile.has_network = profile.proxy.is_none();
    if profile.proxy.is_some() {
        for name in
            launch.fetch_environment.keys().filter(|name| name.to_lowercase().ends_with("_proxy"))
        {
            command.env_remove(name);
        }
    }

    let log = tempfile::NamedTempFile::new_in(temporary).map_err(unavailable)?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().map_err(unavailable)?);

    let why = match run_to_end(start::confine(command, profile, temporary, support)?) {
        Ok(true) => return Ok(()),
        Ok(false) => {
            let mut said = Vec::new();
            let _ = log.as_file().take(SHOWN_BYTES).read_to_end(&mut said);
            format!("\n  {}", String::from_utf8_lossy(&said).trim().replace('\n', "\n  "))
        }
        Err(error) => error.to_string(),
    };
    let message =
        format!("{} could not fetch {}: {why}", name_of(package.manager), package.wanted.join(" "));
    Err(Error::new(ErrorKind::NotFound, message))
}

pub(super) fn allow_runtime(manager: Manager, launch: &Launch<'_>, profile: &mut Profile) {
    let names = match manager {
        Manager::Npm => &["node", "npm"][..],
        Manager::Uv => &["python", "python3", "uv"],
    };

    for name in names {
        for program in
            [beside_launcher(name, launch), toolchain::find(name, launch)].into_iter().flatten()
        {
            toolchain::allow(&program, launch, profile);
        }
    }
}

fn name_of(manager: Manager) -> &'static str {
    match manager {
        Manager::Npm => "npm",
        Manager::Uv => "uv",
    }
}

fn beside_launcher(name: &str, launch: &Launch<'_>) -> Option<PathBuf> {
    Some(launch.executable.with_file_name(name)).filter(|file| file.exists())
}

fn installing(package: &Package<'_>, copy: &Path, launch: &Launch<'_>) -> Result<Command> {
    let name = name_of(package.manager);
    let manager = beside_launcher(name, launch).or_else(|| toolchain::find(name, launch));
    let manager =
        manager.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{name} was not found")))?;

    let mut command = Command::new(manager);
    command.current_dir(copy).env_clear();
    command.envs(launch.environment.get_key_value("PATH")).envs(launch.fetch_environment);

    match package.manager {
        Manager::Npm => {
            command.args(["install", "--no-audit", "--no-fund", "--no-update-notifier"]);
            command.args(["--loglevel=error", "--prefix"]).arg(copy);
        }
        Manager::Uv => {
            command.args([
                "tool",
                "install",
                "--quiet",
                "--no-cache",
                "--no-config",
                "--compile-bytecode",
            ]);
            command.env("UV_TOOL_DIR", copy.join("tools"));
            command.env("UV_TOOL_BIN_DIR", copy.join("bin"));
            command.env("UV_PYTHON_INSTALL_DIR", copy.join("python"));
        }
    }
    command.args(&package.wanted);
    Ok(command)
}

/// Whether it succeeded. Whatever it left running has ended by then.
fn run_to_end(confined: Confined) -> std::io::Result<bool> {
    let Confined { mut command, kept, cleanup: _cleanup, .. } = confined;
    let mut child = command.spawn()?;
    drop(command);

    let began = Instant::now();
    while began.elapsed() < FETCH_TIME {
        if let Some(status) = child.try_wait()? {
            return Ok(status.success());
        }
        std::thread::sleep(Duration::from_millis(50));
    }

    drop(kept);
    child.wait()?;
    Err(std::io::Error::other(format!("it took more than {} seconds", FETCH_TIME.as_secs())))
}
