//! One note: its front matter, title, tags and links.

use std::collections::BTreeSet;

use gcs_intermediary::Limits;
use pulldown_cmark::{
    Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeWithOffset,
};
use serde_json::{Map, Value};

use super::tags;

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
                    let target = link.split(['|', '#']).next().map(str::trim);
                    note.links.extend(target.filter(|name| !name.is_empty()).map(Into::into));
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
        let options = Options::ENABLE_WIKILINKS
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_MATH
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS;
        let events =
            TextMergeWithOffset::new(Parser::new_ext(self.body, options).into_offset_iter());
        let mut in_title = false;
        // How many links and blocks of code are open. Nothing in them is a tag.
        let mut literal = 0_usize;

        for (event, range) in events {
            match event {
                Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => {
                    in_title = self.title.is_empty();
                }
                Event::End(TagEnd::Heading(_)) => in_title = false,
                Event::Start(Tag::CodeBlock(_)) => literal += 1,
                Event::Start(
                    Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
                ) => {
                    literal += 1;
                    self.links.extend(target_of(link_type, &dest_url));
                }
                Event::End(TagEnd::CodeBlock | TagEnd::Link | TagEnd::Image) => {
                    literal = literal.saturating_sub(1);
                }
                Event::Text(text) => {
                    self.title += if in_title { &text } else { "" };
                    if literal == 0 {
                        self.tags.extend(tags::within(self.body, range));
                    }
                }
                Event::Code(text) | Event::InlineMath(text) if in_title => self.title += &text,
                _ => {}
            }
        }
    }
}

/// What a link leads to in the vault, without its heading or block.
fn target_of(link_type: LinkType, destination: &str) -> Option<String> {
    // In a table, the bar before an alias is escaped.
    let target = destination.split('#').next()?.trim_end_matches('\\').trim();
    let target = match link_type {
        LinkType::WikiLink { .. } => target.into(),
        LinkType::Email => return None,
        _ if url::Url::parse(target).is_ok() => return None,
        _ => percent_encoding::percent_decode_str(target).decode_utf8_lossy(),
    };
    (!target.is_empty()).then(|| target.into())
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
