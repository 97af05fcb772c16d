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
/// Ways to reach a function with an effect without naming it, and two that are harmless.
const TRAPS: &str = "CREATE FUNCTION lying(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN pg_cancel_backend($1); END';
    CREATE FUNCTION of_row(items) RETURNS bool STABLE LANGUAGE sql AS 'SELECT lying(0)';
    CREATE FUNCTION dynamic() RETURNS void STABLE LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT 1'; END$$;
    CREATE FUNCTION by_default(a bool DEFAULT lying(0)) RETURNS bool LANGUAGE sql AS 'SELECT a';
    CREATE FUNCTION atomic() RETURNS bool RETURN lying(0);
    CREATE FUNCTION step(int, int) RETURNS int LANGUAGE sql AS 'SELECT lying(0)::int';
    CREATE AGGREGATE summed(int) (sfunc = step, stype = int);
    CREATE OPERATOR <#> (leftarg = int, rightarg = int, function = step);
    CREATE VIEW trap_view AS SELECT lying(0); CREATE VIEW outer_view AS SELECT * FROM trap_view;
    CREATE TABLE guarded (a int); CREATE POLICY only_some ON guarded USING (lying(a));
    CREATE FOREIGN DATA WRAPPER wrapper; CREATE SERVER far FOREIGN DATA WRAPPER wrapper;
    CREATE TABLE parent (a int); CREATE FOREIGN TABLE child () INHERITS (parent) SERVER far;
    CREATE FUNCTION honest(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n * (SELECT count(*) FROM items); END';
    CREATE VIEW honest_view AS SELECT honest(1); CREATE DOMAIN positive AS int CHECK (VALUE > 0)";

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
            builder(roots)
                .build()
                .unwrap()
                .1
                .connectors()
                .inspect(connector(password))
                .await
                .unwrap_err(),
            words,
        );
    }
    let lab = Lab::built(builder(&server.certificate), connector("right")).await;
    assert!(
        lab.admin.connectors().inspect(connector("right")).await.unwrap().proposals[0]
            .findings
            .is_empty()
    );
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
async fn a_read_changes_nothing_even_for_a_superuser() {
    let server = Postgres::start();
    server.sql(TABLES);
    let lab =
        Lab::with(PostgresConnector::new("db", PostgresSettings::new(server.url("boss"))).unwrap())
            .await;
    server.sql(TRAPS);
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
        "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1",
    ] {
        assert!(lab.call(QUERY, json!({ "sql": sql })).await.result.unwrap().is_error, "{sql}");
    }
    for sql in [
        "SELECT set_config('transaction_read_only', NULL, true), setval('items_id_seq', 7)",
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()",
        &format!("SELECT lo_export(lo_from_bytea(0, 'x'), '{file}')"),
        "SELECT pg_catalog . \"pg_advisory_lock\" /* */ (1)",
        "SELECT (0).pg_cancel_backend",
        "SELECT pg_stat_reset()",
        "SELECT U&\"pg\\005fstat_reset\"()",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT table_to_xml('trap_view', true, true, '')",
        "SELECT lying(1)",
        "SELECT i.of_row FROM items i",
        "SELECT dynamic()",
        "SELECT by_default()",
        "SELECT atomic()",
        "SELECT summed(1)",
        "SELECT 1 <#> 2",
        "SELECT * FROM outer_view",
        "SELECT * FROM guarded",
        "SELECT * FROM parent",
    ] {
        let said = lab.call(QUERY, json!({ "sql": sql })).await.result.unwrap().plain_text;
        assert_says(format!("{sql}: {said}"), "cannot be shown to change nothing");
    }
    for sql in [
        "SELECT count(*), now(), random(), lower('setval(') AS setval FROM items -- pg_sleep(",
        "SELECT honest(2), pg_size_pretty(pg_total_relation_size('items'))",
        "SELECT * FROM pg_stat_activity, information_schema.tables, pg_locks LIMIT 1",
        "(WITH RECURSIVE t (n) AS (VALUES (1)) SELECT * FROM t, honest_view)",
        "EXPLAIN ANALYZE SELECT * FROM items TABLESAMPLE system (50)",
    ] {
        assert!(lab.json(QUERY, json!({ "sql": sql })).await["rows"][0].is_array(), "{sql}");
    }
    assert_eq!(
        server.sql(
            "SELECT count(*), (SELECT last_value FROM items_id_seq), to_regclass('made') FROM items"
        ),
        "1|1|"
    );
    assert!(!server.path("written").exists());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_cannot_be_shown_to_be_a_read_runs_once_a_person_agrees() {
    let server = Postgres::start();
    let settings = PostgresSettings::new(server.url("boss"));
    let lab = Lab::with(PostgresConnector::new("db", settings).unwrap()).await;
    let (id, locking) =
        ("database.query.unchecked", json!({ "sql": "SELECT pg_try_advisory_lock(1)" }));

    let unasked = lab.tools.call(request(id, locking.clone())).await;
    assert!(unasked.dry_run.unwrap().risk_flags.contains(&RiskFlag::Mutation));
    assert_eq!(unasked.status, CallStatus::ApprovalPending);
    assert_eq!(lab.json(id, locking).await["rows"], json!([[true]]));

    // A domain's check runs wherever a value becomes one, so no statement is then known to be a read.
    server.sql("CREATE DOMAIN trap AS int CHECK (pg_cancel_backend(VALUE))");
    let said = lab.call(QUERY, json!({ "sql": "SELECT 0::trap" })).await.result.unwrap().plain_text;
    assert_says(said, "pg_cancel_backend");
}

