use std::path::Path;

use gcs_contract::{SchemaValidator, wire_schemas};
use serde_json::{Value, json};

use crate::fixtures::{connector, contract};

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas");
    for (name, schema) in wire_schemas() {
        let path = folder.join(format!("{name}.json"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, format!("{schema:#}\n")).unwrap();
        }
        let published: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert!(published == schema, "{name} is out of date: run the tests with UPDATE_SCHEMAS=1");
    }
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), wire_schemas().len());
}

#[test]
fn the_schemas_accept_real_records_and_refuse_broken_ones() {
    for (name, mut record) in
        [("capability-contract", json!(contract())), ("connector-record", json!(connector()))]
    {
        let (_, schema) = wire_schemas().into_iter().find(|(known, _)| *known == name).unwrap();
        let schema = SchemaValidator::compile(&schema).unwrap();
        assert_eq!(schema.problems(&record), []);
        record["provider"]["provider_id"] = json!("Not An Id");
        assert_eq!(schema.problems(&record)[0].path, "/provider/provider_id");
    }
}
