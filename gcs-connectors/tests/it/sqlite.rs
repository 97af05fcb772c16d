use gcs_connectors::*;
use gcs_contract::*;
use gcs_intermediary::{Builder, Limits};
use rusqlite::Connection;
use serde_json::json;

use crate::fixtures::*;

const QUERY: &str = "database.query.readonly";

/// Its application still has it open.
async fn shop(pragmas: &str) -> (tempfile::TempDir, Connection, Lab) {
    let folder = folder_of(&[]);
    let path = folder.path().join("sh#op é?.db");
    let database = Connection::open(&path).unwrap();
    let tables = "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT NOT NULL, parent REFERENCES items (id));
        INSERT INTO items VALUES (1, 'delete; drop', NULL), (9007199254740993, 'b', 1); CREATE VIEW broken AS SELECT * FROM gone;
        CREATE VIRTUAL TABLE words USING fts5 (text); INSERT INTO words VALUES ('hello you')";
    database.execute_batch(&format!("{pragmas}; {tables}")).unwrap();
    let (mut settings, mut limits) = (SqliteSettings::new(path), Limits::default());
    settings.queries.insert(
        "byName".into(),
        NamedQuery::new("Finds items.", "SELECT id FROM items WHERE name = ?1")
            .with_param("name", "string"),
    );
    (limits.call_timeout_ms, limits.max_response_bytes) = (3000, 100_000);
    (
        folder,
        database,
        Lab::built(Builder::new().limits(limits), SqliteConnector::new("shop", settings).unwrap())
            .await,
    )
}

#[tokio::test]
async fn reads_work_and_are_exact() {
    let (_folder, _database, lab) = shop("").await;
    let sql = "WITH t AS (SELECT * FROM items WHERE id > ?) SELECT id, name id, x'01' b, 1.5 f, NULL n FROM t; -- update";
    assert_eq!(
        lab.json(QUERY, json!({ "sql": sql, "params": [1] })).await,
        json!({ "columns": ["id", "id", "b", "f", "n"], "rows": [["9007199254740993", "b", { "base64": "AQ==" }, 1.5, null]], "truncated": false })
    );
    for sql in [
        "EXPLAIN QUERY PLAN SELECT * FROM items",
        "EXPLAIN SELECT 1",
        "PRAGMA table_info(items)",
        "SELECT * FROM words('hello')",
    ] {
        assert!(lab.json(QUERY, json!({ "sql": sql })).await["rows"][0].is_array(), "{sql}");
    }
    assert_eq!(
        lab.json("shop.by_name", json!({ "name": "delete; drop" })).await["rows"],
        json!([[1]])
    );
    assert_eq!(lab.json("shop.by_name", json!({ "name": "' OR 1 --" })).await["rows"], json!([]));
    let schema = lab.json("database.schema.read", json!({})).await;
    assert_eq!(
        [&schema["tables"][0]["columns"][2]["references"], &schema["skipped"][0]["source"]],
        ["items.id", "broken"]
    );
}

#[tokio::test]
async fn nothing_changes_the_file_or_makes_another() {
    let (folder, database, lab) = shop("PRAGMA journal_mode = WAL").await;
    drop(database);
    let content = || {
        std::fs::read_dir(folder.path())
            .unwrap()
            .map(|it| std::fs::read(it.unwrap().path()).unwrap())
            .collect::<Vec<_>>()
    };
    let (before, other) = (content(), path_in(&folder, "other.db"));
    for sql in [
        "WITH t AS (SELECT 1) DELETE FROM items RETURNING id",
        "SELECT 1; DELETE FROM items",
        &format!("ATTACH '{other}' AS other"),
        &format!("VACUUM INTO '{other}'"),
        "PRAGMA query_only = OFF",
        "PRAGMA hard_heap_limit = 1",
        "CREATE TEMP TABLE t (a)",
        "SELECT load_extension('x')",
        "-- nothing",
    ] {
        assert!(lab.call(QUERY, json!({ "sql": sql })).await.result.unwrap().is_error, "{sql}");
    }
    assert_eq!(content(), before);
}

