use super::*;
use crate::documents::text_of;

fn shape(text: &str) -> String {
    format!("<p:sp><p:nvSpPr/><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>")
}

#[tokio::test]
async fn slides_come_in_the_order_of_the_show_with_their_notes_and_charts() {
    let order = "<p:sldIdLst><p:sldId id='1' r:id='b'/><p:sldId id='2' r:id='a'/><p:sldId id='3' r:id='lost'/></p:sldIdLst>";
    let point = |value: &str| format!("<c:pt idx='0'><c:v>{value}</c:v></c:pt>");
    let series = format!(
        "<c:ser><c:tx>{}</c:tx><c:cat>{}</c:cat><c:val>{}</c:val></c:ser>",
        point("Sales"),
        format_args!("<c:formatCode>mmm yy</c:formatCode>{}", point("46023.0")),
        point("12")
    );
    let related = [("n", "notesSlide", "../notes.xml"), ("c", "chart", "../chart.xml")];

    let file = package(vec![
        ("ppt/presentation.xml", xml("p:presentation", order)),
        (
            "ppt/_rels/presentation.xml.rels",
            relationships(&[
                ("a", "slide", "slides/slide1.xml"),
                ("b", "slide", "slides/slide2.xml"),
            ]),
        ),
        ("ppt/slides/slide1.xml", xml("p:sld", &(shape("Figures") + "<c:chart r:id='c'/>"))),
        ("ppt/slides/_rels/slide1.xml.rels", relationships(&related)),
        ("ppt/slides/slide2.xml", xml("p:sld", &shape("Welcome"))),
        ("ppt/notes.xml", xml("p:notes", &shape("Speak slowly"))),
        ("ppt/chart.xml", xml("c:chartSpace", &series)),
    ]);

    assert_eq!(
        text_of("a.pptx", file).await,
        "[slide 1]\nWelcome\n\n[slide 2]\nFigures\n[chart]\n| 2026-01-01\nSales | 12\n[end of chart]\n[notes: Speak slowly]\n\n\
         [slide 3, not read: the document cannot be read: a part is missing]"
    );
}
