//! Reads a successful HTTP response, streamed or whole, within the limits.

use std::time::Duration;

use serde_json::Value;

use super::problem::Problem;
use super::sse::Events;
use super::wire::Reader;
use crate::domain::finding::Usage;
use crate::domain::limits::ANSWER_BYTES;

/// A stream wraps each few bytes of the answer in an envelope many times their size.
const STREAM_BYTES: usize = 16 * ANSWER_BYTES;
/// After one of these, a server need not close the connection.
const LAST_EVENTS: [&str; 3] = ["message_stop", "response.completed", "response.incomplete"];

pub enum Error {
    /// The server reported an error after its 200.
    Reported(Problem),
    TooLarge,
    /// It is not this API's format.
    Foreign(String),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Foreign(error.to_string())
    }
}

/// Feeds `reader`, and adds to `usage` on the way. A reply that breaks off or falls silent is no
/// error here: the reader then has no stop reason.
pub async fn receive(
    response: reqwest::Response,
    reader: &mut dyn Reader,
    longest_silence: Duration,
    usage: &mut Usage,
) -> Result<(), Error> {
    let mut response = Chunks { response, longest_silence };
    let mut sink = Sink { before: *usage, usage, reader, kept: 0 };
    // The content type is not trusted: compatible servers get it wrong in both directions.
    let mut body = Vec::new();
    while body.trim_ascii_start().is_empty() {
        let Some(chunk) = response.next().await else { return Ok(()) };
        body = chunk;
    }
    match body.trim_ascii_start().first() {
        Some(b'{' | b'[') => {
            while let Some(chunk) = response.next().await {
                body.extend(chunk);
                if body.len() > ANSWER_BYTES {
                    return Err(Error::TooLarge);
                }
            }
            sink.take_unless_cut(&body, |reader, reply| reader.whole(reply))
        }
        Some(b'<') => Err(Error::Foreign("it is a web page".into())),
        _ => stream(body, response, sink).await,
    }
}

async fn stream(first: Vec<u8>, mut response: Chunks, mut sink: Sink<'_>) -> Result<(), Error> {
    let (mut events, mut received, mut chunk) = (Events::default(), 0, Some(first));
    while let Some(bytes) = chunk {
        for data in events.push(&bytes) {
            if data == b"[DONE]" {
                return Ok(());
            }
            let event: Value = serde_json::from_slice(&data)?;
            let is_last = LAST_EVENTS.iter().any(|name| event["type"] == *name);
            sink.take(event, |reader, event| reader.event(event))?;
            if is_last {
                return Ok(());
            }
        }
        received += bytes.len();
        if received > STREAM_BYTES || events.pending() > ANSWER_BYTES {
            return Err(Error::TooLarge);
        }
        chunk = response.next().await;
    }
    let last = events.rest().filter(|data| !b"[DONE]".starts_with(data));
    last.map_or(Ok(()), |data| sink.take_unless_cut(&data, |reader, event| reader.event(event)))
}

struct Chunks {
    response: reqwest::Response,
    longest_silence: Duration,
}

impl Chunks {
    async fn next(&mut self) -> Option<Vec<u8>> {
        match tokio::time::timeout(self.longest_silence, self.response.chunk()).await {
            Ok(Ok(chunk)) => return chunk.map(Vec::from),
            Ok(Err(error)) => tracing::debug!("a model's reply broke off: {}", error.without_url()),
            Err(_) => tracing::warn!("a model's reply was silent for {:.0?}", self.longest_silence),
        }
        None
    }
}

type Feed = fn(&mut dyn Reader, Value) -> serde_json::Result<usize>;

struct Sink<'a> {
    reader: &'a mut dyn Reader,
    before: Usage,
    usage: &'a mut Usage,
    kept: usize,
}

impl Sink<'_> {
    fn take(&mut self, value: Value, feed: Feed) -> Result<(), Error> {
        if let Some(problem) = Problem::within(&value) {
            return Err(Error::Reported(problem));
        }
        self.kept += feed(self.reader, value)?;
        *self.usage = self.before;
        *self.usage += self.reader.usage();
        if self.kept > ANSWER_BYTES { Err(Error::TooLarge) } else { Ok(()) }
    }

    fn take_unless_cut(&mut self, json: &[u8], feed: Feed) -> Result<(), Error> {
        match serde_json::from_slice(json) {
            Err(error) if error.is_eof() => Ok(()),
            parsed => self.take(parsed?, feed),
        }
    }
}
