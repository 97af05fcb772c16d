//! Tries the one thing that its arguments name, and fails if it is refused.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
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
            Path::new(&std::env::var(target).map_err(io::Error::other)?).join("a"),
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
        #[cfg(unix)]
        "fchmod" => File::open(target)?
            .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o777))?,
        "ftouch" => File::open(target)?.set_modified(std::time::UNIX_EPOCH)?,
        #[cfg(target_os = "linux")]
        "forbid" => return Err(run_without(target)),
        "race" => race(Path::new(target))?,
        "serve" => {
            let listener = std::net::TcpListener::bind(target)?;
            std::net::TcpStream::connect(target)?;
            listener.accept()?;
            std::thread::sleep(std::time::Duration::from_millis(400));
        }
        "hoard" => {
            let folder = std::env::var(target).map_err(io::Error::other)?;
            let mut file = File::create(Path::new(&folder).join("hoard"))?;
            loop {
                file.write_all(&[1; 1 << 20])?;
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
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

/// Has several threads make the same folders at once, as an installer does.
fn race(folder: &Path) -> io::Result<()> {
    let make = |thread: usize| {
        (0..100).try_for_each(|round| {
            std::fs::create_dir_all(folder.join(format!("{round}/a/b/{thread}")))
        })
    };

    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..4).map(|thread| scope.spawn(move || make(thread))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| io::Error::other("it panicked"))?)
    })
}

/// Becomes the command in the further arguments, on a system that forbids `call` and namespaces.
#[cfg(target_os = "linux")]
fn run_without(call: &str) -> io::Error {
    use std::os::unix::process::CommandExt;

    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let number =
        if call == "pidfd_getfd" { libc::SYS_pidfd_getfd } else { libc::SYS_process_vm_readv };
    let rules = [number, libc::SYS_unshare].map(|number| (number, Vec::new()));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);

    let forbidding = || -> Result<(), seccompiler::Error> {
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refusal, architecture)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    };
    if let Err(error) = forbidding() {
        return io::Error::other(error);
    }

    let mut words = std::env::args().skip(3);
    Command::new(words.next().unwrap_or_default()).args(words).exec()
}
