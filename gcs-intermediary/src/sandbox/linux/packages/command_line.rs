//! Reading which package an `npx` or `uvx` command runs.

use gcs_contract::{Error, Result};

use crate::sandbox::Launch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Npm,
    Uv,
}

#[derive(Clone)]
pub(in crate::sandbox::linux) struct Package<'a> {
    pub(super) manager: Manager,
    /// The arguments that tell the package manager what to install.
    pub(super) wanted: Vec<String>,
    /// Which of those names the package itself.
    pub(super) main: usize,
    /// The executable among what is installed, unless an npm package's own is meant.
    pub(super) executable: Option<&'a str>,
    pub(super) arguments: &'a [String],
}

impl<'a> Package<'a> {
    /// `None` for any other command. Fails if it has an option whose meaning would be lost.
    pub(in crate::sandbox::linux) fn named_by(launch: &Launch<'a>) -> Result<Option<Self>> {
        let program = launch.executable.file_name().and_then(|name| name.to_str());
        let package = match (program, &launch.program.command[..]) {
            (Some("npx"), [_, rest @ ..]) => Self::parse(Manager::Npm, rest)?,
            (Some("uvx"), [_, rest @ ..]) => Self::parse(Manager::Uv, rest)?,
            (Some("uv"), [_, tool, run, rest @ ..]) if tool == "tool" && run == "run" => {
                Self::parse(Manager::Uv, rest)?
            }
            _ if launch.program.package_version.is_some() => {
                return Err(Error::invalid(
                    "package_version is for a command that starts with npx or uvx",
                ));
            }
            _ => return Ok(None),
        };

        match &launch.program.package_version {
            Some(version) => package.at(Some(version)).map(Some),
            None => Ok(Some(package)),
        }
    }

    /// Whatever the `package.json` of a folder needs.
    pub(super) fn npm_dependencies() -> Self {
        Self {
            manager: Manager::Npm,
            wanted: Vec::new(),
            main: 0,
            executable: None,
            arguments: &[],
        }
    }

    fn parse(manager: Manager, mut rest: &'a [String]) -> Result<Self> {
        let missing = || Error::invalid("the command names no package to run");
        let mut wanted = Vec::new();
        let mut named = None;

        let command = loop {
            let word = rest.split_off_first().ok_or_else(missing)?.as_str();
            if !word.starts_with('-') {
                break word;
            }

            let (option, joined) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (word, None),
            };
            let mut value = || {
                joined.or_else(|| rest.split_off_first().map(String::as_str)).ok_or_else(missing)
            };

            match (manager, option) {
                (_, "-y" | "--yes" | "-q" | "--quiet" | "--silent" | "--") => {}
                (Manager::Npm, "-p" | "--package") | (Manager::Uv, "--from") => {
                    named.get_or_insert(wanted.len());
                    wanted.push(value()?);
                }
                (Manager::Npm, "--registry")
                | (
                    Manager::Uv,
                    "--with" | "--python" | "-p" | "--index" | "--default-index" | "--index-url"
                    | "--extra-index-url",
                ) => wanted.extend([option, value()?]),
                _ => {
                    return Err(Error::invalid(format!(
                        "the sandbox does not know the option {option}; install the package, and \
                         name its executable"
                    )));
                }
            }
        };

        let main = named.unwrap_or(wanted.len());
        if named.is_none() {
            wanted.push(command);
        }
        let executable = match manager {
            Manager::Npm => named.map(|_| command),
            Manager::Uv => command.split(['@', '=', '<', '>', '[', '~']).next(),
        };
        let wanted = wanted.into_iter().map(String::from).collect();
        Ok(Self { manager, wanted, main, executable, arguments: rest })
    }
}
