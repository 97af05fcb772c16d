//! One message on each line. Unlike `rmcp`'s own transport, this answers a request that it cannot read.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{BoxStream, StreamExt};
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::sync::mpsc;

use super::batch::OpenBatches;
use super::line_reader::{Incoming, lines_of};
use super::line_writer::{Line, LineWriter};
use super::settings::ServeSettings;
use super::shortcut::{Ending, QuickCall, Shortcuts};
use super::stdio::{Input, Output};

/// How long, once the input has ended, quick answers wait for a client that does not read them.
const LAST_ANSWERS_TIME: Duration = Duration::from_secs(5);

pub(super) struct Lines {
    incoming: BoxStream<'static, Incoming>,
    unread: VecDeque<ClientJsonRpcMessage>,
    batches: OpenBatches,
    outgoing: LineWriter,
    /// The requests that have left the shortcut. It ends once the input has, and all its calls.
    handed_over: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    /// It is gone once the input has ended.
    hand_over: Option<mpsc::UnboundedSender<ClientJsonRpcMessage>>,
}

impl Lines {
    pub(super) fn new(
        input: Input,
        output: Output,
        settings: Arc<ServeSettings>,
        shortcuts: Arc<Shortcuts>,
    ) -> Self {
        let (hand_over, handed_over) = mpsc::unbounded_channel();
        Self {
            incoming: lines_of(input, settings, shortcuts),
            unread: VecDeque::new(),
            batches: OpenBatches::default(),
            outgoing: LineWriter::new(output),
            handed_over,
            hand_over: Some(hand_over),
        }
    }

    /// Queues the messages, and returns the lines that are to be written at once.
    fn take_in(&mut self, incoming: Incoming) -> Vec<Line> {
        let Incoming { messages, refusals, is_batch, quick } = incoming;
        if let Some((call, hand_over)) = quick.zip(self.hand_over.clone()) {
            tokio::spawn(answer_quickly(call, self.outgoing.clone(), hand_over));
        }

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
        self.outgoing.clone().write(line)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.unread.is_empty() {
            if self.hand_over.is_none() {
                return tokio::time::timeout(LAST_ANSWERS_TIME, self.handed_over.recv())
                    .await
                    .ok()?;
            }

            let incoming = tokio::select! {
                biased;
                request = self.handed_over.recv() => return request,
                incoming = self.incoming.next() => incoming,
            };
            let Some(incoming) = incoming else {
                self.hand_over = None;
                continue;
            };

            // A task of its own is finished even if this wait is given up.
            let lines = self.take_in(incoming).into_iter();
            let writes: Vec<_> =
                lines.map(|line| tokio::spawn(self.outgoing.clone().write(Some(line)))).collect();
            for write in writes {
                write.await.ok()?.ok()?;
            }
        }
        self.unread.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing.close().await
    }
}

async fn answer_quickly(
    call: QuickCall,
    outgoing: LineWriter,
    hand_over: mpsc::UnboundedSender<ClientJsonRpcMessage>,
) {
    // A client that has gone is noticed by the end of its input.
    match call.run().await {
        Ending::Answered(message) => {
            let line = Line::Written(message);
            // The transport has one sender, and this call another.
            let _ = if hand_over.strong_count() > 2 {
                outgoing.write_with_others(line).await
            } else {
                outgoing.write(Some(line)).await
            };
        }
        Ending::Cancelled => {}
        Ending::GoesOn { request, call } => {
            if let Ok(ClientJsonRpcMessage::Request(mut request)) = serde_json::from_slice(&request)
            {
                request.request.extensions_mut().insert(call);
                let _ = hand_over.send(JsonRpcMessage::Request(request));
            }
        }
    }
}
