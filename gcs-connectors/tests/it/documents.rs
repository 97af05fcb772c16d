use gcs_connectors::*;
use gcs_contract::OperationClass;
use gcs_intermediary::{Builder, Permit, blocking};
use gcs_testing::{HELVETICA, docx, pdf, pdf_with};
use serde_json::json;

use crate::fixtures::*;

pub(crate) const READ: &str = "filesystem.document.read";

pub(crate) async fn holding(files: &[(&str, Vec<u8>)]) -> (tempfile::TempDir, Lab) {
    let folder = folder_of(&[]);
    files
        .iter()
        .for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    let lab =
        Lab::with(FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap()).await;
    (folder, lab)
}

/// The text that a file with this name and content is read as.
pub(crate) async fn text_of(name: &str, content: Vec<u8>) -> String {
    let (_folder, lab) = holding(&[(name, content)]).await;
    lab.result(READ, json!({ "path": name })).await.plain_text
}

#[tokio::test]
async fn documents_are_read_and_searched_as_the_text_that_a_person_sees() {
    let runs = "<w:p><w:r><w:t>Café &amp; </w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>x</w:t></w:r><w:r><w:t>tea</w:t></w:r></w:p>";
    let cases = [
        ("a.PDF", pdf(1, b"BT /F 12 Tf 72 700 Td (Caf\xe9 & tea) Tj ET"), "Café & tea"),
        ("b.docx", docx(runs), "Café & tea\n\n[it has hidden text, which is left out]"),
        (
            "c.html",
            b"<meta charset=latin1><h1>Caf\xe9</h1><script>x</script><p hidden>x</p>".into(),
            "# Café",
        ),
        (
            "d.vtt",
            "WEBVTT\r\n\r\n1\r\n00:01.000 --> 00:02.000\r\n<v Zoe>Café\r\n".into(),
            "[00:01] Zoe: Café\n",
        ),
        (
            "e.SRT",
            "1\n00:00:01,000 --> 00:00:02,000\n<i>Café</i>\ntoo\n".into(),
            "[00:00:01] Café too\n",
        ),
    ];
    let (_folder, lab) = holding(&cases.clone().map(|(name, content, _)| (name, content))).await;
    for (path, _, text) in &cases {
        assert_eq!(lab.result(READ, json!({ "path": path })).await.plain_text, *text);
    }
    assert_eq!(
        lab.each("filesystem.document.search", json!({ "query": "cafe" }), "path").await,
        json!(cases.map(|it| it.0))
    );
    assert_eq!(
        lab.json(READ, json!({ "path": "a.PDF", "offset": 3, "length": 3 })).await,
        json!({ "text": "é &", "next_offset": 6 })
    );
    assert_eq!(
        lab.result(READ, json!({ "path": "a.PDF", "raw": true })).await.media[0].content_type,
        "application/pdf"
    );
}

#[tokio::test]
async fn legacy_encodings_and_ranges_of_large_files_are_read() {
    let russian = b"\xcf\xf0\xe8\xe2\xe5\xf2, \xea\xe0\xea \xf2\xe2\xee\xe8 \xe4\xe5\xeb\xe0 \xf1\xe5\xe3\xee\xe4\xed\xff?";
    let (_folder, lab) =
        holding(&[("ru.txt", russian.into()), ("big.log", ("aé".repeat(500_000) + "end").into())])
            .await;
    assert_eq!(
        lab.result(READ, json!({ "path": "ru.txt" })).await.plain_text,
        "Привет, как твои дела сегодня?"
    );
    assert_eq!(
        lab.json(READ, json!({ "path": "big.log", "offset": 999_999 })).await,
        json!({ "text": "éend", "next_offset": null })
    );
}

