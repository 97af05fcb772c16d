use serde_json::json;

use super::*;
use crate::documents::{holding, text_of};

/// A workbook with these rows in `Sales`, and a hidden sheet. Style 1 is a date, 2 a percentage and 3 a postcode.
fn workbook(rows: &str) -> Vec<u8> {
    let sheet = |rows: &str| xml("worksheet", &format!("<sheetData>{rows}</sheetData>"));
    let sheets = "<sheets><sheet name='Sales' sheetId='1' r:id='a'/><sheet name='Old' sheetId='2' state='hidden' r:id='b'/></sheets>";
    let styles = "<numFmts><numFmt numFmtId='164' formatCode='00000'/></numFmts>
        <cellXfs><xf numFmtId='0'/><xf numFmtId='14'/><xf numFmtId='10'/><xf numFmtId='164'/></cellXfs>";
    let comments =
        "<commentList><comment ref='A1'><text><t>Checked</t></text></comment></commentList>";
    let related = [
        ("a", "worksheet", "worksheets/sheet1.xml"),
        ("b", "worksheet", "worksheets/sheet2.xml"),
        ("s", "sharedStrings", "sharedStrings.xml"),
    ];

    package(vec![
        ("xl/workbook.xml", xml("workbook", sheets)),
        ("xl/_rels/workbook.xml.rels", relationships(&related)),
        (
            "xl/sharedStrings.xml",
            xml(
                "sst",
                "<si><r><t>10</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>6</t></r></si>",
            ),
        ),
        ("xl/styles.xml", xml("styleSheet", styles)),
        ("xl/worksheets/sheet1.xml", sheet(rows)),
        ("xl/worksheets/sheet2.xml", sheet("<row r='1'><c r='A1'><v>7</v></c></row>")),
        (
            "xl/worksheets/_rels/sheet2.xml.rels",
            relationships(&[("c", "comments", "../comments1.xml")]),
        ),
        ("xl/comments1.xml", xml("comments", comments)),
    ])
}

#[tokio::test]
async fn every_sheet_is_read_with_its_values_as_they_are_meant() {
    let rows = "<row r='2'><c r='A2' t='inlineStr'><is><t>Tea | pot</t></is></c><c r='B2' s='1'><v>46023</v></c>
        <c r='C2' s='2'><v>0.075</v></c><c r='D2' s='3'><v>1067</v></c></row>
        <row r='5'><c r='A5' t='s'><v>0</v></c><c r='B5'><f>0.1+0.2</f><v>0.30000000000000004</v></c><c r='D5'><f>SUM(D2:D4)</f></c></row>";
    let (_folder, lab) = holding(&[("Q1.XLSX", workbook(rows))]).await;

    let read = lab.result("filesystem.document.read", json!({ "path": "Q1.XLSX" })).await;
    assert_eq!(
        read.plain_text,
        "[sheet Sales]\nrow | A | B | C | D\n2 | Tea \\| pot | 2026-01-01 | 7.5% | 01067\n\
         5 | 10^6 | 0.3 | | [not calculated: =SUM(D2:D4)]\n\n[sheet Old, hidden]\nrow | A\n1 | 7\n[comment on A1]: Checked"
    );
    let found = lab.each("filesystem.document.search", json!({ "query": "tea" }), "path").await;
    assert_eq!(found, json!(["Q1.XLSX"]));
}

#[tokio::test]
async fn cells_in_opposite_corners_take_no_room_between_them() {
    let rows = "<row r='1'><c r='A1'><v>1</v></c></row><row r='1048576'><c r='XFD1048576'><v>2</v></c></row>";
    let text = text_of("a.xlsx", workbook(rows)).await;
    assert!(text.starts_with("[sheet Sales]\nrow | A | XFD\n1 | 1\n1048576 | | 2\n"), "{text}");
}

#[tokio::test]
async fn an_open_document_sheet_reads_like_excels() {
    let cells = "<table:table-cell office:value-type='date' office:date-value='2026-01-01T09:30:00'/>
        <table:table-cell table:number-columns-repeated='2' office:value-type='float' office:value='1.5'/>
        <table:table-cell office:value-type='time' office:time-value='PT10H05M00S'/>
        <table:table-cell office:value-type='percentage' office:value='0.075'><text:p>8%</text:p></table:table-cell>
        <table:table-cell office:value-type='float' office:value='501'><office:annotation><text:p>Checked</text:p></office:annotation>
        <text:p>00501</text:p><draw:custom-shape><text:p>Without tax</text:p></draw:custom-shape></table:table-cell>";
    let table = format!(
        "<table:table table:name='Log'><table:table-row>{cells}</table:table-row></table:table>"
    );

    assert_eq!(
        text_of("a.ods", open_document("spreadsheet", "", &table)).await,
        "[sheet Log]\nrow | A | B | C | D | E | F\n1 | 2026-01-01 09:30:00 | 1.5 | 1.5 | 10:05:00 | 7.5% | 00501\n\
         [comment on F1]: Checked\nWithout tax"
    );
}

#[tokio::test]
async fn a_workbook_from_before_2007_is_read() {
    // LibreOffice saved it from the two lines that are expected.
    assert_eq!(
        text_of("old.xls", include_bytes!("stock.xls").into()).await,
        "[sheet stock]\nrow | A | B | C\n1 | Item | Since | Price\n2 | Crème | 2026-01-05 | 2.5\n\n\
         [only cells are read from this format: no units such as % or currencies, no comments, charts or pictures]"
    );
}
