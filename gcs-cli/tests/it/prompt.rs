use std::fs::File;
use std::io::{Read, Write};

use rustix::pty::{self, OpenptFlags};

use crate::fixtures::*;

#[tokio::test]
async fn the_prompt_shows_the_request_and_ignores_what_was_typed_before_it() {
    let (gcs, server) = Gcs::with_shop().await;
    gcs.ok("approve shop.*").await;
    for (answer, code, requests) in [("n\n", 3, 0), ("l\n", 4, 0), ("y\n", 0, 1)] {
        let mut keyboard =
            File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
        let name = pty::ptsname(&keyboard, []).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let terminal = rustix::fs::open(&*name, flags, rustix::fs::Mode::empty()).unwrap();
        keyboard.write_all(b"y\n").unwrap();
        let mut command = gcs.command(r#"call shop.create_item --args {"name":"t\u001b[2Jea"}"#);
        command
            .stdin(terminal.try_clone().unwrap())
            .stdout(terminal.try_clone().unwrap())
            .stderr(terminal);
        let mut child = command.spawn().unwrap();
        drop(command);
        let mut shown = Vec::new();
        while !shown.ends_with(b"[l]ater: ") {
            let mut byte = [0];
            keyboard.read_exact(&mut byte).unwrap();
            shown.push(byte[0]);
        }
        let shown = String::from_utf8(shown).unwrap();
        assert!(
            shown.contains(&format!("POST {}/items", server.url())) && !shown.contains("\x1b[2J"),
            "{shown}"
        );
        keyboard.write_all(answer.as_bytes()).unwrap();
        assert_eq!(
            (child.wait().await.unwrap().code(), server.seen().len()),
            (Some(code), requests)
        );
    }
}
