//! QuickJS, as it runs in the fork.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Coerced, Context, Ctx, Function, Object, Runtime};

use super::messages::MAX_OPEN_CALLS;

const PRELUDE: &str = include_str!("prelude.js");
const PAGES: &str = include_str!("pages.js");
const STACK_BYTES: usize = 4 << 20;

/// The language without `performance` and weak references. Files, the network and timers are not in it.
type Language = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

/// Runs `code` to its end. If the engine fails, the stream ends without a word, and that is the report.
pub(super) fn run(
    code: &str,
    seed: i32,
    memory_bytes: usize,
    stream: &UnixStream,
) -> rquickjs::Result<()> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(memory_bytes.max(1));
    runtime.set_max_stack_size(STACK_BYTES);

    // A call that nobody awaits must not fail unseen.
    let unhandled = Rc::new(RefCell::new(Vec::new()));
    let tracked = Rc::clone(&unhandled);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, _, reason, is_handled| {
        let reason = reason.get::<Coerced<String>>().map(|text| text.0).unwrap_or_default();
        let mut reasons = tracked.borrow_mut();
        match reasons.iter().position(|earlier| *earlier == reason) {
            Some(at) if is_handled => drop(reasons.remove(at)),
            _ if is_handled => drop(reasons.pop()),
            _ => reasons.push(reason),
        }
    })));

    Context::custom::<Language>(&runtime)?.with(|context| {
        let outbox = Rc::new(RefCell::new(Vec::new()));
        let script = prepare(&context, seed, Rc::clone(&outbox))?;
        script.get::<_, Function<'_>>("start")?.call::<_, ()>((code,))?;

        let mut answers = BufReader::new(stream).lines();
        loop {
            context.drain_jobs().map_err(|_| rquickjs::Error::Unknown)?;
            let reason = unhandled.borrow().first().cloned();
            let is_over: bool = script.get::<_, Function<'_>>("rest")?.call((reason,))?;

            let mut stream = stream;
            stream.write_all(&outbox.take())?;
            let Some(answer) = (!is_over).then(|| answers.next()).flatten() else { return Ok(()) };
            script.get::<_, Function<'_>>("deliver")?.call::<_, ()>((answer?,))?;
        }
    })
}

/// The prelude's functions, whose lines gather in `outbox`.
fn prepare<'js>(
    context: &Ctx<'js>,
    seed: i32,
    outbox: Rc<RefCell<Vec<u8>>>,
) -> rquickjs::Result<Object<'js>> {
    let send = Function::new(context.clone(), move |line: String| {
        outbox.borrow_mut().extend(line.bytes().chain([b'\n']));
    })?;

    let function = |source: &str| {
        let mut options = EvalOptions::default();
        options.filename = Some("gateway".into());
        context.eval_with_options::<Function<'_>, _>(source, options)
    };
    function(PRELUDE)?.call((send, seed, MAX_OPEN_CALLS, function(PAGES)?))
}
