//! Gathering a description and the files that it refers to into one document.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gcs_contract::json::pointer_step;
use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::{Grant, Limits, blocking};
use serde_json::{Map, Value};

use super::document::{check_format, parse};
use crate::shared::api::{FOLDER, Location, Reader};
use crate::shared::schema::{Document, FILES, UNREAD};

/// A file that cannot be read fails only the operations that need it.
pub(super) async fn load(grant: &Grant, source: &str) -> Result<Document> {
    let (mut reader, limits) = (Reader::new(grant), grant.limits());
    let (home, bytes) = match reader.main().await? {
        Some(bytes) => (Location::of(source)?, bytes),
        None => {
            let (files, limits) = (Reader::new(grant).all(FOLDER).await?, limits.clone());
            blocking(move || find_main(files, &limits)).await?
        }
    };
    let (mut root, mut pending) = parse_part(bytes, &home, &home, limits).await?;
    check_format(&root)?;
    let (mut files, mut unread) = (Map::new(), Map::new());
    while let Some(location) = pending.pop_first() {
        let name = location.relative_to(&home);
        if files.contains_key(&name) || unread.contains_key(&name) {
            continue;
        }
        match async { parse_part(reader.read(&location).await?, &location, &home, limits).await }
            .await
        {
            Ok((part, further)) => {
                files.insert(name, part);
                pending.extend(further);
            }
            // What cannot be fetched just now must not look like operations that vanished.
            Err(error)
                if matches!(error.kind(), ErrorKind::LimitExceeded | ErrorKind::Unavailable) =>
            {
                return Err(error.context(name));
            }
            Err(error) => drop(unread.insert(name, error.to_string().into())),
        }
    }
    (root[FILES], root[UNREAD]) = (files.into(), unread.into());
    super::swagger::add_servers(&mut root);
    Ok(Document(root))
}

/// The one description that lies nearest to the top of a folder.
fn find_main(files: Vec<(PathBuf, Vec<u8>)>, limits: &Limits) -> Result<(Location, Vec<u8>)> {
    let (mut found, mut broken) = (Vec::<(PathBuf, Vec<u8>)>::new(), None);
    for (path, bytes) in files {
        if found.first().is_some_and(|(first, _)| first.iter().count() < path.iter().count()) {
            break;
        }
        match parse(&bytes, limits) {
            Ok(root) if check_format(&root).is_ok() => found.push((path, bytes)),
            Ok(_) => {}
            Err(error) => broken = broken.or(Some(error.context(path.display()))),
        }
    }
    if found.len() > 1 {
        let names: Vec<_> =
            found.iter().take(10).map(|(path, _)| path.display().to_string()).collect();
        return Err(Error::invalid(format!(
            "the folder holds several descriptions; name one: {}",
            names.join(", ")
        )));
    }
    let none = || broken.unwrap_or_else(|| Error::invalid("the folder holds no OpenAPI document"));
    found.pop().map(|(path, bytes)| (Location::File(path), bytes)).ok_or_else(none)
}

/// The file at `own`, with its references pointing into the bundle, and the files that they name.
async fn parse_part(
    bytes: Vec<u8>,
    own: &Location,
    home: &Location,
    limits: &Limits,
) -> Result<(Value, BTreeSet<Location>)> {
    let (own, home, limits) = (own.clone(), home.clone(), limits.clone());
    blocking(move || {
        let (mut part, mut named) = (parse(&bytes, &limits)?, BTreeSet::new());
        let mut anchors = BTreeMap::new();
        if bytes.windows(7).any(|it| it == b"$anchor") {
            find_anchors(&part, &mut String::new(), &mut anchors);
        }
        for_each_reference(&mut part, &mut |reference| {
            let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let pointer =
                anchors.get(pointer).filter(|_| file.is_empty()).map_or(pointer, String::as_str);
            let slash = if pointer.is_empty() || pointer.starts_with('/') { "" } else { "/" };
            match if file.is_empty() { Some(own.clone()) } else { own.join(file) } {
                Some(target) if target == home => *reference = format!("#{slash}{pointer}"),
                Some(target) => {
                    let name = pointer_step(&target.relative_to(&home)).replace('%', "%25");
                    *reference = format!("#/{FILES}/{name}{slash}{pointer}");
                    named.insert(target);
                }
                None => {}
            }
        });
        Ok((part, named))
    })
    .await
}

fn for_each_reference(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_reference(item, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::String(reference) if key == "$ref" => visit(reference),
                    _ => for_each_reference(member, visit),
                }
            }
        }
        _ => {}
    }
}

fn find_anchors(value: &Value, pointer: &mut String, found: &mut BTreeMap<String, String>) {
    found.extend(value["$anchor"].as_str().map(|name| (name.to_owned(), pointer.clone())));
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    for (step, inner) in items
        .chain(value.as_object().into_iter().flatten().map(|(key, it)| (pointer_step(key), it)))
    {
        let length = pointer.len();
        pointer.extend(["/", &step]);
        find_anchors(inner, pointer, found);
        pointer.truncate(length);
    }
}