#[tokio::test]
async fn a_file_that_its_application_holds_gives_what_is_committed() {
    for pragmas in [
        "journal_mode = WAL",
        "locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL",
        "locking_mode = EXCLUSIVE",
    ] {
        let (_folder, database, lab) = shop(&format!("PRAGMA {pragmas}")).await;
        database.execute_batch("BEGIN EXCLUSIVE; DELETE FROM items").unwrap();
        database.cache_flush().unwrap();
        assert_eq!(
            lab.json(QUERY, json!({ "sql": "SELECT count(*) FROM items" })).await["rows"],
            json!([[2]]),
            "{pragmas}"
        );
    }
}

#[tokio::test]
async fn rows_bytes_and_time_are_bounded() {
    let (_folder, _database, lab) = shop("").await;
    let endless = |what: &str| json!({ "sql": format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {what} FROM n") });
    for (what, count) in [("i", 1000), ("hex(zeroblob(10000))", 2)] {
        let found = lab.json(QUERY, endless(what)).await;
        assert_eq!(
            (found["rows"].as_array().unwrap().len(), &found["truncated"]),
            (count, &json!(true))
        );
    }
    assert_eq!(lab.error(QUERY, endless("max(i)")).await.kind(), ErrorKind::Timeout);
}

/// SQLite has one limit for a process, so this runs in one of its own.
#[test]
fn a_query_that_wants_gigabytes_or_a_deep_stack_fails_and_the_host_goes_on() {
    if std::env::var_os("IS_ALONE").is_none() {
        let name = format!(
            "sqlite::{}",
            std::thread::current().name().unwrap().rsplit("::").next().unwrap()
        );
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let output = alone.args(["--exact", &name]).env("IS_ALONE", "1").output().unwrap();
        return assert_says(String::from_utf8_lossy(&output.stdout), "1 passed");
    }

    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let folder = folder_of(&[("empty.db", "")]);
        let settings = SqliteSettings::new(folder.path().join("empty.db"));
        let lab = Lab::with(SqliteConnector::new("db", settings).unwrap()).await;

        let columns: Vec<_> =
            (0..1500).map(|at| format!("zeroblob(15000000 + {at}) || ''")).collect();
        let wide = format!("SELECT {}", columns.join(", "));
        assert_says(lab.error(QUERY, json!({ "sql": wide })).await, "too much memory");

        let chain: String =
            (1..3500).map(|at| format!(",t{at} AS(SELECT*FROM t{})", at - 1)).collect();
        let deep = format!("WITH t0 AS(SELECT 1){chain} SELECT*FROM t3499");
        assert!(lab.call(QUERY, json!({ "sql": deep })).await.attestation.is_some());
        assert_eq!(lab.json(QUERY, json!({ "sql": "SELECT 1" })).await["rows"], json!([[1]]));
    });
}

#[tokio::test]
async fn no_single_function_outlasts_the_deadline_and_slow_queries_pause_nobody() {
    let (_folder, _database, lab) = shop("").await;
    let letters = |count: usize| format!("replace(hex(zeroblob({})), '0', 'a')", count / 2);

    for sql in [
        format!("SELECT {} LIKE '%' || {} || 'b'", letters(90_000), letters(40_000)),
        format!("SELECT instr({}, {} || 'b')", letters(90_000), letters(40_000)),
        format!("SELECT ltrim({}, replace({}, 'a', 'b') || 'a')", letters(90_000), letters(90_000)),
    ] {
        let outcome = lab.call(QUERY, json!({ "sql": sql })).await;
        assert_says(outcome.result.unwrap().plain_text, "are too long");
    }

    let sql = "SELECT 'Tea' LIKE 't_a', 'a%' LIKE 'a!%' ESCAPE '!', instr('é-a', 'a'), trim('xax', 'x'), NULL GLOB '*'";
    assert_eq!(lab.json(QUERY, json!({ "sql": sql })).await["rows"], json!([[1, 1, 3, "a", null]]));
}

