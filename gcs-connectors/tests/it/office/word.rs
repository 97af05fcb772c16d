use super::*;
use crate::documents::text_of;
use crate::fixtures::assert_says;

/// A document with this body, and with further parts by their ids, kinds and names.
fn document(body: &str, others: &[(&str, &str, &str, Vec<u8>)]) -> Vec<u8> {
    let related: Vec<_> = others.iter().map(|(id, kind, name, _)| (*id, *kind, *name)).collect();
    let mut parts = vec![
        ("word/document.xml", xml("w:document", &format!("<w:body>{body}</w:body>"))),
        ("word/_rels/document.xml.rels", relationships(&related)),
    ];

    let within = others
        .iter()
        .filter_map(|(.., name, content)| Some((name.strip_prefix('/')?, content.clone())));
    parts.extend(within);
    package(parts)
}

async fn read(body: &str, others: &[(&str, &str, &str, Vec<u8>)]) -> String {
    text_of("a.docx", document(body, others)).await
}

fn run(text: &str) -> String {
    format!("<w:r><w:t xml:space='preserve'>{text}</w:t></w:r>")
}

fn paragraph(text: &str) -> String {
    format!("<w:p>{}</w:p>", run(text))
}

#[tokio::test]
async fn paragraphs_have_the_numbers_that_word_shows() {
    let level = |at: u8, format: &str, pattern: &str| {
        format!(
            "<w:lvl w:ilvl='{at}'><w:start w:val='1'/><w:numFmt w:val='{format}'/><w:lvlText w:val='{pattern}'/></w:lvl>"
        )
    };
    let levels = level(0, "upperRoman", "Article %1")
        + &level(1, "lowerLetter", "%1(%2)")
        + &level(2, "bullet", "o");
    let lists = format!(
        "<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum><w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>
         <w:num w:numId='2'><w:abstractNumId w:val='0'/><w:lvlOverride w:ilvl='0'><w:startOverride w:val='9'/></w:lvlOverride></w:num>"
    );
    let styles = "<w:style w:styleId='Clause'><w:pPr><w:numPr><w:numId w:val='1'/></w:numPr></w:pPr></w:style>";

    let item = |list: u8, at: u8, text: &str| {
        format!(
            "<w:p><w:pPr><w:numPr><w:ilvl w:val='{at}'/><w:numId w:val='{list}'/></w:numPr></w:pPr>{}</w:p>",
            run(text)
        )
    };
    let styled = format!("<w:p><w:pPr><w:pStyle w:val='Clause'/></w:pPr>{}</w:p>", run("Term"));
    let body = [
        item(1, 0, "Rent"),
        item(1, 1, "due"),
        item(1, 2, "cash"),
        item(1, 1, "late"),
        styled,
        item(1, 1, "end"),
        item(2, 0, "Annex"),
    ];

    let others = [
        ("n", "numbering", "/word/numbering.xml", xml("w:numbering", &lists)),
        ("s", "styles", "/word/styles.xml", xml("w:styles", styles)),
    ];
    assert_eq!(
        read(&body.concat(), &others).await,
        "Article I Rent\n  I(a) due\n    - cash\n  I(b) late\nArticle II Term\n  II(a) end\nArticle IX Annex"
    );
}

#[tokio::test]
async fn an_equation_and_a_raised_figure_keep_their_meaning() {
    let term =
        |name: &str, text: &str| format!("<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>");
    let fraction = format!("<m:f>{}{}</m:f>", term("num", "a+b"), term("den", "2"));
    let power = format!("<m:sSup>{}{}</m:sSup>", term("e", "10"), term("sup", "3"));
    let root = format!("<m:rad><m:deg/>{}</m:rad>", term("e", "x-1"));
    let raised = "<w:r><w:rPr><w:vertAlign w:val='superscript'/></w:rPr><w:t>6</w:t></w:r>";

    let equations = [fraction, power, root]
        .map(|part| format!("<w:p>{}<m:oMath>{part}</m:oMath></w:p>", run("is 4")));
    let body = format!("{}<w:p>{}{raised}</w:p>", equations.concat(), run("10"));
    assert_eq!(read(&body, &[]).await, "is 4 (a+b)/2\nis 4 10^3\nis 4 √(x-1)\n10^6");
}

