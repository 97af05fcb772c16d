//! `serve --http`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use gcs_capability::host::TlsFiles;
use gcs_capability::{Caller, EndpointAccess, Host, McpEndpoint, McpServer};
use tokio::net::TcpListener;

use super::fence::Fencing;
use super::signals::drained;
use crate::arguments::Serve;
use crate::console;
use crate::failure::{Failure, Outcome};
use crate::home::unless_damaged;
use crate::terminal::Ui;

/// `caller` is who calls if no token is asked for, and has the fence of all callers.
pub(super) async fn listen(
    host: &Host,
    ui: &Ui,
    server: &McpServer,
    options: &Serve,
    (address, caller): (SocketAddr, Caller),
    offered: &str,
) -> Outcome<()> {
    let config = host.config();
    let endpoint = endpoint(host, server, options, caller).await?;

    let cannot = |error| Failure::io(format_args!("cannot listen on {address}"), &error);
    let listener = TcpListener::bind(address).await.map_err(cannot)?;
    let scheme = if options.tls_cert.is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}/mcp", listener.local_addr().map_err(cannot)?);

    ui.note(&format!("Serving {offered} at {url}"));
    if let Some(team) = &config.team {
        ui.note(&format!("People sign in at {}", team.console_url()));
    }
    ui.result(&serde_json::json!({ "url": url }), String::new);

    if !options.no_auth
        && config.identity.is_none()
        && unless_damaged(host.admin().tokens().list().await, ui)?.is_empty()
    {
        ui.warn("nobody has a token yet; make one with `gcs token create`");
    }
    if !address.ip().is_loopback() && options.tls_cert.is_none() {
        ui.warn("tokens and results cross the network unencrypted; give --tls-cert, or put a TLS proxy in front");
    }

    let overdue = async {
        drained(host.admin().clone()).await;
        tokio::time::sleep(Duration::from_secs(3)).await;
    };
    tokio::select! {
        served = endpoint.serve(listener, drained(host.admin().clone())) => Ok(served?),
        () = overdue => Ok(()),
    }
}

async fn endpoint(
    host: &Host,
    server: &McpServer,
    options: &Serve,
    caller: Caller,
) -> Outcome<McpEndpoint> {
    let access = match host.team() {
        Some(_) if options.no_auth => {
            return Err(Failure::usage("a team's server cannot do without tokens"));
        }
        None if options.no_auth => EndpointAccess::Anyone(Box::new(caller)),
        _ => EndpointAccess::Token(Arc::new(Fencing {
            inner: host.authenticator()?,
            fence: caller.mandate,
        })),
    };

    let mut endpoint = server.endpoint(access);
    for name in &options.allow_host {
        endpoint = endpoint.allow_host(name);
    }
    for origin in &options.allow_origin {
        endpoint = endpoint.allow_origin(origin);
    }
    if let Some((chain, key)) = options.tls_cert.as_ref().zip(options.tls_key.as_ref()) {
        endpoint = endpoint.with_tls(TlsFiles::open(chain, key)?);
    }

    let mut own_url = None;
    if let Some(team) = host.team() {
        if options.tls_cert.is_some() && team.settings().url.starts_with("http:") {
            return Err(Failure::usage("with --tls-cert, team.url must begin with https://"));
        }
        // Otherwise the first person to connect an account would find out.
        team.check_secrets().await?;
        own_url = Some(format!("{}/mcp", team.settings().url));
        endpoint =
            endpoint.under_path(team.settings().path())?.beside(console::for_team(host, team));
    }
    if let Some(identity) = &host.config().identity {
        let resource =
            identity.resource.as_ref().or(own_url.as_ref()).unwrap_or(&identity.audience);
        endpoint = endpoint
            .with_scopes(&identity.scopes)
            .map_err(|error| error.context("identity.scopes"))?
            .protected_by(&identity.issuer, resource)
            .map_err(|error| error.context("identity.resource"))?;
    }
    Ok(endpoint)
}
