use std::path::Path;

#[test]
fn the_header_is_what_cbindgen_makes_of_the_source() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let sources = ["foreign/types", "border/functions", "border/dart"]
        .map(|name| folder.join(format!("src/{name}.rs")));
    let builder = sources
        .iter()
        .fold(cbindgen::Builder::new().with_config(config), cbindgen::Builder::with_src);

    let mut made = Vec::new();
    builder.generate().unwrap().write(&mut made);
    let path = folder.join("include/gcs_cap.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &made).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == made, "run UPDATE_HEADER=1 cargo test -p gcs-c header");
}
