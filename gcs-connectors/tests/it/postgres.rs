use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::*;
use gcs_testing::Postgres;
use serde_json::json;

use crate::fixtures::*;

const QUERY: &str = "database.query.readonly";
const TABLES: &str = "CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE items (id bigserial PRIMARY KEY, price numeric, parent bigint REFERENCES items);
    INSERT INTO items (price) VALUES (12345678901234567890.10); CREATE TABLE unseen (a int);
    CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM items';
    CREATE ROLE reader LOGIN PASSWORD 'hunter2-x'; GRANT SELECT ON items TO reader";

#[test]
fn an_address_with_a_password_is_refused_without_quoting_it() {
    for url in [
        "postgres://a:hunter2@localhost/b",
        "postgres://a@localhost/b?password=hunter2",
        "host=a password=hunter2",
    ] {
        assert!(
            !PostgresConnector::new("db", PostgresSettings::new(url))
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_reader_logs_in_over_tls_and_gets_exact_values() {
    let server = Postgres::start();
    server.sql(TABLES);
    let folder = folder_of(&[("right", "hunter2-x"), ("wrong", "hunter3")]);
    let connector = |password: &str| {
        let mut settings = PostgresSettings::new(server.url("reader") + "?sslmode=require");
        settings.credential = Some(CredentialReference::new(
            SecretLocation::File(folder.path().join(password)),
            Placement::Bearer,
        ));
        settings.queries.insert(
            "price".into(),
            NamedQuery::new("A price.", "SELECT price FROM items WHERE id = $1")
                .with_param("id", "integer"),
        );
        PostgresConnector::new("db", settings).unwrap()
    };
    let builder = |roots: &str| {
        let (mut network, mut limits) = (NetworkSettings::default(), Limits::default());
        (network.extra_roots_pem, limits.call_timeout_ms) = (roots.into(), 8000);
        Builder::new().secrets(SystemSecrets).network(network).limits(limits)
    };
    for (roots, password, words) in
        [("", "right", "certificate"), (&server.certificate, "wrong", "refused the password")]
    {
        assert_says(
            builder(roots).build().unwrap().1.inspect(connector(password)).await.unwrap_err(),
            words,
        );
    }
    let lab = Lab::built(builder(&server.certificate), connector("right")).await;
    assert!(lab.admin.inspect(connector("right")).await.unwrap().proposals[0].findings.is_empty());
    let sql = "WITH t AS (SELECT 9007199254740993 a) SELECT a, $1::uuid a, 'glad'::mood, '{\"a\":1}'::jsonb, $2::text[], NULL::int, ssl
        FROM t, pg_stat_ssl WHERE pid = pg_backend_pid();";
    let id = "3f2b8c1e-5a4d-4e6f-9b7a-1c2d3e4f5a6b";
    let found = lab.json(QUERY, json!({ "sql": sql, "params": [id, ["a\"b", null]] })).await;
    assert_eq!(
        found["rows"],
        json!([["9007199254740993", id, "glad", { "a": 1 }, "{\"a\\\"b\",NULL}", null, true]])
    );
    assert_eq!([&found["columns"][0], &found["columns"][1]], ["a", "a"]);
    assert_eq!(
        lab.json("db.price", json!({ "id": 1 })).await["rows"],
        json!([["12345678901234567890.10"]])
    );
    assert_says(
        lab.json(
            QUERY,
            json!({ "sql": "EXPLAIN SELECT * FROM items WHERE price = $1", "params": [1] }),
        )
        .await,
        "Seq Scan",
    );
    let schema = lab.json("database.schema.read", json!({})).await;
    assert_eq!(
        (&schema["tables"][0]["columns"][2]["references"], &schema["tables"][1]),
        (&json!("items.id"), &json!(null))
    );
    for sql in [
        "SELECT generate_series(1, 1e12::bigint)",
        "SELECT repeat('a', 5000000) FROM generate_series(1, 9)",
    ] {
        assert_eq!(lab.json(QUERY, json!({ "sql": sql })).await["truncated"], true);
    }
    assert_says(
        lab.error(QUERY, json!({ "sql": "SELECT repeat('a', 20000000)" })).await,
        "max_response_bytes",
    );
    assert_eq!(
        lab.error(QUERY, json!({ "sql": "SELECT pg_sleep(60)" })).await.kind(),
        ErrorKind::Timeout
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_superuser_is_warned_of_and_its_statements_change_nothing() {
    let server = Postgres::start();
    server.sql(TABLES);
    let lab =
        Lab::with(PostgresConnector::new("db", PostgresSettings::new(server.url("boss"))).unwrap())
            .await;
    assert_says(
        &lab.admin.list(&Pattern::all()).await.unwrap().entries[0].findings[0].message,
        "superuser",
    );
    let file = server.path("written").display().to_string();
    for sql in [
        "WITH t AS (DELETE FROM items RETURNING id) SELECT * FROM t",
        "DELETE FROM items RETURNING id",
        "SELECT 1; COMMIT; DELETE FROM items",
        &format!("COPY items TO '{file}'"),
        &format!("COPY items TO PROGRAM 'touch {file}'"),
        "SET transaction_read_only = off",
        "RESET ALL",
        "SELECT set_config('transaction_read_only', 'off', false), setval('items_id_seq', 7)",
        "SELECT set_config('transaction_read_only', NULL, false), wipe()",
        "EXPLAIN ANALYZE DELETE FROM items",
        "DO $$ BEGIN COMMIT; DELETE FROM items; END $$",
    ] {
        assert!(lab.call(QUERY, json!({ "sql": sql })).await.result.unwrap().is_error, "{sql}");
    }
    let _ =
        lab.call(QUERY, json!({ "sql": "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1" })).await;
    assert_eq!(
        server.sql(
            "SELECT count(*), (SELECT last_value FROM items_id_seq), to_regclass('made') FROM items"
        ),
        "1|1|"
    );
    assert!(!server.path("written").exists());
}
