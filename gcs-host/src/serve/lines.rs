//! One message on each line. Unlike `rmcp`'s own transport, this answers a request that it cannot read.

use std::io;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};

use super::envelope::{Envelope, Outline};
use super::message::{self, LARGE_BYTES};
use super::settings::ServeSettings;
use super::stdio::{Input, Output};

const BUFFER_BYTES: usize = 64 * 1024;

type Incoming = Result<ClientJsonRpcMessage, Box<(Envelope, ErrorData)>>;

pub(super) struct Lines {
    /// As a stream, it loses nothing when a wait for the next message is given up.
    incoming: BoxStream<'static, Incoming>,
    outgoing: AsyncRwTransport<RoleServer, Empty, Output>,
}

impl Lines {
    pub(super) fn new(input: Input, output: Output, settings: Arc<ServeSettings>) -> Self {
        let reader = Reader { input: BufReader::with_capacity(BUFFER_BYTES, input), settings };
        let incoming =
            stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)));
        Self {
            incoming: incoming.fuse().boxed(),
            outgoing: AsyncRwTransport::new_server(tokio::io::empty(), output),
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.outgoing.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let refused = match self.incoming.next().await? {
                Ok(message) => return Some(message),
                Err(refused) => *refused,
            };
            let (id, error) = match refused {
                // Whoever waits for it learns that it could not be read.
                (Envelope::Response(id), error) => {
                    return Some(ClientJsonRpcMessage::error(error, Some(id)));
                }
                (Envelope::Notice, _) => continue,
                (Envelope::Request(id), error) => (Some(id), error),
                (Envelope::Unknown, error) => (None, error),
            };

            // A task of its own is finished even if this wait is given up.
            tokio::spawn(self.send(ServerJsonRpcMessage::error(error, id))).await.ok()?.ok()?;
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing.close().await
    }
}

struct Reader {
    input: BufReader<Input>,
    settings: Arc<ServeSettings>,
}

impl Reader {
    /// `None` at the end of the input.
    async fn next(&mut self) -> Option<Incoming> {
        let most = self.settings.max_request_bytes;
        let mut line = Vec::new();
        while line.trim_ascii().is_empty() {
            line = self.read_up_to(most.saturating_add(1)).await?;
        }

        if line.len() > most {
            let mut outline = Outline::of(&line);
            while !line.ends_with(b"\n") {
                line = self.read_up_to(BUFFER_BYTES).await?;
                outline.add(&line);
            }
            return Some(Err(Box::new((outline.envelope(), message::too_long(&self.settings)))));
        }

        if line.len() < LARGE_BYTES {
            return Some(parse(&line, &self.settings));
        }
        let settings = Arc::clone(&self.settings);
        tokio::task::spawn_blocking(move || parse(&line, &settings)).await.ok()
    }

    /// The rest of the line, or so many bytes of it.
    async fn read_up_to(&mut self, most: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let count = (&mut self.input).take(most as u64).read_until(b'\n', &mut bytes).await.ok()?;
        (count > 0).then_some(bytes)
    }
}

fn parse(line: &[u8], settings: &ServeSettings) -> Incoming {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    message::parse(line, settings).map_err(|error| Box::new((Outline::of(line).envelope(), error)))
}
