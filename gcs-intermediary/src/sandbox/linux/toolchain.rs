//! Finding the files that a command needs in order to run: its interpreter, libraries and modules.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::profile::Profile;
use crate::sandbox::Launch;

/// The parts of an installation, a virtual environment or a version manager. Its other files, such
/// as `credentials.toml`, stay out of reach.
const PARTS: &str = "bin include installs lib lib64 libexec plugins pyenv.d pyvenv.cfg share shims ssl/cacert.pem ssl/cert.pem ssl/certs ssl/openssl.cnf version versions";
/// A script's extension, and those of the modules that it may import.
const LANGUAGES: [&str; 7] =
    ["py pyi", "js mjs cjs ts mts cts", "sh bash", "rb", "pl pm", "php", "jar"];
const INTERPRETERS: [&str; 7] = ["bash", "node", "perl", "php", "python", "ruby", "sh"];
const MAX_MODULE_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 2000;

/// Lets `executable` run, with the interpreters that it names.
pub(super) fn allow(executable: &Path, launch: &Launch<'_>, profile: &mut Profile) {
    let mut next = Some(executable.to_owned());
    for _ in 0..4 {
        let Some(path) = next else { break };
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        for place in [&path, &real] {
            profile.needed.extend(installation_of(place, launch));
        }
        next = interpreter_of(&real, launch);
        profile.needed.push(real);
    }
}

fn packages_around(file: &Path) -> Option<PathBuf> {
    file.ancestors().filter(|it| it.ends_with("node_modules")).last().map(Into::into)
}

fn installation_of(executable: &Path, launch: &Launch<'_>) -> Vec<PathBuf> {
    if let Some(modules) = packages_around(executable) {
        return vec![modules];
    }
    let bin = executable
        .parent()
        .filter(|it| ["bin", "sbin", "shims", "libexec"].iter().any(|name| it.ends_with(name)));
    let Some(prefix) = bin.and_then(Path::parent) else { return Vec::new() };
    // These are no installation, and the rest of them is the user's own data.
    let parts = match prefix.ends_with(".local") {
        true => "bin lib",
        false if is_home_or_above(prefix, launch) => "",
        false => PARTS,
    };
    parts.split_whitespace().map(|part| prefix.join(part)).collect()
}

fn interpreter_of(script: &Path, launch: &Launch<'_>) -> Option<PathBuf> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    // Python's installers write this where a path is too long for the first line.
    let line =
        start.lines().find_map(|line| line.strip_prefix("'''exec' ")).or(start.lines().next())?;
    let mut words = line.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let name = words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))?;
    // A script does not get to choose a file that is no program.
    find(name, launch)
}

pub(super) fn find(name: &str, launch: &Launch<'_>) -> Option<PathBuf> {
    which::which_in(name, launch.environment.get("PATH"), "/").ok()
}

/// Lets the script on the command line be read, with the source files and packages beside it.
pub(super) fn allow_script(launch: &Launch<'_>, profile: &mut Profile) {
    let directory = launch.program.directory.as_deref().unwrap_or(Path::new("."));
    let is_in = |path: &Path, language: &str| {
        path.extension().is_some_and(|own| language.split(' ').any(|it| own == it))
    };
    let command = &launch.program.command;
    let modules = command.windows(2).filter(|pair| pair[0] == "-m").flat_map(|pair| {
        let path = pair[1].replace('.', "/");
        [format!("{path}.py"), format!("{path}/__main__.py")]
    });
    let arguments = command.iter().skip(1).cloned().chain(modules).map(|it| directory.join(it));
    let files = [launch.executable.to_owned()].into_iter().chain(arguments);
    let found = files
        .filter_map(|it| it.canonicalize().ok().filter(|it| it.is_file()))
        .find_map(|it| Some((LANGUAGES.into_iter().find(|language| is_in(&it, language))?, it)));
    let Some((language, script)) = found else {
        let name = launch.executable.file_name().unwrap_or_default().to_string_lossy();
        let is_interpreter =
            INTERPRETERS.contains(&name.trim_end_matches(|it: char| !it.is_alphabetic()));
        let script = command.get(1).map(|it| directory.join(it));
        return profile.needed.extend(script.filter(|it| is_interpreter && it.is_file()));
    };
    profile.needed.extend(packages_around(&script).into_iter().chain([script.clone()]));
    let folders = || script.ancestors().skip(1).take_while(|it| !is_home_or_above(it, launch));
    let is_project =
        |it: &&Path| ["package.json", "pyproject.toml"].iter().any(|name| it.join(name).exists());
    let Some(folder) = folders().take(3).find(is_project).or(folders().next()) else { return };
    if script.ends_with("__main__.py") && !profile.holds_barred(directory) {
        profile.listed.push(directory.into());
    }
    let is_visible = |it: &walkdir::DirEntry| {
        it.depth() == 0
            || !(it.file_name().as_encoded_bytes().starts_with(b".")
                || it.file_name() == "node_modules")
    };
    let entries = walkdir::WalkDir::new(folder)
        .max_depth(MAX_MODULE_DEPTH)
        .into_iter()
        .filter_entry(is_visible)
        .flatten();
    let modules: Vec<_> = entries
        .take(MAX_ENTRIES)
        .filter(|it| it.file_type().is_file() && is_in(it.path(), language))
        .map(|it| it.into_path())
        .collect();
    if language.starts_with("js") {
        let places = folder
            .ancestors()
            .flat_map(|above| ["node_modules", "package.json"].map(|name| above.join(name)));
        profile.needed.extend(places.filter(|it| !it.is_symlink()));
    } else if (modules.len() > 1 || command.contains(&"-m".into())) && !profile.holds_barred(folder)
    {
        // Python finds modules by listing their folder.
        profile.listed.push(folder.into());
    }
    profile.needed.extend(modules);
}

/// Also the folder for everybody's temporary files.
fn is_home_or_above(folder: &Path, launch: &Launch<'_>) -> bool {
    let homes = ["HOME", "TMPDIR"]
        .into_iter()
        .filter_map(|name| launch.host_environment.get(name))
        .map(Path::new);
    homes.chain([Path::new("/tmp")]).any(|home| home.starts_with(folder))
}
