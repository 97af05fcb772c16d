//! `console`.

use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::following::{asked_to_stop, follow_configuration};
use crate::console::Console;
use crate::failure::Outcome;
use crate::host::Location;
use crate::terminal::Ui;

pub(super) async fn run(home: &Location, ui: &Ui, port: u16) -> Outcome {
    let host = home.open()?;
    let applied = host.attach_all(ui).await?;
    let console = Console::start(&host, port).await?;
    let link = console.new_link()?;
    // No browser is started: other users could read the link in its command line.
    ui.note("Sign in to the console, once, at");
    ui.result(&serde_json::json!({ "url": link }), || link.clone());
    tokio::select! {
        () = asked_to_stop() => {}
        () = offer_links(&console, ui), if ui.is_interactive() && !ui.json => {}
        () = follow_configuration(&host, ui, applied, |it| it.tenant == host.tenant, None) => {}
    }
    host.admin.shut_down().await;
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
