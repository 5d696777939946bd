//! What a caller can ask to get back from a child, and how a child can end.

use std::time::Duration;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// Which of a child's output to keep.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Capture {
    /// All of stdout. Printing more than `bytes` on either stream is an error.
    Answer { bytes: usize },
    /// The end of both streams, merged into `stderr`. It is kept even if the child is killed at
    /// `timeout`.
    Log { timeout: Duration },
}

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    /// Only the last few kilobytes.
    pub stderr: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exit(i32),
    Signal(i32),
    Timeout,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::Timeout => f.write_str("timed out"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not start: {0}")]
    NotStarted(String),
    #[error("printed more than {} MiB", limit >> 20)]
    TooMuchOutput { limit: usize },
    #[error("could not be supervised: {0}")]
    Supervision(#[from] io::Error),
}
