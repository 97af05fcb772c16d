//! A file, an attachment or a download, as a model can best take it.

use gcs_contract::{Media, Result};
use gcs_intermediary::{Output, Permit};
use url::Url;

use crate::{html, text};

/// Bytes, and what their source says of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Content<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) name: &'a str,
    pub(crate) media_type: &'a str,
    pub(crate) url: Option<&'a Url>,
}

impl Content<'_> {
    /// Its text, or else media. It blocks.
    pub(crate) fn read(&self, permit: &Permit) -> Result<Output> {
        Ok(self.text(permit)?.unwrap_or_else(|| self.media()))
    }

    /// As it is, with nothing extracted.
    pub(crate) fn raw(&self) -> Output {
        self.plain().unwrap_or_else(|| self.media())
    }

    /// The text that it is or holds.
    pub(crate) fn text(&self, permit: &Permit) -> Result<Option<Output>> {
        #[cfg(feature = "documents")]
        if let Some(text) = crate::documents::text_of(self.bytes, permit)? {
            let note = "this is only the document's text, without its layout and pictures";
            return Ok(Some(Output::text(text).leaving_out(note)));
        }
        permit.check_active()?;
        if self.is_html() {
            let Some(source) = html::decode(self.bytes, text::charset_of(self.media_type)) else {
                return Ok(None);
            };
            let mut output = Output::text(html::to_markdown(&source, self.url)?)
                .with_content_type("text/markdown")
                .leaving_out("this is the page as Markdown, not its HTML source");
            output.source_html = Some(source.into());
            return Ok(Some(output));
        }
        let is_transcript =
            matches!(&*extension(self.name), "srt" | "vtt") || self.essence() == "text/vtt";
        Ok(self.plain().map(|output| {
            match output.text.as_deref().filter(|_| is_transcript).and_then(transcript) {
                Some(spoken) => Output::text(spoken)
                    .leaving_out("this is only what the transcript says, not its source"),
                None => output,
            }
        }))
    }

    /// Whether its text, if it has any, is simply its bytes. The first of them are enough to tell.
    pub(crate) fn is_plain(&self) -> bool {
        !self.is_html()
            && !matches!(&*extension(self.name), "srt" | "vtt")
            && binary_type(self.bytes).is_none()
    }

    fn is_html(&self) -> bool {
        match &*self.essence() {
            "" | "application/octet-stream" => {
                matches!(&*extension(self.name), "htm" | "html" | "xhtml")
            }
            stated => stated.contains("html"),
        }
    }

    fn essence(&self) -> String {
        crate::text::essence(self.media_type)
    }

    fn plain(&self) -> Option<Output> {
        let text = binary_type(self.bytes)
            .is_none()
            .then(|| text::decode(self.bytes, text::charset_of(self.media_type)))??;
        let stated = self.essence();
        let media_type = match &*extension(self.name) {
            _ if stated.starts_with("text/") || stated.ends_with("json") => &stated,
            "md" | "markdown" => "text/markdown",
            "html" | "htm" => "text/html",
            "csv" => "text/csv",
            "json" => "application/json",
            "xml" => "application/xml",
            "js" | "jsx" | "ts" | "tsx" => "text/javascript",
            _ => "text/plain",
        };
        Some(Output::text(text).with_content_type(media_type))
    }

    fn media(&self) -> Output {
        let stated = Some(self.essence()).filter(|it| !it.is_empty());
        let media_type =
            binary_type(self.bytes).or(stated.as_deref()).unwrap_or("application/octet-stream");
        Output::media(Media::new(media_type, self.bytes.to_vec()))
    }
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map_or("", |(_, it)| it).to_ascii_lowercase()
}

/// The formats that are told by their first bytes.
fn binary_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        [b'P', b'K', 3, 4, ..] => Some("application/zip"),
        _ => None,
    }
}

/// A line for each cue of a VTT or SRT file, with its time and speaker; or `None` if it has no cue.
fn transcript(source: &str) -> Option<String> {
    let source = text::with_line_feeds(source.into());
    let (mut lines, mut spoken) = (source.lines().peekable(), String::new());
    while let Some((start, _)) = lines.find_map(|line| line.split_once("-->")) {
        // A line of spaces is part of its cue, unless the next cue follows it.
        let mut cue: Vec<_> =
            std::iter::from_fn(|| lines.next_if(|it| !it.is_empty() && !it.contains("-->")))
                .map(str::trim)
                .collect();
        if lines.peek().is_some_and(|it| !it.is_empty()) {
            cue.pop_if(|it| it.bytes().all(|byte| byte.is_ascii_digit()));
        }
        let words: Vec<_> = cue.into_iter().filter(|it| !it.is_empty()).map(without_tags).collect();
        spoken += &format!(
            "[{}] {}\n",
            start.trim().split(['.', ',']).next().unwrap_or_default(),
            words.join(" ")
        );
    }
    Some(spoken).filter(|it| !it.is_empty())
}

fn without_tags(line: &str) -> String {
    let is_tag = |tag: &str| {
        let name = tag
            .trim_start_matches('/')
            .split([' ', '.'])
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        ["b", "c", "font", "i", "lang", "rt", "ruby", "u", "v"].contains(&&*name)
            || (name.contains(':') && !tag.contains(' '))
    };
    let mut pieces = line.split('<');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += &match piece.split_once('>').filter(|(tag, _)| is_tag(tag)) {
            Some((tag, rest)) => match tag.split_once(' ').filter(|_| tag.starts_with('v')) {
                Some((_, speaker)) => format!("{speaker}: {rest}"),
                None => rest.into(),
            },
            None => format!("<{piece}"),
        };
    }
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&nbsp;", " "),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    entities.iter().fold(kept, |text, (entity, plain)| text.replace(entity, plain))
}
