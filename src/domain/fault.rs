//! The one error type that crosses folders: what failed, why, and what to do next.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// The kind of a failure. It decides the exit code, and whether another try can help.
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub code: Code,
    /// What failed.
    pub message: String,
    /// What the user can do about it.
    pub hint: String,
    pub cause: Cause,
}

/// The lower-level error behind a fault, if there is one. Only `--verbose` shows it: it is never
/// posted or stored, and two faults that differ only in it are equal.
#[derive(Clone, Debug, Default)]
pub struct Cause(Option<Arc<anyhow::Error>>);

impl PartialEq for Cause {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Cause {}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), cause: Cause::default() }
    }

    #[must_use]
    pub fn caused_by(self, error: impl Into<anyhow::Error>) -> Self {
        Self { cause: Cause(Some(Arc::new(error.into()))), ..self }
    }

    /// The text of each error behind this one, from the outermost to the root cause.
    pub fn causes(&self) -> Vec<String> {
        let chain = self.cause.0.iter().flat_map(|error| error.chain());
        let mut causes: Vec<String> = chain.map(ToString::to_string).collect();
        causes.dedup();
        causes
    }

    /// The message and the hint on one line, as `message; hint`.
    pub fn with_hint(&self) -> String {
        format!("{}; {}", self.message, self.hint)
    }

    /// Whether a later try may succeed: true for an outage or a rate limit, false for a refusal.
    pub fn is_transient(&self) -> bool {
        matches!(self.code, Code::Unavailable | Code::RateLimited)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Fault {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.0.as_deref().map(AsRef::as_ref)
    }
}

/// An error with all its causes, on one line.
pub fn chain(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let mut causes: Vec<String> = causes.map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn causes_are_listed_to_the_root_and_change_nothing_else() {
        let plain = Fault::new(Code::Unavailable, "cannot merge", "run again");
        let fetch = Fault::new(Code::Unavailable, "cannot fetch", "check the address");
        let caused = plain.clone().caused_by(fetch.caused_by(std::io::Error::other("no route")));

        assert_eq!(caused.causes(), ["cannot fetch", "no route"]);
        assert_eq!(plain.causes(), [""; 0]);
        assert_eq!(caused.with_hint(), "cannot merge; run again");
        assert_eq!(caused, plain);
    }
}
