//! Small things that every other module needs, and that need none of them.

mod clock;
mod events;
mod limits;
mod node_keys;
mod output;
mod quota;
mod random;
mod report;
mod spans;
mod task;
mod turns;

pub use clock::{Clock, SystemClock};
pub(crate) use events::EventHub;
pub use events::{Event, Events, Health, Progress};
pub use limits::Limits;
pub(crate) use node_keys::NodeKeys;
pub use output::Output;
pub(crate) use quota::is_fair;
pub use quota::{Full, Place, Quota};
pub(crate) use random::random_hex;
pub use report::{DiscoveryReport, Skipped};
pub use spans::{OpenSpan, Span, SpanKind, SpanSink, TraceContext};
pub use task::blocking;
pub(crate) use task::{Priority, contained, cores, on_own_thread};
pub(crate) use turns::{LARGE_BYTES, Turn, Turns};