#[tokio::test]
async fn a_document_beyond_a_limit_is_refused_and_the_rest_are_searched() {
    let blank = " ".repeat(129 << 20);
    let cases = [
        ("a.pdf", pdf(2001, b""), "2000 pages"),
        ("b.pdf", pdf(1, blank.as_bytes()), "128 MiB"),
        ("c.docx", docx(&blank), "128 MiB"),
        ("d.pdf", b"%PDF-1.4 junk".into(), "cannot be read"),
        ("e.pdf", pdf(1, b"BT /Missing 1 Tf (a) Tj ET"), "cannot be read"),
        ("f.html", "<div>".repeat(100_000).into(), "deep"),
    ];
    let (folder, lab) = holding(&cases.clone().map(|(name, content, _)| (name, content))).await;
    std::fs::write(folder.path().join("z"), "needle").unwrap();
    let page = lab.json("filesystem.document.search", json!({ "query": "needle" })).await;
    assert_eq!(page["items"][0]["path"], "z");
    for (at, (_, _, reason)) in cases.iter().enumerate() {
        assert_says(&page["skipped"][at]["reason"], reason);
    }
}

#[tokio::test]
async fn no_cell_of_a_table_and_no_word_of_a_cue_is_lost() {
    let table = "<table><tr><th>Born<td rowspan=2>1815<td>10<sup>3</sup><tr><th>Died<td>x</table>";
    let cues = "WEBVTT\n\n00:05.000 --> 00:07.000\n \nx<3 and y>2<00:06.000><c> it&#39;s</c>\n \n2\n00:08.000 --> 00:09.000\nend";
    let (_folder, lab) = holding(&[("a.html", table.into()), ("b.vtt", cues.into())]).await;
    let rows = lab.result(READ, json!({ "path": "a.html" })).await.plain_text.replace(' ', "");
    assert!(rows.ends_with("|Born|1815|10^3|\n|Died||x|"), "{rows}");
    assert_eq!(
        lab.result(READ, json!({ "path": "b.vtt" })).await.plain_text,
        "[00:05] x<3 and y>2 it's\n[00:08] end\n"
    );
}

#[tokio::test]
async fn a_pdf_that_includes_itself_is_refused() {
    let (_folder, lab) = holding(&[("loop.pdf", pdf(1, b"/X Do"))]).await;
    assert_says(lab.error(READ, json!({ "path": "loop.pdf" })).await, "no page that can be read");
}

