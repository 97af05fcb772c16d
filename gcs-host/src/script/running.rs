//! One script from its start to its end: passing its calls on, and their answers back.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use gcs_contract::{ApprovalId, CallStatus, Error, ErrorKind, Result, ToolProposal};
use gcs_intermediary::{
    CallOutcome, CallRequest, Fork, Limits, NextPage, Place, ScriptRun, ToolIntermediary, blocking,
};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::engine;
use super::messages::{self, MAX_OPEN_CALLS, Message, Order};

/// What the fork needs besides the script's own memory, to read and write lines.
const SPARE_BYTES: usize = 128 << 20;
/// The fork gives way to other work, so it may need this many times its CPU time.
const SLOWNESS: u32 = 6;
const MAX_NOTES: usize = 10;

pub(super) struct Running {
    pub(super) run: ScriptRun,
    _fork: Fork,
    _place: Place,
    lines: FramedRead<OwnedReadHalf, LinesCodec>,
    writer: OwnedWriteHalf,
    unsent: VecDeque<u8>,
    ordered: usize,
    answered: u64,
    /// How many answers it had taken in when it last said that it needs another.
    idle_after: Option<u64>,
    /// The calls that wait for a person.
    waiting: Vec<(Order, ApprovalId)>,
    /// By the call that named each.
    pages: HashMap<u64, NextPage>,
    output: String,
    /// What its results lacked.
    notes: BTreeSet<String>,
}

/// How far a script has got.
pub(super) enum Progress {
    Suspended(ApprovalId),
    Ended { has_failed: bool },
}

/// A call that is over, or waits.
enum Called {
    Waits(Order, ApprovalId),
    Answered { id: u64, line: String, notes: Option<String>, next_page: Option<NextPage> },
}

impl Running {
    pub(super) async fn start(
        run: ScriptRun,
        code: &str,
        place: Place,
        limits: &Limits,
    ) -> Result<Self> {
        let (code, memory_bytes) = (code.to_owned(), limits.max_script_bytes);
        let seed = u32::from_str_radix(run.id().get(..8).unwrap_or_default(), 16)
            .unwrap_or(0)
            .cast_signed();
        let working = move |stream: &_| drop(engine::run(&code, seed, memory_bytes, stream));

        let cpu_seconds = limits.script_cpu_ms.div_ceil(1000).max(1);
        let (fork, stream) =
            Fork::start(cpu_seconds, memory_bytes.saturating_add(SPARE_BYTES) as u64, working)
                .await?;
        let stream = stream.set_nonblocking(true).and_then(|()| UnixStream::from_std(stream));
        let (reader, writer) = stream
            .map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?
            .into_split();

        Ok(Self {
            run,
            _fork: fork,
            _place: place,
            lines: FramedRead::new(
                reader,
                LinesCodec::new_with_max_length(limits.max_response_bytes),
            ),
            writer,
            unsent: VecDeque::new(),
            ordered: 0,
            answered: 0,
            idle_after: None,
            waiting: Vec::new(),
            pages: HashMap::new(),
            output: String::new(),
            notes: BTreeSet::new(),
        })
    }

    /// Lets it go on until it ends, or can do nothing without a person.
    pub(super) async fn drive(
        &mut self,
        tools: &dyn ToolIntermediary,
        request: &CallRequest,
        limits: &Limits,
    ) -> Progress {
        let run = self.run.clone();
        let make = |order, page| call(tools, request, &run, order, page, limits);
        let patience =
            Duration::from_millis(limits.script_cpu_ms.clamp(1000, u32::MAX.into())) * SLOWNESS;

        let mut calls = FuturesUnordered::new();
        for (order, _) in std::mem::take(&mut self.waiting) {
            let page = self.page_for(&order);
            calls.push(make(order, page));
        }

        let ending = loop {
            let is_idle = self.idle_after == Some(self.answered);
            if let Some((_, id)) = self.waiting.first().filter(|_| is_idle && calls.is_empty()) {
                return Progress::Suspended(id.clone());
            }

            let line = tokio::select! {
                line = self.lines.next() => line.and_then(std::result::Result::ok),
                written = self.writer.write_buf(&mut self.unsent), if !self.unsent.is_empty() => match written {
                    Ok(_) => continue,
                    Err(_) => None,
                },
                Some(called) = calls.next() => {
                    self.take_in(called);
                    continue;
                }
                () = tokio::time::sleep(patience), if !is_idle || calls.is_empty() => None,
                () = request.cancelled() => break Err("it was cancelled".to_owned()),
            };

            match line.and_then(|line| serde_json::from_str(&line).ok()) {
                Some(Message::Idle(answered)) => self.idle_after = Some(answered),
                Some(Message::End { has_failed }) => break Ok(has_failed),
                Some(Message::Output(text))
                    if self.output.len() + text.len() < limits.max_response_bytes =>
                {
                    self.say(&text)
                }
                Some(Message::Call(_)) if self.ordered >= limits.max_script_calls => {
                    break Err(format!(
                        "it makes too many calls (limits.max_script_calls is {})",
                        limits.max_script_calls
                    ));
                }
                Some(Message::Call(order)) if calls.len() + self.waiting.len() < MAX_OPEN_CALLS => {
                    self.ordered += 1;
                    let page = self.page_for(&order);
                    calls.push(make(order, page));
                }
                _ => break Err(beyond_its_bounds(limits)),
            }
        };

        // A change that is under way is not cut off.
        while let Some(called) = calls.next().await {
            self.take_in(called);
        }
        self.finish(ending, limits)
    }

