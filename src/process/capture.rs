//! Reads a child's output, up to a size limit.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt as _};

use super::Error;

/// How much of the end of stderr is kept.
const TAIL_BYTES: usize = 16 << 10;

/// Reads all of a stream into `kept`.
pub async fn read_all(
    stream: impl AsyncRead + Unpin,
    limit: usize,
    kept: &mut Vec<u8>,
) -> Result<(), Error> {
    stream.take((limit as u64).saturating_add(1)).read_to_end(kept).await?;
    if kept.len() > limit { Err(Error::TooMuchOutput { limit }) } else { Ok(()) }
}

/// Reads a stream to its end, and keeps only its last bytes.
pub async fn read_tail(
    mut stream: impl AsyncRead + Unpin,
    limit: usize,
    kept: &mut Vec<u8>,
) -> Result<(), Error> {
    let mut total = 0;
    loop {
        kept.reserve(TAIL_BYTES);
        let count = stream.read_buf(kept).await?;
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
        total += count;
        if total > limit {
            return Err(Error::TooMuchOutput { limit });
        }
        if count == 0 {
            return Ok(());
        }
    }
}

pub fn missing_pipe() -> io::Error {
    io::Error::other("the supervisor's output is not piped")
}