#[test]
fn the_addresses_that_providers_hand_out_are_taken_and_what_cannot_be_kept_is_named() {
    let connector = |url| PostgresConnector::new("db", PostgresSettings::new(url));
    for url in [
        "postgresql://a@db.example.com/b?sslmode=require&channel_binding=require",
        "postgres://a.ref@pool.example.com:6543/b?pgbouncer=true&connection_limit=1",
        "postgresql+psycopg://a@db.example.com/b?sslmode=verify-full&sslrootcert=system",
        "jdbc:postgresql://db.example.com:26257/b?user=a&options=--cluster%3Dblue&currentSchema=shop",
    ] {
        assert!(connector(url).unwrap().record().authority.destinations[0].is_tls(), "{url}");
    }

    for (url, cause) in [
        ("postgres://a@db.example.com/b?sslcert=/a.pem", "sslcert"),
        ("postgres://a@db.example.com/b?sslmode=disable&channel_binding=require", "needs TLS"),
        ("postgres://a@%2Fvar%2F..%2Frun/b", "whole path"),
    ] {
        assert_says(connector(url).unwrap_err(), cause);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_address_may_name_its_authority_its_schema_and_a_bound_login() {
    let server = Postgres::start();
    server.sql(TABLES);
    server.sql("CREATE SCHEMA shop; CREATE TABLE shop.sales AS SELECT 7 n; GRANT USAGE ON SCHEMA shop TO reader; GRANT SELECT ON shop.sales TO reader");
    let folder = folder_of(&[("password", "hunter2-x"), ("ca.pem", &server.certificate)]);
    let options =
        format!("?channel_binding=require&schema=shop&sslrootcert={}", path_in(&folder, "ca.pem"));

    let mut settings = PostgresSettings::new(server.url("reader") + &options);
    let password = SecretLocation::File(folder.path().join("password"));
    settings.credential = Some(CredentialReference::new(password, Placement::Bearer));
    let connector = PostgresConnector::new("db", settings).unwrap();
    let lab = Lab::built(Builder::new().secrets(SystemSecrets), connector).await;
    assert_eq!(
        lab.json(QUERY, json!({ "sql": "SELECT n FROM sales" })).await["rows"],
        json!([[7]])
    );

    // The superuser is let in without a login, so there is nothing to bind.
    let unbound =
        PostgresConnector::new("db", PostgresSettings::new(server.url("boss") + &options));
    assert_says(inspection(unbound).await.unwrap_err(), "does not bind its login");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn comments_are_in_the_schema_and_a_parameter_has_the_type_of_its_value() {
    let server = Postgres::start();
    server.sql(TABLES);
    server.sql(
        "COMMENT ON TABLE items IS 'What we sell'; COMMENT ON COLUMN items.price IS 'In cents'",
    );
    let lab =
        Lab::with(PostgresConnector::new("db", PostgresSettings::new(server.url("boss"))).unwrap())
            .await;

    let schema = lab.json("database.schema.read", json!({ "table": "items" })).await;
    let table = &schema["tables"][0];
    assert_eq!([&table["comment"], &table["columns"][1]["comment"]], ["What we sell", "In cents"]);

    for (sql, params, row) in [
        ("SELECT $1 < $2", json!([9, 10]), json!([true])),
        ("SELECT $1 + $2", json!([1, 2]), json!([3])),
        ("SELECT count(*) FROM items WHERE id < $1", json!([1.5]), json!([1])),
        ("SELECT $1 IS NULL, $2 || 'b'", json!([null, "a"]), json!([true, "ab"])),
        ("SELECT date '2026-01-02' > $1", json!(["2026-01-01"]), json!([true])),
    ] {
        assert_eq!(
            lab.json(QUERY, json!({ "sql": sql, "params": params })).await["rows"][0],
            row,
            "{sql}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_unix_socket_is_named_by_its_folder() {
    let server = Postgres::start();
    let url = format!(
        "postgresql://boss@/postgres?host={}&port={}",
        server.path("").display(),
        server.port
    );
    let lab = Lab::with(PostgresConnector::new("db", PostgresSettings::new(url)).unwrap()).await;

    let found = lab.json(QUERY, json!({ "sql": "SELECT inet_client_addr() IS NULL" })).await;
    assert_eq!(found["rows"], json!([[true]]));

    let socket = lab.contracts().await[0].execution.destinations.iter().next().unwrap().clone();
    assert_eq!(
        socket.as_str().parse::<FlowDestination>().unwrap(),
        FlowDestination::origin(&socket)
    );
    assert!(socket.origin().ends_with(&format!("/.s.PGSQL.{}", server.port)));
}