    /// All that it has said, and what its model should know about that.
    pub(super) fn take_output(&mut self) -> String {
        for note in std::mem::take(&mut self.notes) {
            if !self.output.is_empty() {
                self.say(&note);
            }
        }
        std::mem::take(&mut self.output)
    }

    fn finish(&mut self, ending: std::result::Result<bool, String>, limits: &Limits) -> Progress {
        match &ending {
            Err(why) => self.say(&format!("It was stopped: {why}.")),
            Ok(true)
                if self
                    .output
                    .lines()
                    .last()
                    .is_some_and(|line| line.contains("out of memory")) =>
            {
                self.say(&format!("(limits.max_script_bytes is {})", limits.max_script_bytes));
            }
            Ok(_) => {}
        }

        let has_failed = ending.unwrap_or(true);
        if has_failed && self.run.has_changed() {
            self.say("What its calls have changed stays changed.");
        }
        Progress::Ended { has_failed }
    }

    fn take_in(&mut self, called: Called) {
        match called {
            Called::Waits(order, approval_id) => self.waiting.push((order, approval_id)),
            Called::Answered { id, line, notes, next_page } => {
                self.answered += 1;
                self.unsent.extend(line.as_bytes());
                self.pages.extend(next_page.map(|page| (id, page)));
                self.notes.extend(notes.filter(|_| self.notes.len() < MAX_NOTES));
            }
        }
    }

    fn page_for(&self, order: &Order) -> Option<NextPage> {
        self.pages.get(&order.after?).cloned()
    }

    fn say(&mut self, text: &str) {
        if !self.output.is_empty() {
            self.output.push('\n');
        }
        self.output += text;
    }
}

async fn call(
    tools: &dyn ToolIntermediary,
    request: &CallRequest,
    run: &ScriptRun,
    order: Order,
    page: Option<NextPage>,
    limits: &Limits,
) -> Called {
    let id = order.id;
    let (text, own_limits) = (order.arguments.clone(), limits.clone());

    let outcome = match blocking(move || own_limits.parse_json(text.as_bytes())).await {
        Err(error) => CallOutcome::denied(error.context("its arguments")),
        Ok(arguments) => {
            let mut proposal =
                ToolProposal::new(&order.tool, arguments).with_id(call_id(request, run, &order));
            proposal.reason = request.proposal().and_then(|own| own.reason.clone());

            let request = request.for_proposal(proposal).in_script(run);
            tools.call(page.iter().fold(request, CallRequest::for_page)).await
        }
    };

    if let (CallStatus::ApprovalPending, Some(approval_id)) = (outcome.status, &outcome.approval_id)
    {
        return Called::Waits(order, approval_id.clone());
    }
    let notes = outcome.result.as_ref().and_then(messages::notes);
    let next_page = outcome.next_page().cloned();

    // The engine takes an empty line for a failure, and ends.
    let line =
        blocking(move || Ok(messages::answer(id, &outcome))).await.unwrap_or_else(|_| "\n".into());
    Called::Answered { id, line, notes, next_page }
}

/// It starts as the script's own does, so that a host can tell on whose behalf its function runs.
fn call_id(request: &CallRequest, run: &ScriptRun, order: &Order) -> String {
    match request.proposal().filter(|own| !own.tool_call_id.is_empty()) {
        Some(own) => format!("{:.100}/{}", own.tool_call_id, order.id),
        None => format!("{:.8}/{}", run.id(), order.id),
    }
}

fn beyond_its_bounds(limits: &Limits) -> String {
    let Limits { script_cpu_ms, max_script_bytes, max_response_bytes, .. } = limits;
    format!(
        "it took too much time or memory, or said too much (limits.script_cpu_ms is {script_cpu_ms}, \
         max_script_bytes {max_script_bytes}, and max_response_bytes {max_response_bytes})"
    )
}
