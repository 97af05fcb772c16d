//! Finding the files that an executable needs in order to run: its interpreter and its libraries.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::profile::Profile;
use crate::sandbox::Launch;

/// The parts of an installation, a virtual environment or a version manager. Its other files, such
/// as `credentials.toml`, stay out of reach.
const PARTS: &[&str] = &[
    "bin",
    "include",
    "installs",
    "lib",
    "lib64",
    "libexec",
    "plugins",
    "pyenv.d",
    "pyvenv.cfg",
    "share",
    "shims",
    "ssl/cacert.pem",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "version",
    "versions",
];
const RUNTIMES: [&str; 10] =
    ["bun", "cargo", "deno", "go", "java", "node", "python", "python3", "ruby", "uv"];
const PROGRAM_FOLDERS: [&str; 4] = ["bin", "libexec", "sbin", "shims"];
/// As many as the kernel follows.
const MAX_INTERPRETERS: usize = 4;

/// Lets `executable` run, with the interpreters that it names.
pub(super) fn allow(executable: &Path, launch: &Launch<'_>, profile: &mut Profile) {
    let mut path = executable.to_owned();
    for _ in 0..MAX_INTERPRETERS {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        for place in [&path, &real] {
            profile.needed.extend(installation_of(place, launch));
        }
        profile.needed.push(path);

        let Some(interpreter) = interpreter_of(&real, launch) else { return };
        path = interpreter;
    }
}

/// Lets a build start the same runtimes as it does outside. It would otherwise pass over them on its
/// `PATH`, and go on with the system's other versions.
pub(super) fn allow_runtimes_on_path(launch: &Launch<'_>, profile: &mut Profile) {
    for runtime in RUNTIMES.iter().filter_map(|name| find(name, launch)) {
        // The user's own scripts lie beside it there.
        if folder_above_programs(&runtime).is_some_and(|prefix| prefix.ends_with(".local")) {
            profile.needed.push(runtime);
        } else {
            allow(&runtime, launch, profile);
        }
    }
}

pub(super) fn find(name: &str, launch: &Launch<'_>) -> Option<PathBuf> {
    which::which_in(name, launch.environment.get("PATH"), "/").ok()
}

/// The outermost `node_modules` that `file` is in.
pub(super) fn packages_around(file: &Path) -> Option<PathBuf> {
    file.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(Into::into)
}

/// The installation in whose `bin` the file `executable` lies, if it has libraries too.
pub(super) fn prefix_of(executable: &Path) -> Option<&Path> {
    let prefix = folder_above_programs(executable)?;
    (prefix.join("lib").is_dir() && !prefix.ends_with(".local")).then_some(prefix)
}

/// Whether `folder` holds the user's home, or the folder for everybody's temporary files.
pub(super) fn is_home_or_above(folder: &Path, launch: &Launch<'_>) -> bool {
    let homes = ["HOME", "TMPDIR"].into_iter().filter_map(|name| launch.host_environment.get(name));
    homes.map(Path::new).chain([Path::new("/tmp")]).any(|home| home.starts_with(folder))
}

fn folder_above_programs(executable: &Path) -> Option<&Path> {
    let folder = executable.parent()?;
    PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name)).then(|| folder.parent())?
}

fn installation_of(executable: &Path, launch: &Launch<'_>) -> Vec<PathBuf> {
    if let Some(modules) = packages_around(executable) {
        return vec![modules];
    }
    let Some(prefix) = folder_above_programs(executable) else { return Vec::new() };

    // These are no installation, and the rest of them is the user's own data.
    let parts = if prefix.ends_with(".local") {
        &["bin", "lib"]
    } else if is_home_or_above(prefix, launch) {
        &[][..]
    } else {
        PARTS
    };
    parts.iter().map(|part| prefix.join(part)).collect()
}

fn interpreter_of(script: &Path, launch: &Launch<'_>) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);

    // Python's installers write this where a path is too long for the first line.
    let long_form = start.lines().find_map(|line| line.strip_prefix("'''exec' "));
    let line = long_form.or(start.lines().next())?;

    let mut words = line.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let name = words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    // A script does not get to choose a file that is no program.
    find(name, launch)
}
