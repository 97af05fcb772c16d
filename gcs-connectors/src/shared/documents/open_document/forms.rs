//! What was ticked or chosen in a form.

use super::super::xml::{Element, Node};

/// The answer in a field that came from Word. Any other control is only named.
pub(super) fn answer<'a>(field: Node<'a, 'a>) -> String {
    let values_of = |name: &'a str| {
        let named =
            field.children().filter(move |setting| setting.attribute_named("name") == Some(name));
        named.filter_map(|setting| setting.attribute_named("value"))
    };

    let kind = field.attribute_named("type").and_then(|kind| kind.rsplit('.').next());
    let answer = match kind {
        Some("FORMCHECKBOX") if values_of("Checkbox_Checked").any(|value| value == "true") => "☒",
        Some("FORMCHECKBOX") => "☐",
        Some("FORMDROPDOWN") => {
            let chosen = values_of("Dropdown_Selected").find_map(|index| index.parse().ok());
            values_of("Dropdown_ListEntry").nth(chosen.unwrap_or(0)).unwrap_or_default()
        }
        _ => "[form control, not read]",
    };
    answer.into()
}
