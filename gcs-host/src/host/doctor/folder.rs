//! Checking a home's folder, before anything in it is opened.

use std::path::Path;

use super::finding::{Check, Fault};
use crate::config::ConfigFile;
use crate::home::Home;

/// It blocks.
pub(super) fn check(path: &Path) -> Vec<Check> {
    let shown = path.display();
    if let Err(error) = std::fs::read_dir(path) {
        let fault = if error.kind() == std::io::ErrorKind::NotFound {
            Fault::NoHome
        } else {
            Fault::HomeUnusable
        };
        return vec![Check::faulty("home", fault, format!("{shown} cannot be used: {error}"))];
    }
    if !Home::exists(path) && !ConfigFile::in_home(path).path().exists() {
        return vec![Check::faulty(
            "home",
            Fault::NoHome,
            format!("{shown} has no settings, key or store"),
        )];
    }
    if let Err(error) = tempfile::tempfile_in(path) {
        return vec![Check::faulty(
            "home",
            Fault::HomeUnusable,
            format!("{shown} cannot be written: {error}"),
        )];
    }

    let mut faults = Vec::new();
    #[cfg(unix)]
    faults.extend(exposure(path).into_iter().chain(lack_of_room(path)));
    if faults.is_empty() {
        faults.push(Check::sound("home", shown.to_string()));
    }
    faults
}

/// A folder that others may list does no harm by itself. One that they can change does, as does a key that they can read.
#[cfg(unix)]
fn exposure(home: &Path) -> Option<Check> {
    use std::os::unix::fs::PermissionsExt;

    let allows = |path: &Path, bits| {
        path.metadata().is_ok_and(|found| found.permissions().mode() & bits != 0)
    };
    let detail = if allows(home, 0o022) {
        format!("other users can change {}, and so approve anything", home.display())
    } else {
        let is_readable = |name: &&str| allows(home, 0o011) && allows(&home.join(name), 0o066);
        let name = ["node.key", "store.db"].into_iter().find(is_readable)?;
        format!("other users can read {}", home.join(name).display())
    };
    Some(Check::faulty("home", Fault::HomeExposed, detail))
}

#[cfg(unix)]
fn lack_of_room(home: &Path) -> Option<Check> {
    /// No call runs unless it can be recorded.
    const MIN_FREE_MIB: u64 = 50;

    let disk = rustix::fs::statvfs(home).ok()?;
    let free_mib = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    (free_mib < MIN_FREE_MIB).then(|| {
        Check::faulty("home", Fault::DiskFull, format!("its disk has {free_mib} MiB left"))
    })
}
