//! One message on each line. Unlike `rmcp`'s own transport, this answers a request that it cannot read.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::sync::Arc;

use futures::SinkExt;
use futures::stream::{BoxStream, StreamExt};
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::Mutex;
use tokio_util::bytes::{BufMut, BytesMut};
use tokio_util::codec::{Encoder, FramedWrite};

use super::batch::{Line, OpenBatches};
use super::line_reader::{Incoming, lines_of};
use super::settings::ServeSettings;
use super::stdio::{Input, Output};

/// How long the last line waits for a client that has stopped reading.
const CLOSING_TIME: std::time::Duration = std::time::Duration::from_secs(1);

pub(super) struct Lines {
    incoming: BoxStream<'static, Incoming>,
    unread: VecDeque<ClientJsonRpcMessage>,
    batches: OpenBatches,
    /// As a sink, it leaves no half of a line when a write is given up.
    outgoing: Arc<Mutex<FramedWrite<Output, LineEncoder>>>,
}

impl Lines {
    pub(super) fn new(input: Input, output: Output, settings: Arc<ServeSettings>) -> Self {
        Self {
            incoming: lines_of(input, settings),
            unread: VecDeque::new(),
            batches: OpenBatches::default(),
            outgoing: Arc::new(Mutex::new(FramedWrite::new(output, LineEncoder))),
        }
    }

    fn write(&self, line: Option<Line>) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let outgoing = Arc::clone(&self.outgoing);
        async move {
            match line {
                Some(line) => outgoing.lock().await.send(line).await,
                None => Ok(()),
            }
        }
    }

    /// Queues the messages, and returns the lines that are to be written at once.
    fn take_in(&mut self, incoming: Incoming) -> Vec<Line> {
        let Incoming { messages, refusals, is_batch } = incoming;
        let mut lines = Vec::new();

        if is_batch {
            let mut awaited = HashSet::new();
            for message in &messages {
                if let JsonRpcMessage::Request(request) = message {
                    awaited.insert(request.id.clone());
                }
            }
            lines.extend(self.batches.open(awaited, refusals));
        } else {
            lines.extend(refusals.into_iter().map(Box::new).map(Line::One));
        }

        for message in &messages {
            if let JsonRpcMessage::Notification(notice) = message
                && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                && let Some(id) = &cancelled.params.request_id
            {
                lines.extend(self.batches.cancel(id));
            }
        }

        self.unread.extend(messages);
        lines
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let line = self.batches.line_for(message);
        self.write(line)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.unread.is_empty() {
            let incoming = self.incoming.next().await?;

            // A task of its own is finished even if this wait is given up.
            let lines = self.take_in(incoming).into_iter();
            let writes: Vec<_> = lines.map(|line| tokio::spawn(self.write(Some(line)))).collect();
            for write in writes {
                write.await.ok()?.ok()?;
            }
        }
        self.unread.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        let closing = async { self.outgoing.lock().await.close().await };
        tokio::time::timeout(CLOSING_TIME, closing).await.unwrap_or(Ok(()))
    }
}

struct LineEncoder;

impl Encoder<Line> for LineEncoder {
    type Error = io::Error;

    fn encode(&mut self, line: Line, buffer: &mut BytesMut) -> io::Result<()> {
        serde_json::to_writer(buffer.writer(), &line)?;
        buffer.put_u8(b'\n');
        Ok(())
    }
}
