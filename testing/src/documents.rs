//! Small but whole PDF and office files.

use std::io::Write;

/// The dictionary of a font that every reader has.
pub const HELVETICA: &str =
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";

/// A PDF of `pages` pages that each have this content stream, compressed. `/X` draws itself.
pub fn pdf(pages: usize, content: &[u8]) -> Vec<u8> {
    pdf_with(pages, content, HELVETICA, "")
}

/// The same with this dictionary as its font `/F`, and with further `entries` in each page.
pub fn pdf_with(pages: usize, content: &[u8], font: &str, entries: &str) -> Vec<u8> {
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(content).unwrap();
    let packed = packer.finish().unwrap();
    let kids: String = (0..pages).map(|page| format!("{} 0 R ", page + 6)).collect();
    let page = format!(
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F 3 0 R>>/XObject<</X 5 0 R>>>>{entries}>>"
    );
    let mut objects: Vec<Vec<u8>> = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Count {pages}/Kids[{kids}]>>").into(),
        font.into(),
        [
            format!("<</Length {}/Filter/FlateDecode>>stream\n", packed.len()).as_bytes(),
            &packed,
            b"\nendstream",
        ]
        .concat(),
        "<</Type/XObject/Subtype/Form/BBox[0 0 1 1]/Length 5>>stream\n/X Do\nendstream".into(),
    ];
    objects.extend(vec![page.into(); pages]);
    let (mut file, size) = (b"%PDF-1.4\n".to_vec(), objects.len() + 1);
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (at, object) in objects.iter().enumerate() {
        index += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{} 0 obj\n", at + 1).as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end =
        format!("{index}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, end.into()].concat()
}

/// A DOCX with this XML as its body.
pub fn docx(body: &str) -> Vec<u8> {
    let document = format!("<w:document xmlns:w='w'><w:body>{body}</w:body></w:document>");
    archive(&[("word/document.xml", document)])
}

/// A ZIP archive of these parts.
pub fn archive(parts: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
