//! Choosing a package's version, and finding out which one was installed.

use std::path::Path;

use gcs_contract::{Error, ErrorKind, Result};
use serde_json::Value;
use walkdir::WalkDir;

use super::command_line::{Manager, Package};
use super::{SITE_PACKAGES_DEPTH, fetch};
use crate::sandbox::linux::run_folder::RunFolder;
use crate::sandbox::{Launch, PackageVersions};

impl Package<'_> {
    /// The same package at `version`, or without one at the latest.
    pub(super) fn at(mut self, version: Option<&str>) -> Result<Self> {
        if version.is_some_and(|version| !is_version(version)) {
            return Err(Error::invalid("package_version is one exact version, such as 1.4.2"));
        }

        let name = self.name_with_extras()?;
        let wanted = match (self.manager, version) {
            (Manager::Npm, _) => format!("{name}@{}", version.unwrap_or("latest")),
            (Manager::Uv, Some(version)) => format!("{name}=={version}"),
            (Manager::Uv, None) => name.to_owned(),
        };
        self.wanted[self.main] = wanted;
        Ok(self)
    }

    /// Only its package manager knows the user's registries, so the latest is installed to find out.
    pub(in crate::sandbox::linux) fn versions(
        &self,
        own: &Path,
        launch: &Launch<'_>,
    ) -> Result<PackageVersions> {
        if self.installed_in_project(launch).is_some() {
            return Err(Error::invalid(
                "it runs the project's own copy of the package; update it there",
            ));
        }
        let name = self.name()?.to_owned();
        let installed = self.version_in(&self.fetched(own, launch)?)?;

        let temporary = own.join("temp");
        let trial = RunFolder::in_folder(&temporary)?;
        fetch::fetch(&self.clone().at(None)?, trial.path(), &temporary, launch)?;

        Ok(PackageVersions { installed, latest: self.version_in(trial.path())?, name })
    }

    fn name(&self) -> Result<&str> {
        Ok(self.name_with_extras()?.split('[').next().unwrap_or_default())
    }

    /// Such as `@acme/server` or `server[cli]`. Fails if it comes from a path or a URL.
    fn name_with_extras(&self) -> Result<&str> {
        let wanted = self.wanted.get(self.main).ok_or_else(PackageVersions::unsupported)?;
        let is_scoped = self.manager == Manager::Npm && wanted.starts_with('@');

        let mut marks =
            wanted.match_indices(['@', '=', '<', '>', '~', '!']).skip(usize::from(is_scoped));
        let name = wanted[..marks.next().map_or(wanted.len(), |(at, _)| at)].trim();

        let is_from_elsewhere = wanted.contains(':') || wanted.starts_with('.');
        if is_from_elsewhere || wanted.matches('/').count() != usize::from(is_scoped) {
            return Err(PackageVersions::unsupported());
        }
        Ok(name)
    }

    pub(super) fn version_in(&self, copy: &Path) -> Result<String> {
        let name = self.name()?;
        let found = match self.manager {
            Manager::Npm => npm_version(copy, name),
            Manager::Uv => python_version(copy, name),
        };

        // The package's own scripts could write there.
        let unknown =
            || Error::new(ErrorKind::NotFound, format!("{name} does not say which version it is"));
        found.filter(|version| is_version(version)).ok_or_else(unknown)
    }
}

fn npm_version(copy: &Path, name: &str) -> Option<String> {
    let bytes = std::fs::read(copy.join("node_modules").join(name).join("package.json")).ok()?;
    serde_json::from_slice::<Value>(&bytes).ok()?["version"].as_str().map(String::from)
}

/// An installed distribution has a folder `NAME-VERSION.dist-info`, with `_` for each `-` and `.` of its name.
fn python_version(copy: &Path, name: &str) -> Option<String> {
    let start = format!("{}-", name.to_lowercase().replace(['-', '.'], "_"));
    let depth = SITE_PACKAGES_DEPTH + 1;

    WalkDir::new(copy).min_depth(depth).max_depth(depth).into_iter().flatten().find_map(|entry| {
        let folder = entry.file_name().to_str()?.to_lowercase();
        folder.strip_prefix(&start)?.strip_suffix(".dist-info").map(String::from)
    })
}

fn is_version(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-+!_".contains(&byte);
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.len() <= 64
        && text.bytes().all(is_plain)
}
