//! Standard input and output without a thread in between.

use tokio::io::{AsyncRead, AsyncWrite};

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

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

    let as_socket = |descriptor: BorrowedFd<'_>| {
        let stream = UnixStream::from(descriptor.try_clone_to_owned().ok()?);
        // Only a socket has an address.
        stream.local_addr().ok()?;
        Some(stream)
    };
    let input = as_socket(std::io::stdin().as_fd())?;
    let output = as_socket(std::io::stdout().as_fd())?;

    // Neither is made non-blocking until both are known to be sockets.
    let register = |socket: UnixStream| {
        socket.set_nonblocking(true).ok()?;
        tokio::net::UnixStream::from_std(socket).ok()
    };
    Some((register(input)?, register(output)?))
}