#[cfg(unix)]
#[tokio::test]
async fn a_parser_that_overflows_the_stack_does_not_end_a_host_with_the_default_builder() {
    fn descend(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { std::hint::black_box(descend(depth + 1)) + 1 }
    }
    let parse = |(): (), permit: Permit| {
        blocking(move || permit.run_forked(|| descend(0).to_string().into()))
    };
    let function =
        NativeFunction::with_permit("file.parse", OperationClass::Read, "Parses.", parse);
    let lab = Lab::with(NativeConnector::new("file").unwrap().with(function)).await;

    assert_says(lab.call("file.parse", json!({})).await.result.unwrap().plain_text, "it crashed");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_pdf_that_wants_gigabytes_does_not_end_a_host_with_the_default_builder() {
    // Each `q` saves a copy of the graphics state.
    let (_folder, lab) = holding(&[("deep.pdf", pdf(1, "q ".repeat(12 << 20).as_bytes()))]).await;
    assert_says(lab.error(READ, json!({ "path": "deep.pdf" })).await, "the parser gave no text");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_crash_of_the_hosts_own_parser_costs_one_file() {
    let folder = folder_of(&[("a.pdf", "%PDF-1.4"), ("b.txt", "needle")]);
    let builder = Builder::new().document_parser(vec!["/bin/false".into()]);
    let connector = FilesConnector::new("docs", FilesSettings::new(folder.path())).unwrap();
    let lab = Lab::built(builder, connector).await;

    let found = lab.json("filesystem.document.search", json!({ "query": "needle" })).await;
    assert_eq!(found["items"][0]["path"], "b.txt");
    assert_says(&found["skipped"][0]["reason"], "it crashed");
}

#[tokio::test]
async fn the_words_and_lines_of_a_pdf_follow_from_where_its_glyphs_are() {
    let cases: [(&[u8], &str); 10] = [
        (b"[(Ker) 30 (ned) -300 (words)] TJ", "Kerned words"),
        (b"(Hel) Tj 15 0 Td (lo) Tj 12 0 Td (there) Tj", "Hello there"),
        (b"12 TL (one) Tj (two) ' 0 -30 Td (three) Tj", "one\ntwo\n\nthree"),
        (b"12 TL (indem-) Tj (nity) '", "indemnity"),
        (
            b"(Item) Tj 50 0 Td (In) Tj 50 0 Td (Out) Tj -100 -12 Td (Tea) Tj 100 0 Td (9) Tj",
            "Item      In        Out\nTea                 9",
        ),
        (b"(x) Tj 3 Ts (2) Tj", "x2"),
        (b"(10) Tj /F 6 Tf 11.1 4 Td (3) Tj", "10^3"),
        (b"/Span <</ActualText (shop)>> BDC (s) Tj (hp) Tj EMC", "shop"),
        (b"200 0 Td (right) Tj -200 0 Td (left) Tj", "right left"),
        (b"0 1 -1 0 99 99 Tm [(turned) -300 (text)] TJ 0 -12 Td (too) Tj", "turned text\ntoo"),
    ];
    for (instructions, text) in cases {
        let content = [b"BT /F 10 Tf 72 700 Td ", instructions, b" ET"].concat();
        let (_folder, lab) = holding(&[("a.pdf", pdf(1, &content))]).await;
        assert_eq!(lab.result(READ, json!({ "path": "a.pdf" })).await.plain_text, text);
    }
}

#[tokio::test]
async fn a_page_keeps_its_escapes_and_its_preformatted_lines() {
    let page = "<p>1 &lt; 2 &amp;amp;<br>\"so\"</p><pre><code>a\n\n &lt;b&gt;</code></pre><svg><text>x</text></svg>";
    let (_folder, lab) = holding(&[("a.html", page.into())]).await;

    let markdown = lab.result(READ, json!({ "path": "a.html" })).await.plain_text;
    assert_says(&markdown, "&amp;");
    assert!(markdown.ends_with("\"so\"\n\n```\na\n\n <b>\n```"), "{markdown}");
}

#[tokio::test]
async fn a_page_whose_few_tags_make_millions_of_elements_is_refused() {
    let unclosed: String = (0..150).map(|number| format!("<b id={number}>")).collect();
    let page = format!("<p>{unclosed}{}", "<p>x".repeat(50_000));
    let (_folder, lab) = holding(&[("a.html", page.into())]).await;
    assert_says(lab.error(READ, json!({ "path": "a.html" })).await, "500000 tags");
}

#[tokio::test]
async fn a_rendering_says_that_it_is_one_and_raw_gives_the_source() {
    let source = "<p>Hello ={ `<</p><!-- a --><script>b</script>";
    let (_folder, lab) = holding(&[("a.html", source.into())]).await;
    let shown =
        async |arguments| gcs_intermediary::ToolResult::new(&lab.call(READ, arguments).await, 9999);

    for arguments in [json!({ "path": "a.html" }), json!({ "path": "a.html", "length": 99 })] {
        let caution = shown(arguments).await.caution.unwrap();
        assert_says(&caution, "hidden parts of HTML removed: 2");
        assert_says(&caution, "set raw to true");
    }
    let raw = shown(json!({ "path": "a.html", "raw": true })).await;
    assert_eq!((&*raw.text, raw.caution), (source, None));
}

#[tokio::test]
async fn a_pdf_that_was_cut_off_says_so() {
    let mut file = pdf(2, b"BT /F 12 Tf 72 700 Td (Hello) Tj ET");
    file.truncate(file.windows(4).rposition(|word| word == b"xref").unwrap());
    let (_folder, lab) = holding(&[("cut.pdf", file)]).await;
    assert_says(lab.result(READ, json!({ "path": "cut.pdf" })).await.plain_text, "cut off");
}

#[tokio::test]
async fn a_search_says_when_it_skipped_more_files_than_it_names() {
    let names: Vec<_> = (0..60).map(|number| format!("{number}.pdf")).collect();
    let files: Vec<_> =
        names.iter().map(|name| (name.as_str(), b"%PDF-1.4 broken".to_vec())).collect();
    let (_folder, lab) = holding(&files).await;

    let found = lab.json("filesystem.document.search", json!({ "query": "needle" })).await;
    assert_says(&found["skipped"][50], "more was skipped");
}

#[tokio::test]
async fn a_pdf_in_a_standard_cjk_encoding_is_read_without_an_embedded_font() {
    for (encoding, ordering, codes, text) in [
        ("90ms-RKSJ-H", "Japan1", "93FA967B8CEA", "日本語"),
        ("GBK-EUC-H", "GB1", "D6D0CEC4", "中文"),
        ("ETen-B5-H", "CNS1", "A4A4A4E5", "中文"),
        ("UniKS-UCS2-H", "Korea1", "D55CAE00", "한글"),
    ] {
        let font = format!(
            "<</Type/Font/Subtype/Type0/BaseFont/A/Encoding/{encoding}/DescendantFonts[<</Type/Font/Subtype/CIDFontType0\
             /BaseFont/A/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>\
             /FontDescriptor<</Type/FontDescriptor/FontName/A/Flags 4>>>>]>>"
        );
        let content = format!("BT /F 12 Tf 72 700 Td <{codes}> Tj ET");
        assert_eq!(text_of("a.pdf", pdf_with(1, content.as_bytes(), &font, "")).await, text);
    }
}

#[tokio::test]
async fn hebrew_is_read_from_the_right_in_whichever_order_it_was_drawn() {
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[65/uni05D0/uni05D1/uni05D2]>>>>";
    for drawn in ["(C 12 BA) Tj", "60 0 Td (BA) Tj -30 0 Td (12) Tj -30 0 Td (C) Tj"] {
        let file = pdf_with(1, format!("BT /F 12 Tf 72 700 Td {drawn} ET").as_bytes(), font, "");
        assert_eq!(text_of("a.pdf", file).await, "אב 12 ג");
    }
}

#[tokio::test]
async fn what_a_page_strikes_out_or_ticks_is_marked() {
    let page = "<p>Price <s>20</s> <del>18</del> 15 <input type=checkbox checked>paid</p>";
    assert_eq!(text_of("a.html", page.into()).await, "Price ~~20~~ ~~18~~ 15 ☒paid");
}

#[tokio::test]
async fn a_pdf_with_small_damage_reads_as_a_whole_one() {
    let whole = pdf(1, b"BT /F 12 Tf 72 700 Td (Hello) Tj ET");
    let replaced = |old: &[u8], new: &[u8]| {
        let at = whole.windows(old.len()).position(|word| word == old).unwrap();
        [&whole[..at], new, &whole[at + old.len()..]].concat()
    };

    for damaged in [
        [b"Warning: headers already sent\n", &whole[..]].concat(),
        [b"\xef\xbb\xbf", &whole[..]].concat(),
        [&whole[..], &[0; 500]].concat(),
        replaced(b"1 0 obj", b"% shifts every offset\n1 0 obj"),
        replaced(b"startxref\n", b"startxref\n9"),
        replaced(b"/Length ", b"/Length 1"),
    ] {
        assert_eq!(text_of("a.pdf", damaged).await, "Hello");
    }
}

#[tokio::test]
async fn a_pdfs_comments_and_links_are_read() {
    let annotations = "/Annots[<</Subtype/Text/T(Zo\\351)/Contents(Too high)>><</Subtype/Link/A<</URI(https://example.com/a)>>>>]";
    let file = pdf_with(1, b"BT /F 12 Tf 72 700 Td (Price) Tj ET", HELVETICA, annotations);
    assert_eq!(
        text_of("a.pdf", file).await,
        "Price\n[comment by Zoé] Too high\n[link] https://example.com/a"
    );
}
