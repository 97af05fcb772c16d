//! What a PDF holds beside its pages' own text: comments, links, a form's values and attached files.

use hayro_syntax::Pdf;
use hayro_syntax::object::dict::keys;
use hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro_syntax::page::Page;

use super::super::limits::MAX_TEXT_BYTES;
use super::strings::{decoded, text_entry};

/// A line for each comment and each address that is linked to, each after a line end.
pub(super) fn of_page(page: &Page<'_>) -> String {
    let listed = page.raw().get::<Array<'_>>(keys::ANNOTS);
    let annotations = listed.iter().flat_map(|listed| listed.iter::<Dict<'_>>());

    // A link that goes on over two lines is stored twice.
    let mut lines: Vec<_> = annotations.filter_map(|annotation| described(&annotation)).collect();
    lines.dedup();
    lines.iter().map(|line| format!("\n{line}")).collect()
}

fn described(annotation: &Dict<'_>) -> Option<String> {
    const HIDDEN: u32 = 2;
    if annotation.get::<u32>(keys::F).is_some_and(|flags| flags & HIDDEN != 0) {
        return None;
    }

    let contents = text_entry(annotation, keys::CONTENTS);
    match &*annotation.get::<Name<'_>>(keys::SUBTYPE)? {
        b"Link" => {
            let address = text_entry(&annotation.get::<Dict<'_>>(keys::A)?, keys::URI)?;
            Some(format!("[link] {address}"))
        }
        // The first repeats its parent, and the second is a field of the form.
        b"Popup" | b"Widget" => None,
        b"StrikeOut" => {
            Some(format!("[some of this page is struck out] {}", contents.unwrap_or_default()))
        }
        _ => {
            let author = text_entry(annotation, keys::T).map(|name| format!(" by {name}"));
            Some(format!("[comment{}] {}", author.unwrap_or_default(), contents?))
        }
    }
}

/// Adds a line for each field of a form that has a value, and for each attached file.
pub(super) fn append_fields_and_files(pdf: &Pdf, text: &mut String) {
    for object in pdf.objects().into_iter().filter_map(Object::into_dict) {
        if text.len() > MAX_TEXT_BYTES {
            return;
        }

        if let Some(name) = text_entry(&object, keys::T)
            && let Some(value) = value_of(&object)
        {
            *text += &format!("\n[field {name}] {value}");
        }
        if object.contains_key(keys::EF) {
            let name = text_entry(&object, keys::UF).or_else(|| text_entry(&object, keys::F));
            *text += &format!("\n[attached file {}, not read]", name.unwrap_or_default());
        }
        let form = object.get::<Dict<'_>>(keys::ACRO_FORM);
        if form.is_some_and(|form| form.contains_key(keys::XFA)) {
            *text += "\n[a form in the XFA format, not read]";
        }
    }
}

/// A box or a button has a name as its value, such as `Yes` or `Off`.
fn value_of(field: &Dict<'_>) -> Option<String> {
    let name = field.get::<Name<'_>>(keys::V).map(|name| String::from_utf8_lossy(&name).into());
    let value = name.or_else(|| text_entry(field, keys::V))?;
    Some(label_of(field, &value).unwrap_or(value))
}

/// An option of a list may be a code, and the label that a person sees.
fn label_of(field: &Dict<'_>, code: &str) -> Option<String> {
    let options = field.get::<Array<'_>>(keys::OPT)?;
    options.iter::<Array<'_>>().find_map(|pair| {
        let mut texts = pair.iter::<object::String<'_>>().map(|text| decoded(&text));
        (texts.next()? == code).then(|| texts.next())?
    })
}
