//! A document that is a ZIP archive of parts, and how Office's parts refer to one another
//! (ECMA-376, part 2).

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use gcs_contract::Result;
use gcs_intermediary::files::decode_text;
use percent_encoding::percent_decode_str;

use super::limits::{Budget, unpacks_too_far, unreadable};
use super::xml::{self, Document, Element};

pub(super) struct Package<'a> {
    archive: zip::ZipArchive<Cursor<&'a [u8]>>,
    /// Where each part is in the archive, by its [normal name](normal_name).
    entries: BTreeMap<String, usize>,
    pub(super) budget: Budget<'a>,
}

impl<'a> Package<'a> {
    pub(super) fn open(bytes: &'a [u8], budget: Budget<'a>) -> Result<Self> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;

        let mut entries = BTreeMap::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(unreadable)?;
            entries.insert(normal_name(&String::from_utf8_lossy(entry.name_raw())), index);
        }
        Ok(Self { archive, entries, budget })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&normal_name(name))
    }

    pub(super) fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.unpack(name, &mut bytes)?;
        Ok(bytes)
    }

    /// Pays for all but the pictures, before a library that has no limit of its own unpacks them.
    pub(super) fn measure(&self) -> Result<()> {
        let is_picture = |name: &str| name.contains("media/") || name.starts_with("pictures/");
        let mut names = self.entries.keys().filter(|name| !is_picture(name));
        names.try_for_each(|name| self.unpack(name, &mut std::io::sink()))
    }

    /// A part that is XML.
    pub(super) fn part(&self, name: &str) -> Result<Part<'_>> {
        Ok(Part { xml: self.text(name)?, ..self.relations_only(name)? })
    }

    /// A part without its content, which may be too large for a tree.
    pub(super) fn relations_only(&self, name: &str) -> Result<Part<'_>> {
        let relationships = self.relationships_of(name)?;
        Ok(Part { package: self, name: normal_name(name), xml: String::new(), relationships })
    }

    /// The part with which an Office document begins.
    pub(super) fn main_part_name(&self) -> Option<String> {
        let relationships = self.relationships_of("").unwrap_or_default();
        let named = relationships.into_values().find(|related| related.kind == "officeDocument");

        let names = named.map(|main| main.target).into_iter().chain(["word/document.xml".into()]);
        names.into_iter().find(|name| self.has(name))
    }

    fn text(&self, name: &str) -> Result<String> {
        let bytes = self.bytes(name)?;
        let text = decode_text(&bytes).ok_or_else(|| unreadable(format!("{name} is not text")))?;
        Ok(text.trim_start().into())
    }

    fn unpack(&self, name: &str, into: &mut impl std::io::Write) -> Result<()> {
        let index = self.entries.get(&normal_name(name));
        let index = index.ok_or_else(|| unreadable(format!("its part {name} is missing")))?;
        // A copy shares the table of contents, and has its own position.
        let mut archive = self.archive.clone();
        let entry = archive.by_index(*index).map_err(unreadable)?;

        let allowance = self.budget.bytes_left.get();
        if entry.size() > allowance {
            return Err(unpacks_too_far());
        }
        // The size that the archive states may be false.
        let length = std::io::copy(&mut entry.take(allowance + 1), into).map_err(unreadable)?;
        self.budget.spend(length)
    }

    fn relationships_of(&self, name: &str) -> Result<BTreeMap<String, Relationship>> {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let listing = format!("{folder}/_rels/{file}.rels");
        if !self.has(&listing) {
            return Ok(BTreeMap::new());
        }

        let listing = self.text(&listing)?;
        let tree = xml::parse(&listing)?;
        let relationships = tree.root().descendants_named("Relationship").filter_map(|element| {
            let target = element.attribute("Target")?;
            let is_external = element.attribute("TargetMode") == Some("External");
            let target = match target {
                _ if is_external => target.into(),
                _ if target.starts_with('/') => normal_name(target),
                _ => normal_name(&format!("{folder}/{target}")),
            };
            let kind = element.attribute("Type")?.rsplit('/').next()?.into();
            Some((element.attribute("Id")?.into(), Relationship { kind, target, is_external }))
        });
        Ok(relationships.collect())
    }
}

pub(super) struct Part<'a> {
    pub(super) package: &'a Package<'a>,
    name: String,
    xml: String,
    relationships: BTreeMap<String, Relationship>,
}

struct Relationship {
    /// The last word of its type, such as `footnotes`.
    kind: String,
    /// A part's name, or an address.
    target: String,
    is_external: bool,
}

impl<'a> Part<'a> {
    pub(super) fn parse(&self) -> Result<Document<'_>> {
        xml::parse(&self.xml)
    }

    /// Whether these characters are anywhere in it, which is much quicker to find than an element.
    pub(super) fn mentions(&self, characters: &str) -> bool {
        self.xml.contains(characters)
    }

    /// The address outside the document that `id` stands for.
    pub(super) fn address(&self, id: Option<&str>) -> Option<&str> {
        let related = self.relationships.get(id?)?;
        related.is_external.then_some(&related.target)
    }

    /// The name of the part that `id` stands for.
    pub(super) fn target(&self, id: Option<&str>) -> Result<&str> {
        match id.and_then(|id| self.relationships.get(id)) {
            Some(related) if related.is_external => Err(unreadable("it is in another file")),
            Some(related) => Ok(&related.target),
            None => Err(unreadable("a part is missing")),
        }
    }

    pub(super) fn follow(&self, id: Option<&str>) -> Result<Part<'a>> {
        self.package.part(self.target(id)?)
    }

    /// How many parts of one kind belong to this one.
    pub(super) fn count_related(&self, kind: &str) -> usize {
        self.relationships.values().filter(|related| related.kind == kind).count()
    }

    /// The parts of one kind that belong to this one.
    pub(super) fn related(&self, kind: &str) -> impl Iterator<Item = Result<Part<'a>>> + use<'a> {
        let listed = self.relationships.values().filter(|related| related.kind == kind);
        let mut names: Vec<_> = listed.map(|related| related.target.clone()).collect();
        names.retain(|name| self.package.has(name));

        // Programs that write Word files by hand tend to leave such relationships out.
        if names.is_empty() && self.name.starts_with("word/") {
            let start = format!("word/{kind}");
            let is_usual = |name: &&String| {
                let rest = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(".xml"));
                rest.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
            };
            names.extend(self.package.entries.keys().filter(is_usual).cloned());
        }

        names.sort();
        names.dedup();
        let package = self.package;
        names.into_iter().map(move |name| package.part(&name))
    }
}

/// Names of parts have no case, may be escaped as in a URL, and from Windows may have backslashes.
fn normal_name(name: &str) -> String {
    let name = percent_decode_str(name).decode_utf8_lossy().to_lowercase();

    let mut steps = Vec::new();
    for step in name.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}
