//! Reaching the database, and bringing its tables up to date.

use deadpool_postgres::tokio_postgres::config::{Host, SslMode};
use deadpool_postgres::tokio_postgres::{Config, IsolationLevel};
use deadpool_postgres::{Manager, Pool};
use gcs_contract::{Destination, Error, ErrorKind, Reach, Result, SecretLocation};
use secrecy::ExposeSecret;

use super::{failed, no_state, unreachable};
use crate::base::blocking;
use crate::net::dial::tls_config;
use crate::secrets::{SecretRequest, SecretSource, SystemSecrets};

/// Each leads from one format to the next, and a store's format is how many it has had.
const MIGRATIONS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];
const POOL_SIZE: usize = 16;

/// No error quotes the URL, which may hold a password.
pub(super) fn parse(url: &str) -> Result<Config> {
    let parsed = without_foreign_options(url)?
        .replace("sslmode=verify-full", "sslmode=require")
        .replace("sslmode=verify-ca", "sslmode=require")
        .parse::<Config>();
    let mut config = parsed
        .ok()
        .filter(|it| !it.get_hosts().is_empty() && it.get_user().is_some())
        .ok_or_else(|| {
            Error::invalid("the store's address must be like postgres://user@host:5432/database")
        })?;
    let is_remote = |host: &Host| matches!(host, Host::Tcp(name) if !Destination::socket(name, 1, false).is_ok_and(|it| it.reach() == Reach::Loopback));
    if config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(if config.get_hosts().iter().any(is_remote) {
            SslMode::Require
        } else {
            SslMode::Disable
        });
    }
    config.application_name("gcs");
    Ok(config)
}

/// Providers hand out addresses with options for other languages' drivers, which ours would refuse.
fn without_foreign_options(url: &str) -> Result<String> {
    const FOREIGN: [&str; 6] = [
        "connection_limit=",
        "pgbouncer=",
        "pool_mode=",
        "pool_timeout=",
        "sslrootcert=system",
        "supa=",
    ];

    let Some((place, query)) = url.split_once('?') else { return Ok(url.into()) };
    let options =
        query.split('&').filter(|option| !FOREIGN.iter().any(|start| option.starts_with(start)));
    let options: Vec<_> = options.collect();

    if options.iter().any(|option| option.starts_with("sslrootcert=")) {
        return Err(Error::invalid(
            "the store's address cannot name sslrootcert; give that file as network.ca_file",
        ));
    }
    Ok(if options.is_empty() { place.into() } else { format!("{place}?{}", options.join("&")) })
}

pub(super) async fn open(
    mut config: Config,
    password: Option<&SecretLocation>,
    roots: Vec<u8>,
) -> Result<Pool> {
    if let Some(location) = password {
        let secret =
            SystemSecrets.resolve(&SecretRequest { location, caller: None, refresh: false }).await;
        config.password(
            secret
                .map_err(|error| {
                    Error::new(ErrorKind::Store, format!("the store has no password: {error}"))
                })?
                .expose_secret(),
        );
    }
    let is_tls = config.get_ssl_mode() != SslMode::Disable;
    let tls = tokio_postgres_rustls::MakeRustlsConnect::new(
        blocking(move || tls_config(is_tls, &roots)).await?,
    );
    let pool = Pool::builder(Manager::new(config, tls))
        .max_size(POOL_SIZE)
        .build()
        .map_err(|error| Error::new(ErrorKind::Store, error.to_string()))?;

    let mut client = pool.get().await.map_err(unreachable)?;
    let change = client
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted)
        .start()
        .await
        .map_err(failed)?;
    change.batch_execute("SELECT pg_advisory_xact_lock(1195594563, -2)").await.map_err(failed)?;

    let has_tables =
        "SELECT FROM pg_class WHERE relname = 'gcs_state' AND pg_table_is_visible(oid)";
    let mut format = 0;
    if !change.query_typed(has_tables, &[]).await.map_err(failed)?.is_empty() {
        let state =
            change.query_typed("SELECT format FROM gcs_state", &[]).await.map_err(failed)?;
        format = state.first().ok_or_else(no_state)?.try_get(0).map_err(failed)?;
    }
    let due = &MIGRATIONS[crate::store::readable_format(format, MIGRATIONS.len())?..];
    if !due.is_empty() {
        change
            .batch_execute(&format!(
                "{}; UPDATE gcs_state SET format = {}",
                due.join(";"),
                MIGRATIONS.len()
            ))
            .await
            .map_err(failed)?;
    }
    change.commit().await.map_err(failed).map(|()| pool)
}
