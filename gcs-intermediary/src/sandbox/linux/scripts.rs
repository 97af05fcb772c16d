//! Letting the script on a command line be read, with the source files and packages beside it.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::profile::Profile;
use super::toolchain::{is_home_or_above, packages_around};
use crate::sandbox::Launch;

/// A script's extension, and those of the modules that it may import.
type Language = &'static [&'static str];

const JAVASCRIPT: Language = &["js", "mjs", "cjs", "ts", "mts", "cts"];
const LANGUAGES: [Language; 7] =
    [&["py", "pyi"], JAVASCRIPT, &["sh", "bash"], &["rb"], &["pl", "pm"], &["php"], &["jar"]];
const INTERPRETERS: [&str; 7] = ["bash", "node", "perl", "php", "python", "ruby", "sh"];
const MAX_PROJECT_DEPTH: usize = 3;
const MAX_MODULE_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 2000;

pub(super) fn allow(launch: &Launch<'_>, profile: &mut Profile) {
    let directory = launch.program.directory.as_deref().unwrap_or(Path::new("."));
    let Some((script, language)) = script_of(launch, directory) else {
        profile.needed.extend(script_without_extension(launch, directory));
        return;
    };
    profile.needed.extend(packages_around(&script));
    profile.needed.push(script.clone());

    let Some(project) = project_of(&script, launch) else { return };
    let modules = modules_in(project, language);

    if language == JAVASCRIPT {
        let places = project
            .ancestors()
            .flat_map(|above| ["node_modules", "package.json"].map(|name| above.join(name)));
        profile.needed.extend(places.filter(|place| !place.is_symlink()));
    } else {
        // Python finds modules by listing their folder.
        let runs_module = launch.program.command.iter().any(|word| word == "-m");
        if (modules.len() > 1 || runs_module) && !profile.holds_barred(project) {
            profile.listed.push(project.into());
        }
        if script.ends_with("__main__.py") && !profile.holds_barred(directory) {
            profile.listed.push(directory.into());
        }
    }
    profile.needed.extend(modules);
}

/// The first word of the command that is a source file.
fn script_of(launch: &Launch<'_>, directory: &Path) -> Option<(PathBuf, Language)> {
    let command = &launch.program.command;
    let modules = command.windows(2).filter(|pair| pair[0] == "-m").flat_map(|pair| {
        let path = pair[1].replace('.', "/");
        [format!("{path}.py"), format!("{path}/__main__.py")]
    });

    let arguments = command.iter().skip(1).cloned().chain(modules).map(|word| directory.join(word));
    let paths = [launch.executable.to_owned()].into_iter().chain(arguments);
    let mut files = paths.filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file());

    files.find_map(|file| {
        let language = LANGUAGES.into_iter().find(|language| is_in(&file, language))?;
        Some((file, language))
    })
}

fn script_without_extension(launch: &Launch<'_>, directory: &Path) -> Option<PathBuf> {
    let name = launch.executable.file_name()?.to_string_lossy();
    let without_version = name.trim_end_matches(|letter: char| !letter.is_alphabetic());

    let script = directory.join(launch.program.command.get(1)?);
    (INTERPRETERS.contains(&without_version) && script.is_file()).then_some(script)
}

/// The nearest folder that describes a package, or else the script's own.
fn project_of<'a>(script: &'a Path, launch: &Launch<'_>) -> Option<&'a Path> {
    let folders =
        || script.ancestors().skip(1).take_while(|folder| !is_home_or_above(folder, launch));
    let is_project = |folder: &&Path| {
        ["package.json", "pyproject.toml"].iter().any(|name| folder.join(name).exists())
    };

    folders().take(MAX_PROJECT_DEPTH).find(is_project).or(folders().next())
}

fn modules_in(project: &Path, language: Language) -> Vec<PathBuf> {
    let is_visible = |entry: &DirEntry| {
        let name = entry.file_name();
        entry.depth() == 0 || !(name.as_encoded_bytes().starts_with(b".") || name == "node_modules")
    };

    let entries =
        WalkDir::new(project).max_depth(MAX_MODULE_DEPTH).into_iter().filter_entry(is_visible);
    let files = entries.flatten().take(MAX_ENTRIES).filter(|entry| entry.file_type().is_file());
    files.map(DirEntry::into_path).filter(|file| is_in(file, language)).collect()
}

fn is_in(file: &Path, language: Language) -> bool {
    file.extension().is_some_and(|extension| language.iter().any(|known| extension == *known))
}
