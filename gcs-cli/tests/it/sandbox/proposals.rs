//! What a person is told of a refusal, and that nothing is widened unasked.

use std::fs::File;
use std::io::{Read, Write};

use gcs_testing::mcp_fixture;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;

use super::*;
use crate::mcp::client::{Client, OLD};
use crate::mcp::eventually;

#[tokio::test]
async fn a_refusal_names_the_one_option_that_mends_it() {
    for machine in MACHINES {
        let gcs = bench(machine);
        let mock = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = mock.local_addr().unwrap().to_string();
        gcs.add_probe("p", "").await;

        for (action, target, option) in [
            ("read", "outside/file", format!("--allow-read {}", gcs.text_of_path("outside/file"))),
            ("write", "inside/new", format!("--allow-write {}", gcs.text_of_path("inside"))),
            ("tcp", &address, format!("--allow-host {address}")),
        ] {
            let arguments = json!({ "action": action, "target": target });
            let refused = gcs.run(&format!("call p.try --yes --args {arguments}")).await;
            assert_eq!(
                advised_options(&refused.stderr),
                [option.as_str()],
                "{machine:?}: {refused:?}"
            );

            gcs.ok(&format!("allow p {option}")).await;
            gcs.ok("approve *").await;
            gcs.attempt("p.try", action, target).await.expect(0, "done");
        }

        let arguments = json!({ "action": "read", "target": "home/node.key" });
        let refused = gcs.run(&format!("call p.try --yes --args {arguments}")).await;
        assert!(advised_options(&refused.expect(1, "No option allows").stderr).is_empty());
    }
}

#[tokio::test]
async fn behind_serve_the_model_hears_what_was_refused_and_only_the_person_the_command() {
    let gcs = bench(Machine::Ordinary);
    gcs.add_probe("p", "").await;
    let mut client = Client::start(&gcs, "serve", OLD, Value::Null).await;

    let result = client.call("p_look", json!({ "action": "read", "target": "outside/file" })).await;
    let shown = result["content"].to_string();
    assert!(
        shown.contains("did not allow the program to read") && !shown.contains("gcs allow"),
        "{shown}"
    );
    eventually("the person is told", async || {
        gcs.read("stderr").contains("gcs allow p --allow-read")
    })
    .await;
}

/// A server that needs the folder `inside`, and starts only if it reaches `mock`.
fn needy_server(gcs: &Gcs, mock: &std::net::TcpListener) -> String {
    std::fs::create_dir_all(gcs.path("tool/bin")).unwrap();
    std::fs::copy(mcp_fixture(), gcs.path("tool/bin/fixture")).unwrap();
    std::fs::hard_link(gcs.path("probe"), gcs.path("tool/bin/probe")).unwrap();

    let address = mock.local_addr().unwrap();
    let bin = gcs.text_of_path("tool/bin");
    gcs.write(
        "tool/bin/server",
        format!("#!/bin/sh -e\ncat $1/file >&2\n{bin}/probe tcp {address} >&2\nexec {bin}/fixture"),
    );
    set_mode(&gcs.path("tool/bin/server"), 0o755);
    format!("{bin}/server {}", gcs.text_of_path("inside"))
}

#[tokio::test]
async fn add_proposes_the_folder_that_is_named_and_the_host_that_is_asked_for() {
    let gcs = bench(Machine::AsItIs);
    let mock = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = needy_server(&gcs, &mock);

    // Nobody is there to confirm.
    let folder = format!("--allow-write {}", gcs.text_of_path("inside"));
    gcs.run(&format!("add mcp s -- {server}")).await.expect(1, &folder);
    assert!(
        !std::fs::read_to_string(gcs.path("home/gcs.toml")).unwrap_or_default().contains("inside")
    );

    let host = format!("--allow-host {}", mock.local_addr().unwrap());
    gcs.run(&format!("add mcp s --yes -- {server}")).await.expect(0, &folder).expect(0, &host);
    gcs.run("review").await.expect(0, "only the hosts listed here");
}

#[tokio::test]
async fn import_asks_at_a_terminal_and_takes_no_for_an_answer() {
    for (answers, is_added) in [(["y\n", "n\n"], false), (["y\n", "y\n"], true)] {
        let gcs = bench(Machine::AsItIs);
        let mock = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let server = needy_server(&gcs, &mock);
        let (command, folder) = server.split_once(' ').unwrap();
        gcs.write(
            "client.json",
            json!({ "mcpServers": { "s": { "command": command, "args": [folder] } } }).to_string(),
        );

        let mut keyboard =
            File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        pty::unlockpt(&keyboard).unwrap();
        let name = pty::ptsname(&keyboard, []).unwrap();
        let terminal =
            rustix::fs::open(&*name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
        let mut importing = gcs.command("import client.json");
        importing
            .stdin(terminal.try_clone().unwrap())
            .stdout(terminal.try_clone().unwrap())
            .stderr(terminal);
        let _child = importing.spawn().unwrap();
        drop(importing);

        let read_until = |keyboard: &mut File, end: &str| {
            let mut shown = Vec::new();
            while !shown.ends_with(end.as_bytes()) {
                let mut byte = [0];
                keyboard
                    .read_exact(&mut byte)
                    .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&shown)));
                shown.push(byte[0]);
            }
            String::from_utf8(shown).unwrap()
        };
        for (option, answer) in ["--allow-write", "--allow-host"].into_iter().zip(answers) {
            assert!(read_until(&mut keyboard, "Allow that? [y/N] ").contains(option));
            keyboard.write_all(answer.as_bytes()).unwrap();
        }
        read_until(
            &mut keyboard,
            if is_added { "reaches 127.0.0.1" } else { "--yes would allow it" },
        );

        let settings = std::fs::read_to_string(gcs.path("home/gcs.toml")).unwrap_or_default();
        assert_eq!(settings.contains(&mock.local_addr().unwrap().to_string()), is_added);
    }
}
