//! A paragraph as plain text, with the formatting that changes what it says.

/// How a piece of text is set.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Look {
    pub(super) position: Position,
    pub(super) is_struck: bool,
    pub(super) link: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Position {
    #[default]
    OnLine,
    Raised,
    Lowered,
    /// It is an equation, which must not run into a number beside it.
    Apart,
}

#[derive(Default)]
pub(super) struct Paragraph {
    pieces: Vec<(Look, String)>,
}

impl Paragraph {
    /// Editors split text where nothing changes, so pieces that look the same are joined.
    pub(super) fn push(&mut self, text: &str, look: &Look) {
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            Some((last, joined)) if last == look && look.position != Position::Apart => {
                joined.push_str(text);
            }
            _ => self.pieces.push((look.clone(), text.into())),
        }
    }

    pub(super) fn push_plain(&mut self, text: &str) {
        self.push(text, &Look::default());
    }

    /// Adds an equation, or anything else that is no part of the words around it.
    pub(super) fn push_apart(&mut self, text: &str) {
        self.push(text, &Look { position: Position::Apart, ..Look::default() });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Its text, which leaves it empty.
    pub(super) fn take(&mut self) -> String {
        let pieces = std::mem::take(&mut self.pieces);
        let mut text = String::new();
        let mut must_end_here = false;

        for linked in pieces.chunk_by(|(first, _), (second, _)| first.link == second.link) {
            let start = text.len();
            for (look, piece) in linked {
                let touches = text.ends_with(char::is_alphanumeric) || text.ends_with(']');
                let is_word = piece.starts_with(char::is_alphanumeric);
                if (must_end_here && is_word) || (look.position == Position::Apart && touches) {
                    text.push(' ');
                }

                let written = marked(piece, look, &text);
                let is_script =
                    written.starts_with(['^', '_']) && look.position != Position::OnLine;
                must_end_here = look.position == Position::Apart || is_script;
                text += &written;
            }

            if let Some((Look { link: Some(address), .. }, _)) = linked.first() {
                let label = text.split_off(start);
                text += &link(&label, address);
            }
        }
        text
    }
}

pub(super) fn link(label: &str, address: &str) -> String {
    let shows_address = [address, address.trim_start_matches("mailto:")]
        .iter()
        .any(|address| address.trim_end_matches('/') == label.trim().trim_end_matches('/'));
    if shows_address { label.into() } else { format!("[{label}]({address})") }
}

/// 10³ must not read as 103, but "1st" and "H2O" are to be found as people type them.
fn marked(piece: &str, look: &Look, before: &str) -> String {
    let follows_digit = before.ends_with(|last: char| last.is_ascii_digit());
    let is_number =
        piece.starts_with(|first: char| first.is_ascii_digit() || "+-−–(".contains(first));
    let is_variable = follows_digit && matches!(piece.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z']);

    let text = match look.position {
        Position::Raised if is_number || is_variable => format!("^{piece}"),
        Position::Lowered if is_number && follows_digit => format!("_{piece}"),
        _ => piece.into(),
    };
    if look.is_struck && !text.trim().is_empty() { format!("~~{text}~~") } else { text }
}
