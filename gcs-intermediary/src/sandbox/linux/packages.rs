//! `npx` and `uvx`: the package is fetched once, and then runs from that copy without them.

use std::fs::{File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use gcs_contract::{Digest, Error, ErrorKind, Result};
use serde_json::Value;

use super::profile::Profile;
use super::{kernel, made, toolchain, unavailable};
use crate::sandbox::Launch;

const FETCH_TIME: Duration = Duration::from_secs(110);
const FETCH_MEMORY_BYTES: u64 = 4 << 30;

pub(super) struct Package<'a> {
    is_npm: bool,
    /// The arguments that tell the package manager what to install.
    wanted: Vec<&'a str>,
    /// The executable among what is installed, unless an npm package's own is meant.
    executable: Option<&'a str>,
    arguments: &'a [String],
}

impl<'a> Package<'a> {
    pub(super) fn named_by(launch: &Launch<'a>) -> Result<Option<Self>> {
        let (is_npm, mut rest) = match (
            launch.executable.file_name().and_then(|it| it.to_str()),
            &launch.program.command[..],
        ) {
            (Some("npx"), [_, rest @ ..]) => (true, rest),
            (Some("uvx"), [_, rest @ ..]) => (false, rest),
            (Some("uv"), [_, tool, run, rest @ ..]) if tool == "tool" && run == "run" => {
                (false, rest)
            }
            _ => return Ok(None),
        };
        let (mut wanted, mut is_named) = (Vec::new(), false);
        let missing = || Error::invalid("the command names no package to run");
        let command = loop {
            let word;
            (word, rest) = rest.split_first().ok_or_else(missing)?;
            let (option, joined) = word
                .split_once('=')
                .map_or((&**word, None), |(option, value)| (option, Some(value)));
            let mut value = || {
                joined.or_else(|| rest.split_off_first().map(String::as_str)).ok_or_else(missing)
            };
            match (is_npm, option) {
                _ if !word.starts_with('-') => break word.as_str(),
                (_, "-y" | "--yes" | "-q" | "--quiet" | "--silent" | "--") => {}
                (true, "-p" | "--package") | (false, "--from") => {
                    wanted.push(value()?);
                    is_named = true;
                }
                (true, "--registry")
                | (
                    false,
                    "--with" | "--python" | "-p" | "--index" | "--default-index" | "--index-url",
                ) => wanted.extend([option, value()?]),
                _ => {
                    return Err(Error::invalid(format!(
                        "the sandbox does not know the option {option}; install the package, and name its executable"
                    )));
                }
            }
        };
        wanted.extend((!is_named).then_some(command));
        let executable = if is_npm {
            is_named.then_some(command)
        } else {
            command.split(['@', '=', '<', '>', '[', '~']).next()
        };
        Ok(Some(Self { is_npm, wanted, executable, arguments: rest }))
    }

    /// Fetches it into `store` unless it is there, and lets `profile` read it.
    pub(super) fn command(
        &self,
        store: &Path,
        launch: &Launch<'_>,
        profile: &mut Profile,
    ) -> Result<Command> {
        if let Some(own) = self.installed_in_project(launch) {
            toolchain::allow(&own, launch, profile);
            return Ok(self.running(&own, launch));
        }
        let store = made(store)?;
        let copy = store.join(Digest::sha256_of(&(self.is_npm, &self.wanted))?.short());
        // The lock and the mark lie beside the copy, where the package's own scripts cannot write.
        let lock = File::create(copy.with_extension("lock"))
            .and_then(|file| file.lock().map(|()| file))
            .map_err(unavailable)?;
        if !copy.with_extension("complete").exists() || !copy.is_dir() {
            drop(std::fs::remove_dir_all(&copy));
            self.fetch(&made(&copy)?, launch)?;
            mark_executables(&copy);
            File::create(copy.with_extension("complete")).map_err(unavailable)?;
        }
        drop(lock);
        let bin = copy.join(if self.is_npm { "node_modules/.bin" } else { "bin" });
        let executable = self
            .executable
            .map(Into::into)
            .or_else(|| own_executable(&copy))
            .filter(|name: &String| !name.contains('/'))
            .map(|name| bin.join(name));
        let none = || {
            Error::new(
                ErrorKind::NotFound,
                format!("{} has no such executable", self.wanted.join(" ")),
            )
        };
        let command = self.running(&executable.filter(|it| it.exists()).ok_or_else(none)?, launch);
        // The copy is the package's to write, so its links and first lines decide nothing here.
        self.allow_runtime(launch, profile);
        profile.allowed.push((copy, false));
        Ok(command)
    }

    /// `npx` prefers the project's own, and the registry's package of that name may be a stranger's.
    fn installed_in_project(&self, launch: &Launch<'_>) -> Option<PathBuf> {
        let name = self.executable.or(self.wanted.last().copied()).filter(|_| self.is_npm)?;
        let folders = launch.program.directory.iter().flat_map(|it| it.ancestors());
        let mut places = folders.map(|it| it.join("node_modules/.bin").join(name));
        places.find(|it| !name.contains('/') && it.is_file())
    }

    fn running(&self, executable: &Path, launch: &Launch<'_>) -> Command {
        let mut command = Command::new(executable);
        command.args(self.arguments).env_clear().envs(launch.environment);
        if let Some(directory) = &launch.program.directory {
            command.current_dir(directory);
        }
        command
    }

