//! Fields: an instruction, which is not shown, and then the result that was last saved. They nest,
//! and may go on from one paragraph into the next.

use super::super::xml::{Element, Node};

#[derive(Default)]
pub(super) struct Fields {
    open: Vec<Field>,
}

#[derive(Default)]
struct Field {
    instruction: String,
    has_result_begun: bool,
    link: Option<String>,
}

impl Fields {
    /// Takes in the start, middle or end of a field. Gives the state of a form's box or list,
    /// which has no result.
    pub(super) fn mark<'a>(&mut self, mark: Node<'a, 'a>) -> Option<String> {
        match mark.attribute_named("fldCharType")? {
            "begin" => self.open.push(Field::default()),
            "separate" => {
                let field = self.open.last_mut()?;
                field.has_result_begun = true;
                field.link = link_in(&field.instruction);
            }
            _ => drop(self.open.pop()),
        }
        form_value(mark.child("ffData")?)
    }

    pub(super) fn extend_instruction(&mut self, text: &str) {
        if let Some(field) = self.open.last_mut() {
            field.instruction += text;
        }
    }

    /// Whether text here is only an operand of some field's instruction.
    pub(super) fn is_in_instruction(&self) -> bool {
        self.innermost().any(|field| !field.has_result_begun)
    }

    pub(super) fn link(&self) -> Option<String> {
        self.innermost().find_map(|field| field.link.clone())
    }

    /// Forgets a field that a damaged file never ends, and that would hide all the text after it.
    pub(super) fn end_paragraph(&mut self) {
        while self.open.pop_if(|field| !field.has_result_begun).is_some() {}
    }

    /// Word nests no deeper than this.
    fn innermost(&self) -> impl Iterator<Item = &Field> {
        self.open.iter().rev().take(20)
    }
}

/// The address in an instruction such as `HYPERLINK "https://example.com" \l "part"`.
pub(super) fn link_in(instruction: &str) -> Option<String> {
    let operands = instruction.trim().strip_prefix("HYPERLINK")?.trim();
    let (address, switches) = match operands.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => operands.split_once(' ').unwrap_or((operands, "")),
    };
    // With only a switch, it leads to a place in the same document.
    if address.is_empty() || operands.starts_with('\\') {
        return None;
    }

    let place = switches.split_once("\\l").and_then(|(_, rest)| rest.split('"').nth(1));
    Some(place.map_or_else(|| address.into(), |place| format!("{address}#{place}")))
}

fn form_value<'a>(data: Node<'a, 'a>) -> Option<String> {
    if let Some(tick) = data.child("checkBox") {
        let is_ticked = tick.switch("checked").or_else(|| tick.switch("default"));
        return Some(if is_ticked == Some(true) { "☒" } else { "☐" }.into());
    }

    let list = data.child("ddList")?;
    let chosen = list.property("result").or_else(|| list.property("default")).unwrap_or("0");
    let entry = list.children_named("listEntry").nth(chosen.parse().ok()?)?;
    entry.attribute_named("val").map(Into::into)
}
