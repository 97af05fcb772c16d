//! Writing to a client, one message on each line.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::SinkExt;
use rmcp::model::ServerJsonRpcMessage;
use tokio::sync::Mutex;
use tokio_util::bytes::{BufMut, BytesMut};
use tokio_util::codec::{Encoder, FramedWrite};

use super::stdio::Output;

/// How long the last line waits for a client that has stopped reading.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// So much may be gathered for one write.
const BUFFER_BYTES: usize = 64 * 1024;

/// What is to be written as one line.
pub(super) enum Line {
    One(Box<ServerJsonRpcMessage>),
    Batch(Vec<ServerJsonRpcMessage>),
    /// A message that is JSON already.
    Written(Vec<u8>),
}

/// As a sink, it leaves no half of a line when a write is given up. Clones share it.
#[derive(Clone)]
pub(super) struct LineWriter(Arc<Mutex<FramedWrite<Output, LineEncoder>>>);

impl LineWriter {
    pub(super) fn new(output: Output) -> Self {
        let mut sink = FramedWrite::new(output, LineEncoder);
        sink.set_backpressure_boundary(BUFFER_BYTES);
        Self(Arc::new(Mutex::new(sink)))
    }

    pub(super) async fn write(self, line: Option<Line>) -> io::Result<()> {
        match line {
            Some(line) => self.0.lock().await.send(line).await,
            None => Ok(()),
        }
    }

    /// Lets the other calls that have just ended add their lines, since each write wakes the client.
    pub(super) async fn write_with_others(self, line: Line) -> io::Result<()> {
        self.0.lock().await.feed(line).await?;
        tokio::task::yield_now().await;
        self.0.lock().await.flush().await
    }

    pub(super) async fn close(&self) -> io::Result<()> {
        let closing = async { self.0.lock().await.close().await };
        tokio::time::timeout(CLOSING_TIME, closing).await.unwrap_or(Ok(()))
    }
}

struct LineEncoder;

impl Encoder<Line> for LineEncoder {
    type Error = io::Error;

    fn encode(&mut self, line: Line, buffer: &mut BytesMut) -> io::Result<()> {
        match line {
            Line::One(message) => serde_json::to_writer(buffer.writer(), &message)?,
            Line::Batch(messages) => serde_json::to_writer(buffer.writer(), &messages)?,
            Line::Written(bytes) => buffer.extend_from_slice(&bytes),
        }
        buffer.put_u8(b'\n');
        Ok(())
    }
}
