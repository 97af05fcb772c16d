//! Showing that a statement changes nothing, before it runs unasked.
//!
//! A read-only transaction is not enough. In one, a function can still move a sequence, end another
//! session or write a file. So every name that the statement can reach, through views, policies,
//! operators and other functions, is looked up in the server's catalog. Schemas and argument types
//! are ignored, which can only find too much.

use std::collections::BTreeSet;

use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::names::Names;
use crate::shared::sql::table::QueryError;

/// The capability that runs what this check refuses.
pub(super) const UNCHECKED: &str = "database.query.unchecked";

const READING_STATEMENTS: [&str; 6] = ["explain", "select", "show", "table", "values", "with"];
/// `EXPLAIN ANALYZE` runs what these begin, and some servers do so even in a read-only transaction.
const NOT_EXPLAINED: [&str; 5] = ["create", "declare", "execute", "into", "refresh"];
/// In a function, these begin what a read-only transaction allows, or what is built while it runs.
const NOT_IN_FUNCTIONS: [&str; 17] = [
    "analyse",
    "analyze",
    "call",
    "checkpoint",
    "cluster",
    "copy",
    "discard",
    "do",
    "execute",
    "listen",
    "load",
    "lock",
    "notify",
    "reindex",
    "reset",
    "set",
    "vacuum",
];
/// Compiled functions that are marked volatile only because their result varies. `*` ends a prefix.
const HARMLESS: [&str; 36] = [
    "array_sample",
    "array_shuffle",
    "bernoulli",
    "clock_timestamp",
    "current_query",
    "currval",
    "gen_random_bytes",
    "gen_random_uuid",
    "lastval",
    "pg_blocking_pids",
    "pg_current_wal_*",
    "pg_database_size",
    "pg_indexes_size",
    "pg_is_in_recovery",
    "pg_is_wal_replay_paused",
    "pg_last_*",
    "pg_lock_status",
    "pg_partition_*",
    "pg_relation_size",
    "pg_sequence_last_value",
    "pg_sleep*",
    "pg_stat_get_*",
    "pg_stat_statements",
    "pg_stat_statements_info",
    "pg_table_size",
    "pg_tablespace_size",
    "pg_total_relation_size",
    "pg_xact_commit_timestamp",
    "pg_xact_status",
    "random",
    "random_normal",
    "system",
    "timeofday",
    "uuid_generate_v*",
    "uuidv4",
    "uuidv7",
];
/// Compiled functions that are marked stable, but run a query or a view that a string names.
const RUN_QUERIES: [&str; 7] = [
    "connectby",
    "crosstab*",
    "database_to_xml*",
    "query_to_xml*",
    "schema_to_xml*",
    "table_to_xml*",
    "xpath_table",
];
/// The operators that `IN`, `BETWEEN`, `LIKE`, joins and the like stand for, without being written.
const IMPLIED_OPERATORS: &str = "<= >= <> !~~* !~*";

// Objects with an id below 16384 came with the server.
const FUNCTIONS: &str = "SELECT p.proname::text,
    CASE WHEN p.oid < 16384 OR l.lanname IN ('c', 'internal') THEN 'compiled' ELSE l.lanname::text END,
    p.provolatile = 'v' OR (p.oid >= 16384 AND l.lanname = 'internal' AND a.aggfnoid IS NULL
        AND EXISTS (SELECT FROM pg_proc b WHERE b.oid < 16384 AND b.prosrc = p.prosrc AND b.provolatile = 'v')),
    CASE WHEN p.oid < 16384 OR l.lanname IN ('c', 'internal') THEN ''
        WHEN p.prosrc = '' THEN substring(pg_get_functiondef(p.oid) FROM '\\n(?:BEGIN ATOMIC|RETURN ).*') ELSE p.prosrc END,
    CASE WHEN p.oid < 16384 THEN '' ELSE concat_ws(' ', pg_get_expr(p.proargdefaults, 0),
        (SELECT string_agg(quote_ident(s.proname) || '()', ' ') FROM pg_proc s WHERE s.oid IN (a.aggtransfn, a.aggfinalfn,
            a.aggcombinefn, a.aggserialfn, a.aggdeserialfn, a.aggmtransfn, a.aggminvtransfn, a.aggmfinalfn))) END,
    coalesce(p.proconfig::text ~* '(transaction_read_only|standard_conforming_strings)=', false)
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang LEFT JOIN pg_aggregate a ON a.aggfnoid = p.oid
    WHERE p.proname = ANY ($1::name[] || $2::name[])
    AND (p.proname = ANY ($1::name[]) OR (p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1))";
const RELATIONS: &str = "SELECT c.relname::text, c.relkind = 'f',
    concat_ws(' ', CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) END,
        (SELECT string_agg(pg_get_expr(polqual, polrelid), ' ') FROM pg_policy WHERE polrelid = c.oid AND polcmd IN ('r', '*')),
        (SELECT string_agg(quote_ident(k.relname), ' ') FROM pg_inherits JOIN pg_class k ON k.oid = inhrelid
            WHERE inhparent = c.oid AND (k.relkind = 'f' OR k.relhassubclass)))
    FROM pg_class c WHERE c.oid >= 16384 AND c.relname = ANY ($1::name[])";
