//! Reading a client's lines, within the limit on a message.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::batch;
use super::envelope::{Envelope, Outline};
use super::message::{self, LARGE_BYTES};
use super::settings::ServeSettings;
use super::shortcut::{QuickCall, Shortcuts};
use super::stdio::Input;

const BUFFER_BYTES: usize = 64 * 1024;

/// What one line holds.
#[derive(Default)]
pub(super) struct Incoming {
    pub(super) messages: Vec<ClientJsonRpcMessage>,
    /// The answers to the requests that could not be read.
    pub(super) refusals: Vec<ServerJsonRpcMessage>,
    pub(super) is_batch: bool,
    /// In place of all that: a call that takes the shortcut.
    pub(super) quick: Option<QuickCall>,
}

/// As a stream, they lose nothing when a wait for the next one is given up.
pub(super) fn lines_of(
    input: Input,
    settings: Arc<ServeSettings>,
    shortcuts: Arc<Shortcuts>,
) -> BoxStream<'static, Incoming> {
    let reader =
        Reader { input: BufReader::with_capacity(BUFFER_BYTES, input), settings, shortcuts };
    stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader))).fuse().boxed()
}

impl Incoming {
    fn of(line: &[u8], settings: &ServeSettings) -> Self {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let mut incoming = Self::default();

        let members =
            if batch::is_batch(line) { batch::split(line, settings) } else { Ok(vec![line]) };
        match members {
            Ok(members) => {
                incoming.is_batch = batch::is_batch(line);
                members.into_iter().for_each(|member| incoming.add(member, settings));
            }
            Err(error) => incoming.refuse(Envelope::Unknown, error),
        }
        incoming
    }

    fn add(&mut self, bytes: &[u8], settings: &ServeSettings) {
        match message::parse(bytes, settings) {
            Ok(message) => self.messages.push(message),
            Err(error) => self.refuse(Outline::of(bytes).envelope(), error),
        }
    }

    fn refuse(&mut self, envelope: Envelope, error: ErrorData) {
        match envelope {
            // Whoever waits for it learns that it could not be read.
            Envelope::Response(id) => self.messages.push(JsonRpcMessage::error(error, Some(id))),
            Envelope::Request(id) => self.refusals.push(JsonRpcMessage::error(error, Some(id))),
            Envelope::Unknown => self.refusals.push(JsonRpcMessage::error(error, None)),
            Envelope::Notice => {}
        }
    }
}

struct Reader {
    input: BufReader<Input>,
    settings: Arc<ServeSettings>,
    shortcuts: Arc<Shortcuts>,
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
            let mut incoming = Incoming::default();
            incoming.refuse(outline.envelope(), message::too_long(&self.settings));
            return Some(incoming);
        }

        if let Some(call) = self.shortcuts.begin(None, &line) {
            return Some(Incoming { quick: Some(call), ..Incoming::default() });
        }
        if line.len() < LARGE_BYTES {
            return Some(Incoming::of(&line, &self.settings));
        }
        let settings = Arc::clone(&self.settings);
        tokio::task::spawn_blocking(move || Incoming::of(&line, &settings)).await.ok()
    }

    /// The rest of the line, or so many bytes of it.
    async fn read_up_to(&mut self, most: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let count = (&mut self.input).take(most as u64).read_until(b'\n', &mut bytes).await.ok()?;
        (count > 0).then_some(bytes)
    }
}
