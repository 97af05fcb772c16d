//! Reading `.proto` files with their imports, or a descriptor set.

use std::collections::{BTreeMap, BTreeSet};

use gcs_contract::{Error, ErrorKind, Result};
use gcs_intermediary::files::{NOT_UTF_8, decode_text};
use gcs_intermediary::{Grant, Skipped, blocking};
use prost::Message;
use prost_reflect::prost_types::{FileDescriptorProto, FileDescriptorSet};

use super::descriptors::Files;
use super::settings::{GrpcSettings, MAX_IMPORT_LEVELS};
use crate::shared::api::{FOLDER, Location, Reader};

/// The parser recurses on brackets in options, so their depth is checked before it runs.
const MAX_DEPTH: usize = 64;

pub(super) async fn load(grant: &Grant, settings: &GrpcSettings) -> Result<Files> {
    let (mut reader, home) = (Reader::new(grant), Location::of(&settings.source)?);
    let (given, is_folder) = match reader.main().await? {
        Some(bytes) => match FileDescriptorSet::decode(&*bytes) {
            Ok(set) if set.file.iter().any(|it| it.name().ends_with(".proto")) => {
                return Ok(Files::all_of(set.file));
            }
            _ => (vec![(home.clone(), bytes)], false),
        },
        None => (
            reader
                .all(FOLDER)
                .await?
                .into_iter()
                .map(|(path, bytes)| (Location::File(path), bytes))
                .collect(),
            true,
        ),
    };
    let further = settings
        .allow_references
        .iter()
        .map(|it| Location::of(&format!("{it}/-")))
        .collect::<Result<Vec<_>>>()?;
    let (mut files, mut parsed) = (Files::default(), BTreeMap::new());
    let mut seen: BTreeSet<_> = given.iter().map(|(location, _)| location.clone()).collect();
    let mut pending: Vec<_> =
        given.into_iter().map(|(location, bytes)| (location, bytes, true)).collect();
    // An import is known by where it was found, since one file may be imported under several names.
    while let Some((location, bytes, is_offered)) = pending.pop() {
        let name = format!("./{}", location.relative_to(&home));
        let mut file = match blocking(move || parse(&bytes)).await {
            Ok(file) => file,
            Err(error) if is_offered && !is_folder => {
                return Err(error.context("the description is not a usable .proto file"));
            }
            Err(error) => {
                files.skipped.push(Skipped::new(&name, error));
                continue;
            }
        };
        for import in file.dependency.iter_mut().filter(|it| !it.starts_with("google/protobuf/")) {
            let above = (0..MAX_IMPORT_LEVELS)
                .filter_map(|levels| location.join(&format!("{}{import}", "../".repeat(levels))));
            let places: Vec<_> =
                further.iter().filter_map(|it| it.join(import)).chain(above).collect();
            for place in places {
                if !seen.contains(&place) {
                    match reader.read(&place).await {
                        Ok(bytes) => pending.push((place.clone(), bytes, false)),
                        Err(error) if error.kind() == ErrorKind::LimitExceeded => {
                            return Err(error);
                        }
                        Err(_) => continue,
                    }
                }
                *import = format!("./{}", place.relative_to(&home));
                seen.insert(place);
                break;
            }
        }
        files.offered.extend(is_offered.then(|| name.clone()));
        file.name = Some(name.clone());
        parsed.insert(name, file);
    }
    files.by_name = parsed;
    Ok(files)
}

fn parse(bytes: &[u8]) -> Result<FileDescriptorProto> {
    let text = decode_text(bytes)
        .ok_or_else(|| Error::invalid(format!("it is no descriptor set, and {NOT_UTF_8}")))?;
    if text.trim_start().starts_with('<') {
        return Err(Error::invalid("it is an HTML page, perhaps a sign-in page"));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let code = || text.lines().filter_map(|line| line.split("//").next());
    let depths = code().flat_map(str::bytes).scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'{' | b'[' | b'<' => *depth + 1,
            b'}' | b']' | b'>' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    if depths.max() > Some(MAX_DEPTH) {
        return Err(Error::invalid(format!("it is nested more than {MAX_DEPTH} deep")));
    }
    let is_edition = code().any(is_edition_line);
    let source = if is_edition { as_proto3(&text)? } else { text.clone() };
    let mut file = protox_parse::parse("", &source).map_err(|error| {
        let line = error
            .span()
            .and_then(|span| source.get(..span.start))
            .map(|before| format!("line {}: ", before.matches('\n').count() + 1));
        Error::invalid(format!("{}{error}", line.unwrap_or_default()))
    })?;
    // An edition's fields have presence, as in proto2, unless the whole file says otherwise.
    if is_edition
        && (text.contains("EXPLICIT")
            || !code().any(|line| line.starts_with("option") && line.contains("IMPLICIT")))
    {
        file.syntax = None;
    }
    Ok(file)
}

fn is_edition_line(line: &str) -> bool {
    line.trim_start()
        .strip_prefix("edition")
        .is_some_and(|rest| rest.trim_start().starts_with('=') && rest.contains(['"', '\'']))
}

/// The parser knows no editions. Their syntax is proto3's, apart from what changes nothing on the wire.
fn as_proto3(text: &str) -> Result<String> {
    if text.contains("= DELIMITED") {
        return Err(Error::invalid("it uses delimited message encoding, which is not supported"));
    }
    let lines = text.lines().map(|line| match line.trim_start() {
        rest if is_edition_line(rest) => {
            format!("syntax = \"proto3\";{}", rest.split_once(';').map_or("", |(_, more)| more))
        }
        rest if rest.starts_with("reserved ") && rest.contains(';') => String::new(),
        rest if rest.starts_with("import option ") => String::new(),
        rest => {
            let plain =
                rest.strip_prefix("export ").or(rest.strip_prefix("local ")).unwrap_or(line);
            plain.replace("[default", "[(default)").replace(", default =", ", (default) =")
        }
    });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}
