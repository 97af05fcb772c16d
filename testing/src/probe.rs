//! Tries the one thing that its arguments name, and fails if it is refused.

use std::io::{self, Write};
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().collect();
    let target = arguments.get(2).map_or("", String::as_str);
    match attempt(arguments.get(1).map_or("", String::as_str), target) {
        Ok(seen) => {
            println!("done {seen}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("refused: {error}");
            ExitCode::FAILURE
        }
    }
}

fn attempt(action: &str, target: &str) -> io::Result<String> {
    let mut kept = Vec::new();
    match action {
        "read" => return std::fs::read_to_string(target),
        "env" => return Ok(format!("{:?}", std::env::vars().collect::<Vec<_>>())),
        "argv" => return Ok(format!("{:?}", std::env::args().skip(2).collect::<Vec<_>>())),
        "list" => drop(std::fs::read_dir(target)?),
        "write" => std::fs::write(target, "written")?,
        "scratch" => std::fs::write(
            std::path::Path::new(&std::env::var(target).map_err(io::Error::other)?).join("a"),
            "",
        )?,
        "tcp" => drop(std::net::TcpStream::connect(target)?),
        "udp" => std::net::UdpSocket::bind("127.0.0.1:0")?.send_to(b"a", target).map(drop)?,
        #[cfg(unix)]
        "unix" => drop(std::os::unix::net::UnixStream::connect(target)?),
        #[cfg(unix)]
        "pair" => drop(std::os::unix::net::UnixDatagram::pair()?),
        #[cfg(unix)]
        "chmod" => {
            std::fs::set_permissions(target, std::os::unix::fs::PermissionsExt::from_mode(0o777))?
        }
        "sleep" => std::thread::sleep(std::time::Duration::from_secs(60)),
        "loop" => loop {
            std::hint::spin_loop();
        },
        "hog" => loop {
            kept.push(std::hint::black_box(vec![1_u8; 8 << 20]));
            std::thread::sleep(std::time::Duration::from_millis(5));
        },
        "flood" => loop {
            io::stdout().write_all(&[b'a'; 65536])?;
        },
        "breed" => {
            let children =
                (0..20).map(|_| Command::new(std::env::current_exe()?).arg("sleep").spawn());
            for mut child in children.collect::<io::Result<Vec<_>>>()? {
                child.wait()?;
            }
        }
        _ => return Err(io::Error::other("there is no such action")),
    }
    Ok(String::new())
}
