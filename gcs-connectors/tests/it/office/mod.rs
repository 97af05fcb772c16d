//! Office documents, put together from their parts.

mod open_document;
mod slides;
mod word;
mod workbooks;

use gcs_testing::archive;

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// `content` within a root element that declares each prefix which these tests use.
fn xml(root: &str, content: &str) -> Vec<u8> {
    let prefixes = "a c draw m mc o office p presentation style table text w xlink".split(' ');
    let declared: String = prefixes.map(|name| format!(" xmlns:{name}='urn:{name}'")).collect();
    format!("<{root}{declared} xmlns:r='{RELATIONSHIPS}'>{content}</{root}>").into()
}

/// A part that relates another to each id, kind and target.
fn relationships(related: &[(&str, &str, &str)]) -> Vec<u8> {
    let mut listed = String::new();
    for (id, kind, target) in related {
        let mode = if target.contains("://") { " TargetMode='External'" } else { "" };
        listed += &format!(
            "<Relationship Id='{id}' Type='{RELATIONSHIPS}/{kind}' Target='{target}'{mode}/>"
        );
    }
    xml("Relationships", &listed)
}

/// An Office file that begins with the first of its `parts`.
fn package(mut parts: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    parts.push(("_rels/.rels", relationships(&[("main", "officeDocument", parts[0].0)])));
    parts.push(("[Content_Types].xml", xml("Types", "")));
    archive(&parts)
}

/// An OpenDocument file of this `kind`, such as `text`.
fn open_document(kind: &str, styles: &str, body: &str) -> Vec<u8> {
    let content = format!(
        "<office:automatic-styles>{styles}</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body>"
    );
    archive(&[
        ("mimetype", format!("application/vnd.oasis.opendocument.{kind}").into()),
        ("META-INF/manifest.xml", xml("manifest", "")),
        ("content.xml", xml("office:document-content", &content)),
    ])
}
