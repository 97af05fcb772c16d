//! `npx` and `uvx`: the package is fetched once, and then runs from that copy without them.

mod command_line;
mod fetch;
mod npm_settings;
mod registries;
mod user_settings;
mod uv_settings;
mod versions;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use gcs_contract::{Digest, Error, ErrorKind, Result};
use serde_json::Value;
use walkdir::WalkDir;

use super::profile::{Allowed, Profile};
use super::run_folder::{made, remove};
use super::support::unavailable;
use super::{toolchain, variables};
use crate::files::{Readers, replace_file};
use crate::sandbox::Launch;
use command_line::Manager;
pub(super) use command_line::Package;

/// Packages that save their user's work beside their own code, which is read-only here. Each has
/// the variable that names another file, and that file's name in the program's home.
const SAVE_BESIDE_THEMSELVES: [(&str, &str, &str); 1] =
    [("@modelcontextprotocol/server-memory", "MEMORY_FILE_PATH", "memory.jsonl")];

/// Folders of Python packages in which they run `npm install` at their first use, when there is
/// neither a network nor a right to write. The official fetch server has this one.
const INSTALL_AT_FIRST_USE: [&str; 1] = ["readabilipy/javascript"];
/// `tools/NAME/lib/pythonN/site-packages`
const SITE_PACKAGES_DEPTH: usize = 5;

impl Package<'_> {
    /// Fetches it into the connector's `own` folder unless it is there, and lets `profile` read it.
    pub(super) fn command(
        &self,
        own: &Path,
        home: &Path,
        launch: &Launch<'_>,
        profile: &mut Profile,
    ) -> Result<Command> {
        if let Some(installed) = self.installed_in_project(launch) {
            toolchain::allow(&installed, launch, profile);
            return Ok(self.running(&installed, launch));
        }

        let copy = self.fetched(own, launch)?;
        let mut command = self.running(&self.executable_in(&copy)?, launch);
        for (package, variable, file) in SAVE_BESIDE_THEMSELVES {
            if copy.join("node_modules").join(package).is_dir() {
                variables::set_default(&mut command, variable, home.join(file));
            }
        }

        // The copy was the package's to write, so its links and first lines decide nothing here.
        fetch::allow_runtime(self.manager, launch, profile);
        if !self.javascript_folders(&copy).is_empty() {
            fetch::allow_runtime(Manager::Npm, launch, profile);
        }
        profile.allowed.push(Allowed { path: copy, is_writable: false });
        Ok(command)
    }

    /// `npx` prefers the project's own, and the registry's package of that name may be a stranger's.
    fn installed_in_project(&self, launch: &Launch<'_>) -> Option<PathBuf> {
        let name = self.executable.or(self.wanted.last().map(String::as_str))?;
        if self.manager != Manager::Npm
            || name.contains('/')
            || launch.program.package_version.is_some()
        {
            return None;
        }

        let folders = launch.program.directory.iter().flat_map(|directory| directory.ancestors());
        folders
            .map(|folder| folder.join("node_modules/.bin").join(name))
            .find(|file| file.is_file())
    }

    fn fetched(&self, own: &Path, launch: &Launch<'_>) -> Result<PathBuf> {
        let name = Digest::sha256_of(&(self.manager == Manager::Npm, &self.wanted))?.short();
        let copy = made(&own.join("packages"))?.join(name);

        // The lock and the mark lie beside the copy, where the package's own scripts cannot write.
        let lock = File::create(copy.with_extension("lock")).map_err(unavailable)?;
        lock.lock().map_err(unavailable)?;

        let mark = copy.with_extension("complete");
        let note = copy.with_extension("version");
        if !mark.exists() || !copy.is_dir() {
            // What was approved is the version that came first. A backup has only the note of it.
            let package = match std::fs::read_to_string(&note) {
                Ok(version) => self.clone().at(Some(&version))?,
                Err(_) => self.clone(),
            };
            remove(&copy);
            fetch::fetch(&package, &made(&copy)?, &own.join("temp"), launch)?;

            // Without npm, such a package does without these.
            if toolchain::find("npm", launch).is_some() {
                for folder in self.javascript_folders(&copy) {
                    fetch::fetch(&Package::npm_dependencies(), &folder, &own.join("temp"), launch)?;
                }
            }
            File::create(mark).map_err(unavailable)?;
        }

        // One that comes from a path or a URL has no version to ask for.
        if !note.exists()
            && let Ok(version) = self.version_in(&copy)
        {
            replace_file(&note, version.as_bytes(), Readers::Owner).map_err(unavailable)?;
        }
        Ok(copy)
    }

    fn javascript_folders(&self, copy: &Path) -> Vec<PathBuf> {
        if self.manager != Manager::Uv {
            return Vec::new();
        }

        let places =
            WalkDir::new(copy).min_depth(SITE_PACKAGES_DEPTH).max_depth(SITE_PACKAGES_DEPTH);
        let folders = places
            .into_iter()
            .flatten()
            .flat_map(|place| INSTALL_AT_FIRST_USE.map(|name| place.path().join(name)));
        // The package may have put a link there.
        folders.filter(|folder| folder.canonicalize().is_ok_and(|real| real == *folder)).collect()
    }

    fn executable_in(&self, copy: &Path) -> Result<PathBuf> {
        let folder = match self.manager {
            Manager::Npm => "node_modules/.bin",
            Manager::Uv => "bin",
        };
        let name = self.executable.map(String::from).or_else(|| own_executable(copy));
        let file = name.filter(|name| !name.contains('/')).map(|name| copy.join(folder).join(name));

        file.filter(|file| file.exists()).ok_or_else(|| {
            let message = format!("{} has no such executable", self.wanted.join(" "));
            Error::new(ErrorKind::NotFound, message)
        })
    }

    fn running(&self, executable: &Path, launch: &Launch<'_>) -> Command {
        let mut command = Command::new(executable);
        command.args(self.arguments).env_clear().envs(launch.environment);
        if let Some(directory) = &launch.program.directory {
            command.current_dir(directory);
        }
        command
    }
}

/// The one executable of the installed npm package, or the one that has its name.
fn own_executable(copy: &Path) -> Option<String> {
    let read = |folder: &Path| {
        serde_json::from_slice::<Value>(&std::fs::read(folder.join("package.json")).ok()?).ok()
    };

    let root = read(copy)?;
    let name = root["dependencies"].as_object()?.keys().next()?;
    let package = read(&copy.join("node_modules").join(name))?;

    let short = name.rsplit('/').next()?;
    let others = package["bin"].as_object().filter(|all| !all.contains_key(short));
    Some(others.and_then(|all| all.keys().min()).map_or(short, String::as_str).to_owned())
}
