//! A program's output, message by message.

use std::io;
use std::sync::Arc;

use futures::stream;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

use super::large::LargeResults;

/// `output` with each line as `large` admits it. A line of over `max_bytes` comes in pieces.
pub(super) fn admitted<R: AsyncRead + Send + Unpin + 'static>(
    output: R,
    max_bytes: usize,
    large: Arc<LargeResults>,
) -> impl AsyncRead + Send + Unpin + use<R> {
    let lines =
        stream::try_unfold((BufReader::new(output), true), move |(mut output, is_start)| {
            let large = Arc::clone(&large);
            async move {
                let mut line = Vec::new();
                let count =
                    (&mut output).take(max_bytes as u64).read_until(b'\n', &mut line).await?;

                let is_end = line.ends_with(b"\n");
                let line = if is_start && is_end { large.admit(line).await } else { line };
                Ok::<_, io::Error>((count > 0).then(|| (io::Cursor::new(line), (output, is_end))))
            }
        });
    StreamReader::new(Box::pin(lines))
}
