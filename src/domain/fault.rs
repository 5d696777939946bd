//! The one error that crosses folders: what failed, and what to do next.

use std::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Bad usage, or a request that the forge will never accept.
    InvalidInput,
    InvalidPolicy,
    NotFound,
    Conflict,
    Unauthorized,
    RateLimited,
    /// No clear answer came. A write that ends this way may have landed.
    Unavailable,
    TooLarge,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    /// What failed and what to do, on one line.
    pub fn with_hint(&self) -> String {
        format!("{}; {}", self.message, self.hint)
    }

    /// Whether it is an outage or a limit, as opposed to a refusal.
    pub fn is_transient(&self) -> bool {
        matches!(self.code, Code::Unavailable | Code::RateLimited)
    }
}

/// An error with all its causes, on one line.
pub fn chain(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let mut causes: Vec<String> = causes.map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}
