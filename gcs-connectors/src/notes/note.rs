//! One note: its front matter, title, tags and links.

use std::collections::BTreeSet;

use gcs_intermediary::Limits;
use pulldown_cmark::{
    Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
};
use serde_json::{Map, Value};

pub(super) struct Note<'a> {
    pub(super) title: String,
    pub(super) front_matter: Map<String, Value>,
    /// Front matter that cannot be read stays in here.
    pub(super) body: &'a str,
    pub(super) tags: BTreeSet<String>,
    /// What it links to in the vault, without headings.
    pub(super) links: BTreeSet<String>,
}

impl<'a> Note<'a> {
    pub(super) fn parse(path: &str, source: &'a str, limits: &Limits) -> Self {
        let (front_matter, body) = split(source, limits).unwrap_or((Map::new(), source));
        let mut note = Self {
            title: String::new(),
            front_matter,
            body,
            tags: BTreeSet::new(),
            links: BTreeSet::new(),
        };
        note.read_body();
        for (name, value) in &note.front_matter {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for text in values.iter().filter_map(|it| {
                it.as_str().map(String::from).or(it.as_u64().map(|it| it.to_string()))
            }) {
                if matches!(&*name.to_lowercase(), "tag" | "tags") {
                    let tags = text.split([',', ' ']).map(|it| it.trim_start_matches('#'));
                    note.tags.extend(tags.filter(|it| !it.is_empty()).map(Into::into));
                } else if let Some(link) =
                    text.strip_prefix("[[").and_then(|it| it.strip_suffix("]]"))
                {
                    note.links.extend(link.split(['|', '#']).next().map(Into::into));
                }
            }
        }
        let file = path.rsplit('/').next().unwrap_or(path);
        let heading = Some(note.title.trim()).filter(|it| !it.is_empty());
        let title = note.front_matter.get("title").and_then(Value::as_str).or(heading);
        note.title = title.unwrap_or(file.rsplit_once('.').map_or(file, |it| it.0)).into();
        note
    }

    fn read_body(&mut self) {
        let (mut in_title, mut in_code) = (false, false);
        for event in TextMergeStream::new(Parser::new_ext(self.body, Options::ENABLE_WIKILINKS)) {
            match event {
                Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => {
                    in_title = self.title.is_empty()
                }
                Event::End(TagEnd::Heading(_)) => in_title = false,
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                Event::Start(
                    Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
                ) => {
                    let target = dest_url
                        .split('#')
                        .next()
                        .unwrap_or_default()
                        .trim_end_matches('\\')
                        .trim();
                    let target = match link_type {
                        LinkType::WikiLink { .. } => target.into(),
                        LinkType::Email => continue,
                        _ if url::Url::parse(target).is_ok() => continue,
                        _ => percent_encoding::percent_decode_str(target).decode_utf8_lossy(),
                    };
                    self.links.extend((!target.is_empty()).then(|| target.into()));
                }
                Event::Text(text) | Event::Code(text) if in_title => {
                    self.title += &text;
                    self.tags.extend(text.split_whitespace().filter_map(tag));
                }
                Event::Text(text) if !in_code => {
                    self.tags.extend(text.split_whitespace().filter_map(tag))
                }
                _ => {}
            }
        }
    }
}

fn tag(word: &str) -> Option<String> {
    let is_inside = |it: char| {
        it.is_alphanumeric()
            || "_-/".contains(it)
            || !(it.is_ascii() || "…—–‘’“”«»，。！？、".contains(it))
    };
    let name = word.strip_prefix('#')?.split(|it| !is_inside(it)).next()?;
    name.contains(|it: char| !it.is_numeric()).then(|| name.into())
}

fn split<'a>(source: &'a str, limits: &Limits) -> Option<(Map<String, Value>, &'a str)> {
    let mut lines = source.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut end = start;
    let fence = lines.find(|line| {
        end += line.len();
        matches!(line.trim_end(), "---" | "...")
    })?;
    match crate::shared::yaml::parse(&source[start..end - fence.len()], limits).ok()? {
        Value::Object(members) => Some((members, &source[end..])),
        Value::Null => Some((Map::new(), &source[end..])),
        _ => None,
    }
}