    fn allow_runtime(&self, launch: &Launch<'_>, profile: &mut Profile) {
        let names: &[&str] =
            if self.is_npm { &["node", "npm"] } else { &["python", "python3", "uv"] };
        let beside =
            |name: &&str| Some(launch.executable.with_file_name(name)).filter(|it| it.exists());
        for program in
            names.iter().flat_map(|name| [beside(name), toolchain::find(name, launch)]).flatten()
        {
            toolchain::allow(&program, launch, profile);
        }
    }

    /// With the network, but no secret and none of the folders that the program gets later.
    fn fetch(&self, copy: &Path, launch: &Launch<'_>) -> Result<()> {
        let scratch = tempfile::tempdir_in(copy.parent().unwrap_or(copy)).map_err(unavailable)?;
        let mut profile = Profile::least(launch);
        (profile.network, profile.own) = (true, vec![copy.into(), scratch.path().into()]);
        profile.max_memory_bytes = FETCH_MEMORY_BYTES;
        self.allow_runtime(launch, &mut profile);
        let certificates =
            launch.fetch_environment.iter().filter(|(name, _)| name.contains("CERT"));
        profile.needed.extend(certificates.map(|(_, path)| PathBuf::from(path)));

        let name = if self.is_npm { "npm" } else { "uv" };
        let manager = Some(launch.executable.with_file_name(name))
            .filter(|it| it.exists())
            .or_else(|| toolchain::find(name, launch));
        let mut command = Command::new(
            manager
                .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{name} was not found")))?,
        );
        command
            .env_clear()
            .envs(launch.environment.get_key_value("PATH"))
            .envs(launch.fetch_environment);
        command.env("HOME", scratch.path()).env("TMPDIR", scratch.path()).current_dir(copy);
        if self.is_npm {
            command
                .args([
                    "install",
                    "--no-audit",
                    "--no-fund",
                    "--no-update-notifier",
                    "--loglevel=error",
                    "--prefix",
                ])
                .arg(copy);
            command.args(configured_registry(launch).map(|url| format!("--registry={url}")));
        } else {
            command.args([
                "tool",
                "install",
                "--quiet",
                "--no-cache",
                "--no-config",
                "--compile-bytecode",
            ]);
            command.envs(
                [
                    ("UV_TOOL_DIR", "tools"),
                    ("UV_TOOL_BIN_DIR", "bin"),
                    ("UV_PYTHON_INSTALL_DIR", "python"),
                ]
                .map(|(name, part)| (name, copy.join(part))),
            );
        }
        let log =
            tempfile::NamedTempFile::new_in(copy.parent().unwrap_or(copy)).map_err(unavailable)?;
        command
            .args(&self.wanted)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.reopen().map_err(unavailable)?)
            .process_group(0);
        kernel::confine(&mut command, &profile)?;
        let failed = |why: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::NotFound,
                format!("{name} could not fetch {}: {why}", self.wanted.join(" ")),
            )
        };
        match run_to_end(command).map_err(|error| failed(&error))? {
            true => Ok(()),
            false => {
                let mut said = Vec::new();
                drop(log.as_file().take(1500).read_to_end(&mut said));
                Err(failed(&format!(
                    "\n  {}",
                    String::from_utf8_lossy(&said).trim().replace('\n', "\n  ")
                )))
            }
        }
    }
}

/// The package manager could set no modes.
fn mark_executables(copy: &Path) {
    let entries = walkdir::WalkDir::new(copy).into_iter().flatten();
    for entry in entries.filter(|it| it.file_type().is_file()) {
        let (Ok(mut file), mut start) = (File::open(entry.path()), [0; 4]) else { continue };
        if file.read_exact(&mut start).is_ok() && (start.starts_with(b"#!") || start == *b"\x7fELF")
        {
            drop(file.set_permissions(Permissions::from_mode(0o700)));
        }
    }
}

/// Whether it succeeded. Whatever it left running is stopped.
fn run_to_end(mut command: Command) -> std::io::Result<bool> {
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

    let (mut child, started) = (command.spawn()?, Instant::now());
    let pid = Pid::from_child(&child);
    // It is not reaped before its group is killed, so the id cannot have been reused.
    let has_ended = || {
        !matches!(
            waitid(
                WaitId::Pid(pid),
                WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT
            ),
            Ok(None)
        )
    };
    while !has_ended() && started.elapsed() < FETCH_TIME {
        std::thread::sleep(Duration::from_millis(50));
    }
    let is_late = !has_ended();
    let _ = kill_process_group(pid, Signal::KILL);
    let status = child.wait()?;
    if is_late {
        Err(std::io::Error::other(format!("it took more than {} seconds", FETCH_TIME.as_secs())))
    } else {
        Ok(status.success())
    }
}

/// The one executable of the installed package, or the one that has its name.
fn own_executable(copy: &Path) -> Option<String> {
    let read = |folder: &Path| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join("package.json")).ok()?).ok()
    };
    let root = read(copy)?;
    let name = root["dependencies"].as_object()?.keys().next()?;
    let (short, package) = (name.rsplit('/').next()?, read(&copy.join("node_modules").join(name))?);
    let other = package["bin"]
        .as_object()
        .filter(|all| !all.contains_key(short))
        .and_then(|all| all.keys().min());
    Some(other.map_or(short, String::as_str).to_owned())
}

/// From the user's `.npmrc`, whose tokens the package must not see.
fn configured_registry(launch: &Launch<'_>) -> Option<String> {
    let settings =
        std::fs::read_to_string(Path::new(launch.host_environment.get("HOME")?).join(".npmrc"))
            .ok()?;
    let url = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == "registry")?
        .1;
    (!url.contains('@')).then(|| url.trim().trim_matches('"').into())
}
