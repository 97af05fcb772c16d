use super::*;
use crate::documents::text_of;

#[tokio::test]
async fn a_text_has_its_numbers_links_and_notes_and_not_what_was_deleted() {
    let styles = "<text:list-style style:name='L'><text:list-level-style-number text:level='1' style:num-format='a' style:num-suffix=')'/></text:list-style>";
    let item = |text: &str| format!("<text:list-item><text:p>{text}</text:p></text:list-item>");
    let body = format!(
        "<text:tracked-changes><text:changed-region><text:deletion><text:p>gone</text:p></text:deletion></text:changed-region></text:tracked-changes>
         <text:list text:style-name='L'>{}</text:list>
         <text:p><text:a xlink:href='https://example.com/'>see</text:a><text:note><text:note-citation>1</text:note-citation>\
         <text:note-body><text:p>Later.</text:p></text:note-body></text:note></text:p>
         <text:list text:style-name='L' text:continue-numbering='true'>{}</text:list>",
        item("one"), item("two"),
    );

    let text = text_of("a.odt", open_document("text", styles, &body)).await;
    let expected =
        "a) one\n[see](https://example.com/)[^1]\nb) two\n\n[^1]: Later.\n[it has tracked changes";
    assert!(text.starts_with(expected), "{text}");
}

#[tokio::test]
async fn a_presentation_has_its_slides_and_notes() {
    let frame = |text: &str| {
        format!("<draw:frame><draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>")
    };
    let page = format!(
        "<draw:page>{}<presentation:notes>{}</presentation:notes></draw:page>",
        frame("Plan"),
        frame("Smile")
    );

    let text = text_of("a.odp", open_document("presentation", "", &page)).await;
    assert_eq!(text, "[slide 1]\nPlan\n[notes: Smile]");
}

#[tokio::test]
async fn a_forms_answers_are_read() {
    let field = |kind: &str, settings: &[(&str, &str)]| {
        let settings = settings
            .iter()
            .map(|(name, value)| format!("<o:param o:name='{name}' o:value='{value}'/>"));
        format!(
            "<o:fieldmark o:type='vnd.oasis.opendocument.field.{kind}'>{}</o:fieldmark>",
            settings.collect::<String>()
        )
    };
    let tick = field("FORMCHECKBOX", &[("Checkbox_Checked", "true")]);
    let list = field(
        "FORMDROPDOWN",
        &[("Dropdown_ListEntry", "No"), ("Dropdown_ListEntry", "Yes"), ("Dropdown_Selected", "1")],
    );

    let file = open_document("text", "", &format!("<text:p>{tick}agree{list}</text:p>"));
    assert_eq!(text_of("a.odt", file).await, "☒ agree Yes");
}