#[tokio::test]
async fn links_notes_comments_and_margins_are_read() {
    let field = |kind: &str| format!("<w:r><w:fldChar w:fldCharType='{kind}'/></w:r>");
    let body = format!(
        "<w:p><w:hyperlink r:id='l'>{}</w:hyperlink><w:r><w:footnoteReference w:id='7'/><w:commentReference w:id='0'/></w:r></w:p>
         <w:p>{}<w:r><w:instrText> HYPERLINK \"https://example.com/b\" </w:instrText></w:r>{}{}{}</w:p>",
        run("terms"), field("begin"), field("separate"), run("prices"), field("end"),
    );
    let footnote = format!("<w:footnote w:id='7'>{}</w:footnote>", paragraph("Before tax."));
    let comment = format!("<w:comment w:id='0' w:author='Ida'>{}</w:comment>", paragraph("Sure?"));

    let others = [
        ("l", "hyperlink", "https://example.com/a", Vec::new()),
        ("f", "footnotes", "/word/footnotes.xml", xml("w:footnotes", &footnote)),
        ("c", "comments", "/word/comments.xml", xml("w:comments", &comment)),
        ("h", "header", "/word/header1.xml", xml("w:hdr", &paragraph("Draft"))),
    ];
    assert_eq!(
        read(&body, &others).await,
        "[terms](https://example.com/a)[^1][comment 1]\n[prices](https://example.com/b)\n\n\
         [^1]: Before tax.\n[comment 1] by Ida: Sure?\n[header: Draft]"
    );
}

#[tokio::test]
async fn tracked_changes_are_read_as_accepted_and_that_is_said() {
    let row = |properties: &str, text: &str| {
        format!("<w:tr><w:trPr>{properties}</w:trPr><w:tc>{}</w:tc></w:tr>", paragraph(text))
    };
    let body = format!(
        "<w:p>{}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{}</w:ins><w:moveFrom>{}</w:moveFrom></w:p><w:tbl>{}{}</w:tbl>",
        run("days: "),
        run("45"),
        run("moved"),
        row("<w:del/>", "gone"),
        row("", "kept"),
    );

    let text = read(&body, &[]).await;
    assert!(text.starts_with("days: 45\nkept\n\n[it has tracked changes"), "{text}");
}

#[tokio::test]
async fn an_inserted_part_is_read_and_one_that_cannot_be_is_named() {
    let body = "<w:altChunk r:id='page'/><w:altChunk r:id='inner'/><w:altChunk r:id='rich'/>
        <w:p><w:r><w:object><o:OLEObject ProgID='Visio.Drawing' r:id='drawing'/></w:object></w:r></w:p>";
    let others = [
        ("page", "aFChunk", "/word/a.dat", "<html><p>Total <b>due</b></p>".into()),
        ("inner", "aFChunk", "/word/b.docx", document(&paragraph("Within"), &[])),
        ("rich", "aFChunk", "/word/c.rtf", r"{\rtf1 x}".into()),
        ("drawing", "oleObject", "/word/d.bin", vec![0, 1, 2]),
    ];

    let text = read(body, &others).await;
    assert!(text.starts_with("Total **due**\nWithin\n[inserted part, not read"), "{text}");
    assert_says(text, "it is RTF]\n[embedded Visio.Drawing, not read]");
}

#[tokio::test]
async fn documents_within_documents_end_at_a_depth() {
    let wrapped =
        |inner| document("<w:altChunk r:id='a'/>", &[("a", "aFChunk", "/word/a.docx", inner)]);
    let deep = (0..6).fold(document(&paragraph("core"), &[]), |inner, _| wrapped(inner));
    assert_says(text_of("a.docx", deep).await, "embedded too deeply");
}