/// What can run without its name being written: operators' and casts' functions, and domains' checks.
const UNNAMED: &str = "SELECT quote_ident(p.proname) || '()' FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE (l.lanname <> 'c' OR p.provolatile = 'v') AND p.oid IN (
        SELECT oprcode::oid FROM pg_operator WHERE oid >= 16384 AND strpos($1, oprname::text) > 0
        UNION SELECT castfunc FROM pg_cast WHERE oid >= 16384)
    UNION SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE oid >= 16384 AND contypid <> 0 AND conbin IS NOT NULL";

/// Fails unless `sql` can be shown to change nothing. It leaves the transaction as it found it.
pub(super) async fn check(client: &Client, sql: &str) -> Result<(), QueryError> {
    let statement = names_in(sql)?;
    if !READING_STATEMENTS.contains(&&*statement.first) {
        return Err(QueryError::Rejected(
            "the database is read-only: only SELECT, WITH, VALUES, TABLE, EXPLAIN and SHOW can run"
                .into(),
        ));
    }
    if statement.first == "explain"
        && let Some(word) = NOT_EXPLAINED.iter().find(|word| statement.words.contains(**word))
    {
        return Err(unproven(format!("it explains a statement with {}", word.to_uppercase())));
    }

    // The database's own objects must not stand in for the catalog's.
    client.batch_execute("SET LOCAL search_path = pg_catalog, pg_temp").await?;
    let mut seen = Names::default();
    let mut found = vec![statement];
    loop {
        let new = unseen(found, &mut seen);
        if new == Names::default() {
            break;
        }
        found = look_up(client, &new).await?;
    }
    Ok(client.batch_execute("ROLLBACK TO own").await?)
}

/// The names in `found` that were not `seen` before, which they now are.
fn unseen(found: Vec<Names>, seen: &mut Names) -> Names {
    let mut new = Names::default();
    let add = |names: BTreeSet<String>, seen: &mut BTreeSet<String>, new: &mut BTreeSet<String>| {
        new.extend(names.into_iter().filter(|name| seen.insert(name.clone())));
    };
    for names in found {
        add(names.all, &mut seen.all, &mut new.all);
        add(names.called, &mut seen.called, &mut new.called);
        add(names.selected, &mut seen.selected, &mut new.selected);
        add(names.operators, &mut seen.operators, &mut new.operators);
    }
    new
}

/// The names that these names lead to. Fails if one of them is not known to change nothing.
async fn look_up(client: &Client, names: &Names) -> Result<Vec<Names>, QueryError> {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned());
    let (all, called, selected) = (list(&names.all), list(&names.called), list(&names.selected));
    let operators = format!("{} {IMPLIED_OPERATORS}", list(&names.operators).join(" "));

    let of_functions: [(&(dyn ToSql + Sync), _); 2] =
        [(&called, Type::TEXT_ARRAY), (&selected, Type::TEXT_ARRAY)];
    let of_relations: [(&(dyn ToSql + Sync), _); 1] = [(&all, Type::TEXT_ARRAY)];
    let of_unnamed: [(&(dyn ToSql + Sync), _); 1] = [(&operators, Type::TEXT)];
    let (functions, relations, unnamed) = futures::try_join!(
        client.query_typed(FUNCTIONS, &of_functions),
        client.query_typed(RELATIONS, &of_relations),
        client.query_typed(UNNAMED, &of_unnamed),
    )?;

    let mut found = Vec::new();
    for function in &functions {
        found.extend(check_function(function)?);
    }
    for relation in &relations {
        if relation.try_get(1)? {
            let name: &str = relation.try_get(0)?;
            return Err(unproven(format!("it reaches the foreign table {name}")));
        }
        found.push(names_in(relation.try_get(2)?)?);
    }
    for expression in &unnamed {
        found.push(names_in(expression.try_get(0)?)?);
    }
    Ok(found)
}

/// The names in its body, and in its defaults and an aggregate's own functions.
fn check_function(row: &Row) -> Result<[Names; 2], QueryError> {
    let name: &str = row.try_get(0)?;
    let language: &str = row.try_get(1)?;
    let is_volatile: bool = row.try_get(2)?;
    let body = names_in(row.try_get(3)?)?;
    let further = names_in(row.try_get(4)?)?;
    let changes_our_settings: bool = row.try_get(5)?;

    // Only a superuser can add compiled code, so its marking is believed. Anybody can mark
    // other functions as they like, so those are read instead.
    let is_safe = match language {
        "compiled" if is_volatile => is_among(&HARMLESS, name),
        "compiled" => !is_among(&RUN_QUERIES, name),
        "sql" | "plpgsql" => !NOT_IN_FUNCTIONS.iter().any(|word| body.words.contains(*word)),
        _ => false,
    };
    if !is_safe || changes_our_settings {
        return Err(unproven(format!("it reaches the function {name}")));
    }
    Ok([body, further])
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == *pattern,
    })
}

fn names_in(sql: &str) -> Result<Names, QueryError> {
    Names::of(sql).ok_or_else(|| unproven("it has a name with Unicode escapes".into()))
}

fn unproven(why: String) -> QueryError {
    QueryError::Rejected(format!(
        "not run: this read-only statement cannot be shown to change nothing, since {why}. \
         If it is needed, {} runs it once a person agrees",
        UNCHECKED
    ))
}
