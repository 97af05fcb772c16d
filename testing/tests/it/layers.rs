//! No two modules of the product import each other, directly or round several corners.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const CRATES: [&str; 7] = [
    "gcs-contract",
    "gcs-policy",
    "gcs-intermediary",
    "gcs-connectors",
    "gcs-host",
    "gcs-cli",
    "bindings/c",
];

/// A module's path from its crate's root.
type Module = Vec<String>;

#[test]
fn no_modules_import_each_other_in_a_cycle() {
    for name in CRATES {
        let mut sources = BTreeMap::new();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        read_modules(&folder, Vec::new(), &mut sources);

        assert!(sources.len() > 5, "{name} was not found");
        assert_eq!(in_cycles(&sources), Vec::<String>::new(), "in {name}");
    }
}

#[test]
fn a_cycle_is_found_between_files_and_between_folders() {
    let cycles = |modules: &[(&str, &str)]| {
        let module = |path: &str| path.split("::").map(String::from).collect();
        in_cycles(&modules.iter().map(|(path, text)| (module(path), (*text).to_owned())).collect())
    };

    let one_way = [("a", "use crate::b::{c::C, D};"), ("b", ""), ("b::c", "// crate::a::A")];
    assert!(cycles(&one_way).is_empty());
    assert_eq!(
        cycles(&[("a", "use crate::b::B;"), ("b", ""), ("b::c", "crate::a::run()")]),
        ["a", "b"]
    );
    assert_eq!(
        cycles(&[("a", ""), ("a::b", "use super::{c::C, A};"), ("a::c", "use super::b;")]),
        ["a::b", "a::c"]
    );
    assert_eq!(cycles(&[("a", "use crate::Hidden;")]), ["a imports Hidden through the root"]);
}

fn read_modules(folder: &Path, module: Module, sources: &mut BTreeMap<Module, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [module.clone(), vec![name.to_owned()]].concat();

        if path.is_dir() {
            read_modules(&path, inner, sources);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let is_folder_itself = matches!(name, "mod" | "lib" | "main");
            let text = std::fs::read_to_string(&path).unwrap();
            sources.insert(if is_folder_itself { module.clone() } else { inner }, text);
        }
    }
}

/// The modules that are in a cycle with their siblings, or that import one. A folder counts as
/// importing all that its files do.
fn in_cycles(sources: &BTreeMap<Module, String>) -> Vec<String> {
    let mut found = Vec::new();
    let mut imports = BTreeMap::<Module, BTreeSet<Module>>::new();

    // The kit for third parties uses the crate from outside, and nothing imports it.
    for (module, text) in
        sources.iter().filter(|(module, _)| !module.starts_with(&["testing".into()]))
    {
        for target in paths_in(text, module) {
            let shared = module.iter().zip(&target).take_while(|(one, other)| one == other).count();
            let (Some(from), Some(to)) = (module.get(..=shared), target.get(..=shared)) else {
                continue;
            };

            if sources.contains_key(to) {
                imports.entry(from.to_vec()).or_default().insert(to.to_vec());
            } else if shared == 0 {
                // A name that the root re-exports would hide where it comes from.
                found.push(format!("{} imports {} through the root", module.join("::"), to[0]));
            }
        }
    }

    // Take away, again and again, the modules that import none of those that are left.
    loop {
        let left: BTreeSet<_> = imports.keys().cloned().collect();
        imports.retain(|_, imported| !imported.is_disjoint(&left));
        if imports.len() == left.len() {
            found.extend(left.iter().map(|module| module.join("::")));
            return found;
        }
    }
}

/// The paths that begin with `crate` or `super` in the source of `module`, from the crate's root.
fn paths_in(source: &str, module: &Module) -> Vec<Module> {
    let product = source.split("#[cfg(test)]").next().unwrap();
    let code: Vec<_> = product.lines().map(|line| line.split("//").next().unwrap()).collect();
    let code = code.join(" ");

    let mut paths = Vec::new();
    for start in ["crate::", "super::"] {
        for (at, _) in code.match_indices(start) {
            // `$crate` in a macro names the place of use, and `::super` was read with its start.
            if !code[..at].ends_with(['$', ':']) {
                read_tree(&code[at..], module.clone(), &mut paths);
            }
        }
    }
    paths
}

/// Reads a path, or a tree of them in braces, that goes on from `path`. Returns the text after it.
fn read_tree<'a>(text: &'a str, mut path: Module, paths: &mut Vec<Module>) -> &'a str {
    let text = text.trim_start();
    if let Some(mut rest) = text.strip_prefix('{') {
        loop {
            rest = read_tree(rest, path.clone(), paths);
            let end = rest.find([',', '}']).unwrap();
            if rest[end..].starts_with('}') {
                return &rest[end + 1..];
            }
            rest = &rest[end + 1..];
        }
    }

    let end = text.find(|character: char| !character.is_alphanumeric() && character != '_');
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    match name {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" | "" => {}
        _ => path.push(name.to_owned()),
    }

    match rest.strip_prefix("::") {
        Some(rest) => read_tree(rest, path, paths),
        None => {
            paths.push(path);
            rest
        }
    }
}
