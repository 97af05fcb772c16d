//! Standard input and output without a thread in between.

use tokio::io::{AsyncRead, AsyncWrite};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) fn open() -> (Input, Output) {
    #[cfg(unix)]
    if let Some((input, output)) = sockets() {
        return (Box::new(input), Box::new(output));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    (Box::new(input), Box::new(output))
}

/// Node gives its children sockets, for which `rmcp` would fall back to blocking threads.
#[cfg(unix)]
fn sockets() -> Option<(tokio::net::UnixStream, tokio::net::UnixStream)> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |descriptor: BorrowedFd<'_>| {
        Some(UnixStream::from(descriptor.try_clone_to_owned().ok()?))
            .filter(|it| it.local_addr().is_ok())
    };
    let register =
        |socket: UnixStream| socket.set_nonblocking(true).and_then(|()| socket.try_into()).ok();
    let (input, output) = (socket(std::io::stdin().as_fd())?, socket(std::io::stdout().as_fd())?);
    register(input).zip(register(output))
}
