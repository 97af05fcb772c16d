//! `serve`.

use std::process::ExitCode;
use std::time::Duration;

use gcs_capability::{
    Event, Health, Host, McpServer, SecretLocation, ServeSettings, ToolIntermediary, ToolMode,
};

use super::signals::drained;
use super::{fence, serve_http};
use crate::advice;
use crate::arguments::Serve;
use crate::console::Console;
use crate::failure::{Failure, Outcome};
use crate::format::contract::changes;
use crate::format::count;
use crate::format::credential::is_present;
use crate::format::session::{STDIO_SESSION, reset_advice};
use crate::home::{Location, new_session, open_and_warn, unless_damaged, warn};
use crate::terminal::Ui;

pub(super) async fn serve(home: &Location, ui: &Ui, options: Serve) -> Outcome {
    if options.no_auth && options.http.is_some_and(|address| !address.ip().is_loopback()) {
        return Err(Failure::usage("--no-auth is for loopback addresses only"));
    }

    if options.http.is_some() {
        allow_more_files();
    }
    let builder = match options.http {
        // Over HTTP, a token says which tenant is calling.
        Some(_) => home.builder().serve_all_tenants(),
        // One client's server may hold that client's work, such as an open browser, however long it rests.
        None => home.builder().adjust_limits(|limits| limits.connection_idle_ms = u64::MAX),
    };
    let host = open_and_warn(builder, ui).await?;
    warn_of_unset_variables(&host, ui).await?;

    let mut settings = ServeSettings::default();
    settings.tools = match options.tools.as_deref() {
        Some("all") => ToolMode::All,
        Some(_) => ToolMode::Search,
        None => ToolMode::Auto,
    };
    let interval = Duration::from_secs(options.refresh_every.into());
    settings.model_location = Some(options.model);
    settings.approve_in_client = !options.approve_elsewhere;
    settings.approval_wait = Duration::from_secs(options.approval_wait.into());
    settings.max_list_tokens = options.max_list_tokens;
    settings.scripts = !options.no_scripts;
    settings.repeats_structure = options.structured_content;
    settings.gemini_schemas = options.gemini_schemas;
    settings.max_result_bytes = options.max_result_bytes;
    settings.max_request_bytes =
        host.config().limits.max_argument_bytes.saturating_mul(3).max(1 << 20);
    settings.limits = host.config().limits.clone();

    let mut console_url = host.team().map(|team| team.settings().console_url());
    if let Some(port) = options.console {
        let console = Console::start(&host, port).await?;
        console_url.get_or_insert_with(|| console.url());
        ui.note(&format!("Sign in to the console, once, at {}", console.new_link()?));
    }
    settings.approval_url = console_url.as_ref().map(|url| format!("{url}/calls/"));
    if options.http.is_none() {
        let session = options.session.as_deref().unwrap_or(STDIO_SESSION);
        settings.reset_advice = Some(reset_advice(session));
        settings.shows_local_files = true;
    }
    let mut server = McpServer::new(host.tools().clone())
        .with_settings(settings)
        .with_forms(host.admin().right_to_answer());
    if let Some(sink) = host.span_sink() {
        server = server.with_spans(sink);
    }

    let served = tokio::select! {
        () = host.report(console_url.as_deref(), |warning| warn(ui, &warning)) => Ok(()),
        served = listen(&host, ui, &server, &options) => served,
        () = report_events(&host, ui) => Ok(()),
        () = host.follow(Some(interval), |warning| warn(ui, &warning)) => Ok(()),
    };
    host.admin().shut_down().await;
    super::monitoring::flush(&host, ui).await;
    served.map(|()| ExitCode::SUCCESS)
}

/// Most systems start a process with room for 1,024 open files, and leave it to ask for more.
fn allow_more_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        // macOS allows no more.
        const WANTED: u64 = 10_240;

        let mut limit = getrlimit(Resource::Nofile);
        limit.current =
            limit.current.map(|current| current.max(WANTED.min(limit.maximum.unwrap_or(WANTED))));
        // If this fails, the server keeps fewer connections.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

async fn warn_of_unset_variables(host: &Host, ui: &Ui) -> Outcome<()> {
    for connector in unless_damaged(host.admin().connectors().list().await, ui)? {
        for location in
            connector.authority.credentials.values().map(|reference| &reference.location)
        {
            if matches!(location, SecretLocation::Env(_)) && is_present(location) == Some(false) {
                ui.warn(&format!(
                    "{} needs {location}, which is not set here; \
                     an MCP client passes on only the variables in its own settings",
                    connector.connector_id
                ));
            }
        }
    }
    Ok(())
}

async fn listen(host: &Host, ui: &Ui, server: &McpServer, options: &Serve) -> Outcome<()> {
    if let Some(address) = options.metrics {
        ui.note(&format!(
            "Metrics are at http://{}/metrics",
            super::monitoring::start(address, host.admin().clone()).await?
        ));
    }
    let mut caller = match (&options.session, options.http) {
        (_, Some(_)) => host.caller(),
        (Some(session), None) => host.caller().in_session(session),
        (None, None) => host.caller().in_session(STDIO_SESSION).in_run(new_session("start")),
    };
    if let Some(file) = &options.mandate {
        let only_caller = options.http.is_none().then_some(&caller);
        caller.mandate = Some(fence::set_up(host, ui, file, only_caller).await?);
    }

    let offered =
        count(unless_damaged(host.tools().tools(&caller).await, ui)?.len(), "approved contract");
    let Some(address) = options.http else {
        ui.note(&format!("Serving {offered} on standard input and output."));
        let served = tokio::select! {
            served = server.serve_stdio(caller.clone()) => served,
            () = drained(host.admin().clone()) => Ok(()),
        };

        // They end with this start in any case, so a store that fails here changes nothing.
        let _ = host.admin().mandates().end_run(&caller).await;
        return Ok(served?);
    };
    serve_http::listen(host, ui, server, options, (address, caller), &offered).await
}

/// Standard error is the person's: an MCP client logs it, and shows it to no model.
async fn report_events(host: &Host, ui: &Ui) {
    let mut events = host.tools().subscribe(host.admin().tenant());
    loop {
        let event = tokio::select! {
            biased;
            event = events.recv() => event,
            // Every call is an event, and waiting for each would wake this thread as often.
            () = std::future::ready(()) => {
                tokio::time::sleep(Duration::from_millis(20)).await;
                events.recv().await
            }
        };
        let Some(event) = event else { return };
        match event {
            Event::ApprovalRequested { approval_id, capability_id, caller, .. } => {
                ui.note(&format!(
                    "{} asks to call {capability_id}; see `gcs approvals show {approval_id}`",
                    caller.user
                ))
            }
            Event::HealthChanged { connector_id, health: Health::Unreachable, detail, .. } => {
                ui.warn(&format!("{connector_id} is unreachable: {}", detail.unwrap_or_default()));
            }
            Event::SandboxRefused { connector_id, refusals, .. } => {
                for refusal in &refusals {
                    ui.warn(&advice::on_refusal(refusal, Some(&connector_id)));
                }
            }
            Event::Drifted(report) => ui.warn(&format!("{}; see `gcs review`", changes(&report))),
            _ => {}
        }
    }
}
