//! `console`.

use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::signals::asked_to_stop;
use crate::console::Console;
use crate::failure::Outcome;
use crate::home::{Location, warn};
use crate::terminal::Ui;

pub(super) async fn run(home: &Location, ui: &Ui, port: u16) -> Outcome {
    let host = home.open_with_connectors(ui).await?;
    let console = Console::start(&host, port).await?;
    let link = console.new_link()?;
    // No browser is started: other users could read the link in its command line.
    ui.note("Sign in to the console, once, at");
    ui.result(&serde_json::json!({ "url": link }), || link.clone());
    let url = host.team().map_or_else(|| console.url(), |team| team.settings().console_url());
    tokio::select! {
        () = host.report(Some(&url), |warning| warn(ui, &warning)) => {}
        () = asked_to_stop() => {}
        () = offer_links(&console, ui), if ui.is_interactive() && !ui.json => {}
        () = host.follow(None, |warning| warn(ui, &warning)) => {}
    }
    host.admin().shut_down().await;
    Ok(ExitCode::SUCCESS)
}

async fn offer_links(console: &Console, ui: &Ui) {
    ui.note("Enter makes a new link, and Ctrl-C stops the console.");
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(_)) = lines.next_line().await {
        console.new_link().iter().for_each(|link| ui.print(link));
    }
    std::future::pending().await
}
