//! A database's address, as hosting providers and the drivers of other languages write it.
//!
//! No message quotes it, since it may hold a password.

use std::path::Path;

use gcs_contract::{Destination, Error, Reach, Result};
use url::Url;

use super::session::Server;

/// These tune a client's pool or its own side of the connection, and change nothing that it reads.
const OF_OTHER_CLIENTS: &str = "application_name applicationname connect_timeout connecttimeout connection_limit \
    fallback_application_name keepalives keepalives_count keepalives_idle keepalives_interval pgbouncer pool_max_conns \
    pool_mode pool_timeout preparethreshold socket_timeout sslnegotiation sslsni statement_cache_size supa \
    target_session_attrs tcp_user_timeout uselibpqcompat";

pub(super) fn parse(text: &str) -> Result<Server> {
    // Java puts `jdbc:` before the scheme, and Python's libraries their driver's name after it.
    let text = text.trim().trim_start_matches("jdbc:");
    // A URL with a user must have a host, but this one may name it in the query.
    let url = Url::parse(&text.replacen("@/", "@localhost/", 1)).map_err(|_| malformed())?;
    if !matches!(url.scheme().split('+').next(), Some("postgres" | "postgresql")) {
        return Err(malformed());
    }
    if url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password") {
        return Err(Error::invalid(
            "the address holds a password, which would be stored; name a credential instead",
        ));
    }

    let decoded =
        |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
    let mut address = Address {
        host: decoded(url.host_str().unwrap_or_default()),
        port: url.port().unwrap_or(5432),
        user: decoded(url.username()),
        database: decoded(url.path().trim_start_matches('/')),
        ..Address::default()
    };
    for (name, value) in url.query_pairs() {
        address.set(&name.to_ascii_lowercase(), value.into())?;
    }
    address.into_server()
}

#[derive(Default)]
struct Address {
    host: String,
    port: u16,
    user: String,
    database: String,
    /// `None` leaves it to where the host is.
    is_tls: Option<bool>,
    roots_file: Option<String>,
    binds_channel: bool,
    options: Option<String>,
    search_path: Option<String>,
}

impl Address {
    fn set(&mut self, name: &str, value: String) -> Result<()> {
        match (name, &*value) {
            ("host", _) => self.host = value,
            ("port", _) => self.port = value.parse().map_err(|_| malformed())?,
            ("user", _) => self.user = value,
            ("dbname", _) => self.database = value,
            ("sslmode" | "ssl", "disable" | "false") => self.is_tls = Some(false),
            ("sslmode" | "ssl", "require" | "verify-ca" | "verify-full" | "true") => {
                self.is_tls = Some(true)
            }
            ("sslmode" | "ssl", "allow" | "prefer") | ("sslrootcert", "system") => {}
            ("sslrootcert", _) => self.roots_file = Some(value),
            ("channel_binding" | "channelbinding", "require") => self.binds_channel = true,
            ("channel_binding" | "channelbinding" | "gssencmode", "prefer" | "disable") => {}
            ("options", _) => self.options = Some(value),
            ("schema" | "currentschema" | "search_path", _) => self.search_path = Some(value),
            _ if OF_OTHER_CLIENTS.split_whitespace().any(|known| known == name) => {}
            _ => {
                let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                let name = if is_plain { name } else { "…" };
                return Err(Error::invalid(format!(
                    "the address's option {name:.30}, or its value, is not supported"
                )));
            }
        }
        Ok(())
    }

    fn destination(&self) -> Result<Destination> {
        // A folder stands for the socket in it, which has the port in its name.
        if self.host.starts_with('/') {
            let folder = self.host.trim_end_matches('/');
            return Destination::unix_socket(&format!("{folder}/.s.PGSQL.{}", self.port));
        }

        let is_remote =
            Destination::socket(&self.host, self.port, false)?.reach() != Reach::Loopback;
        let is_tls =
            self.is_tls.unwrap_or(is_remote || self.binds_channel || self.roots_file.is_some());
        Destination::socket(&self.host, self.port, is_tls)
    }

    fn into_server(self) -> Result<Server> {
        if self.host.is_empty() || self.user.is_empty() {
            return Err(malformed());
        }

        let to = self.destination()?;
        if self.binds_channel && !to.is_tls() {
            return Err(Error::invalid(
                "channel_binding=require needs TLS, which this address does not use",
            ));
        }

        let roots = self.roots_file.filter(|_| to.is_tls()).map(|path| read_roots(&path));
        Ok(Server {
            to,
            database: if self.database.is_empty() { self.user.clone() } else { self.database },
            user: self.user,
            credential: None,
            roots_pem: roots.transpose()?.unwrap_or_default(),
            binds_channel: self.binds_channel,
            options: self.options,
            search_path: self.search_path,
        })
    }
}

fn read_roots(path: &str) -> Result<String> {
    // The host may be started anywhere.
    if !Path::new(path).is_absolute() {
        return Err(Error::invalid("sslrootcert must be a whole path, from the root"));
    }
    gcs_intermediary::files::read_text(Path::new(path))
        .map_err(|error| error.context("sslrootcert"))
}

fn malformed() -> Error {
    Error::invalid("the address must be like postgres://user@host:5432/database")
}