async fn reading(path: std::path::PathBuf) -> Lab {
    Lab::with(SqliteConnector::new("app", SqliteSettings::new(path)).unwrap()).await
}

#[tokio::test]
async fn no_row_is_missed_in_an_index_that_has_the_applications_own_order() {
    let folder = folder_of(&[]);
    let path = folder.path().join("app.db");
    let database = Connection::open(&path).unwrap();
    database.create_collation("backwards", |first, second| second.cmp(first)).unwrap();
    database
        .execute_batch(
            "CREATE TABLE plain (name TEXT COLLATE backwards); CREATE INDEX by_name ON plain (name);
            CREATE TABLE one_each (name TEXT COLLATE backwards UNIQUE);
            CREATE TABLE keyed (name TEXT COLLATE backwards PRIMARY KEY) WITHOUT ROWID;
            CREATE VIEW seen AS SELECT name FROM keyed;
            WITH n(i) AS (SELECT 100 UNION SELECT i + 1 FROM n WHERE i < 999) INSERT INTO plain SELECT 'n' || i FROM n;
            INSERT INTO one_each SELECT name FROM plain; INSERT INTO keyed SELECT name FROM plain",
        )
        .unwrap();
    let lab = reading(path).await;

    for table in ["plain", "one_each", "keyed", "seen"] {
        for (condition, count) in
            [("= 'n120'", 1), ("IN ('n101', 'n998')", 2), ("IS NOT NULL", 900)]
        {
            let sql = format!("SELECT count(*) FROM {table} WHERE name {condition}");
            assert_eq!(
                lab.json(QUERY, json!({ "sql": sql })).await["rows"],
                json!([[count]]),
                "{sql}"
            );
        }
    }

    let sorted =
        lab.json(QUERY, json!({ "sql": "SELECT name FROM plain ORDER BY name LIMIT 1" })).await;
    assert_says(&sorted["note"], "their order may differ");
    let direct =
        lab.call(QUERY, json!({ "sql": "SELECT * FROM main.keyed WHERE name = 'n120'" })).await;
    assert_says(direct.result.unwrap().plain_text, "could miss rows");
}

#[tokio::test]
async fn a_view_may_search_in_full_text_and_mathematics_is_there() {
    let (_folder, database, lab) = shop("").await;
    database
        .execute_batch("CREATE VIEW greetings AS SELECT text FROM words WHERE words MATCH 'hello'")
        .unwrap();

    let sql = "SELECT text, sqrt(16), pow(2, 10), floor(2.5), ln(-1) FROM greetings";
    assert_eq!(
        lab.json(QUERY, json!({ "sql": sql })).await["rows"],
        json!([["hello you", 4.0, 1024.0, 2.0, null]])
    );
}

#[tokio::test]
async fn a_copied_log_is_read_and_nothing_is_written_beside_it() {
    let (original, _database, _) = shop("PRAGMA journal_mode = WAL").await;
    let copy = folder_of(&[]);
    for suffix in ["", "-wal"] {
        let from = original.path().join(format!("sh#op é?.db{suffix}"));
        std::fs::copy(from, copy.path().join(format!("a.db{suffix}"))).unwrap();
    }

    let lab = reading(copy.path().join("a.db")).await;
    assert_eq!(
        lab.json(QUERY, json!({ "sql": "SELECT count(*) FROM items" })).await["rows"],
        json!([[2]])
    );
    assert_eq!(std::fs::read_dir(copy.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn the_comments_in_a_tables_definition_are_part_of_its_schema() {
    let (_folder, database, lab) = shop("").await;
    database.execute_batch("CREATE TABLE sales (amount INTEGER -- in cents\n)").unwrap();
    assert_says(lab.json("database.schema.read", json!({ "table": "sales" })).await, "in cents");
}
