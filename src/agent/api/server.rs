//! Sends one request to a model's server, retries what a wait can mend, and words what it cannot.

use std::time::Duration;

use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret as _, SecretString};
use tokio::time::Instant;
use url::{Position, Url};

use super::problem::{Cause, Problem};
use super::receive::{self, receive};
use super::wire::{Dialect, Request, Stop, Turn};
use crate::agent::answer;
use crate::domain::fault::chain;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::ids::AgentName;
use crate::domain::limits::MIB;
use crate::domain::text::clip;
use crate::http::{self, Reply};

/// Retries after a wait of our own choosing, which starts at `FIRST_WAIT` and doubles.
const BLIND_RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// Retries after a wait that the server named.
const INVITED_RETRIES: u32 = 5;

pub struct Server {
    pub agent: AgentName,
    pub dialect: &'static dyn Dialect,
    pub base: Url,
    pub key: Option<Key>,
}

pub struct Key {
    pub variable: String,
    pub value: SecretString,
}

pub enum Error {
    /// The server's own error, which the caller may get round by asking differently.
    Reported(Problem),
    Unreachable(String),
    Failed(Failure),
}

impl Server {
    /// One finished turn. `negotiable` picks the errors that the caller wants back without retries.
    pub async fn turn(
        &self,
        request: &Request<'_>,
        time_left: Duration,
        negotiable: impl Fn(&Problem) -> bool,
        usage: &mut Usage,
    ) -> Result<Turn, Error> {
        let (start, mut retries) = (Instant::now(), 0);
        loop {
            let error = match self.send(request, usage).await {
                Err(Error::Reported(problem)) if negotiable(&problem) => {
                    return Err(Error::Reported(problem));
                }
                Err(error) => error,
                turn => return turn,
            };
            let left = time_left.saturating_sub(start.elapsed());
            let Some(wait) = wait(&error, retries).filter(|wait| *wait < left) else {
                return Err(Error::Failed(self.failure(error)));
            };
            tracing::info!("{}: trying again in {wait:.1?}: {}", self.agent, self.failure(error));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn send(&self, request: &Request<'_>, usage: &mut Usage) -> Result<Turn, Error> {
        let response =
            self.post(request)?.send().await.map_err(|error| unreachable(error.into()))?;
        if !response.status().is_success() {
            let reply = Reply::read(response, MIB).await.map_err(unreachable)?;
            return Err(Error::Reported(Problem::of(&reply)));
        }
        let mut reader = self.dialect.reader();
        receive(response, reader.as_mut(), usage).await.map_err(|error| match error {
            receive::Error::Reported(problem) => Error::Reported(problem),
            receive::Error::TooLarge => Error::Failed(answer::too_large()),
            receive::Error::Foreign(why) => {
                let cause =
                    format!("sent a reply that is not in its API's format ({})", self.quote(&why));
                Error::Failed(self.fail(
                    FailureKind::Unavailable,
                    &cause,
                    "check `api` and `base_url`",
                ))
            }
        })?;
        self.finished(reader.finish()).map_err(Error::Failed)
    }

    fn post(&self, request: &Request<'_>) -> Result<reqwest::RequestBuilder, Error> {
        let (path, query) = self.dialect.route(request);
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if let Some(query) = query {
            url.query_pairs_mut().append_pair(query.0, query.1);
        }
        let mut post = http::client().map_err(unreachable)?.post(url);
        let key = self.key.as_ref().map(|key| key.value.expose_secret());
        for (name, value) in self.dialect.headers(request, key) {
            let mut value = HeaderValue::try_from(value)
                .map_err(|error| Error::Unreachable(error.to_string()))?;
            value.set_sensitive(true);
            post = post.header(name, value);
        }
        Ok(post.json(&self.dialect.body(request)))
    }

    fn finished(&self, turn: Turn) -> Result<Turn, Failure> {
        let plain = |kind, cause: String| Failure::new(kind, format!("{} {cause}", self.host()));
        Err(match &turn.stop {
            Stop::Finished => return Ok(turn),
            Stop::OutputLimit => self.fail(
                FailureKind::CutOff,
                "cut the answer off at its limit of output tokens",
                "raise `max_output_tokens`",
            ),
            Stop::ContextFull => self.too_large("ran out of context during the answer"),
            Stop::Missing => {
                plain(FailureKind::CutOff, "ended its reply before the answer was finished".into())
            }
            Stop::Refused(why) => self.refused(&self.quote(why)),
            Stop::Other(reason) => plain(
                FailureKind::Malformed,
                format!("stopped for the reason `{}`, with no finished answer", self.quote(reason)),
            ),
        })
    }

    pub fn failure(&self, error: Error) -> Failure {
        let problem = match error {
            Error::Failed(failure) => return failure,
            Error::Reported(problem) => problem,
            Error::Unreachable(why) => {
                let cause = format!("could not be reached ({})", self.quote(&why));
                return self.fail(
                    FailureKind::Unavailable,
                    &cause,
                    "check the network, and `base_url`",
                );
            }
        };
        let said = match self.quote(&problem.words) {
            words if words.is_empty() => format!("HTTP {}", problem.status),
            words => format!("HTTP {}: {words}", problem.status),
        };
        let plain = |kind, rest: String| Failure::new(kind, format!("{} {rest}", self.host()));
        match (problem.cause, &self.key) {
            (Cause::RateLimit, _) => {
                let when = match problem.delay.map(|delay| delay.as_secs()) {
                    Some(seconds @ 1..) => format!("in {seconds} s"),
                    _ => "later".into(),
                };
                plain(
                    FailureKind::RateLimited,
                    format!(
                        "holds us to its rate limit ({said}); try again {when}, or raise the \
                         limit with the provider"
                    ),
                )
            }
            (Cause::QuotaSpent, _) => plain(
                FailureKind::QuotaSpent,
                format!(
                    "says that the quota or balance is spent ({said}); top it up with the \
                     provider, or give this seat a `fallback`"
                ),
            ),
            (Cause::Unauthorized, Some(Key { variable, .. })) => plain(
                FailureKind::Unauthorized,
                format!(
                    "refused the key ({said}); set {variable} to a key that may use this model"
                ),
            ),
            (Cause::Unauthorized, None) => self.fail(
                FailureKind::Unauthorized,
                &format!("wants a key ({said})"),
                "set `key_env`",
            ),
            (Cause::PromptTooLarge, _) => {
                self.too_large(&format!("finds the prompt too large ({said})"))
            }
            (Cause::Filtered, _) => self.refused(&said),
            (Cause::Outage, _) => {
                plain(FailureKind::Unavailable, format!("is failing ({said}); try again later"))
            }
            (Cause::NotFound, _) => self.fail(
                FailureKind::Unavailable,
                &format!("has no such model or route ({said})"),
                "check `model` and `base_url`",
            ),
            (Cause::Rejected, _) => self.fail(
                FailureKind::Unavailable,
                &format!("rejected the request ({said})"),
                "check the settings",
            ),
        }
    }

    fn too_large(&self, cause: &str) -> Failure {
        self.fail(
            FailureKind::PromptTooLarge,
            cause,
            "set `context_tokens` to what the model takes",
        )
    }

    fn refused(&self, why: &str) -> Failure {
        let message = format!(
            "{} refused to answer ({why}); if it keeps refusing, use another model or a `fallback`",
            self.host()
        );
        Failure::new(FailureKind::Refused, message)
    }

    /// A failure whose remedy lies in the agent's settings.
    fn fail(&self, kind: FailureKind, cause: &str, remedy: &str) -> Failure {
        Failure::new(kind, format!("{} {cause}; {remedy} in [agents.{}]", self.host(), self.agent))
    }

    /// Without the rest of the URL, which may hold a secret.
    fn host(&self) -> &str {
        &self.base[Position::BeforeHost..Position::AfterPort]
    }

    /// A server's words, fit to show: on one line, short, and without the key.
    pub fn quote(&self, words: &str) -> String {
        let mut words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        // A placeholder such as "x" is no secret, and hiding it would shred the words.
        let key = self.key.as_ref().map(|key| key.value.expose_secret());
        if let Some(key) = key.filter(|key| key.len() > 3) {
            words = words.replace(key, "[key]");
        }
        clip(&words, 300).into_owned()
    }
}

fn unreachable(error: http::Error) -> Error {
    Error::Unreachable(match error {
        http::Error::Transport(error) => chain(&error.without_url()),
        other => other.to_string(),
    })
}

/// How long to wait before the next try, if there is to be one.
fn wait(error: &Error, retries: u32) -> Option<Duration> {
    let named = match error {
        Error::Failed(_) => return None,
        Error::Unreachable(_) => None,
        Error::Reported(problem) => match (problem.cause, problem.should_retry) {
            (Cause::RateLimit | Cause::Outage, None | Some(true))
            | (Cause::Rejected, Some(true)) => problem.delay,
            _ => return None,
        },
    };
    match named {
        Some(delay) => (retries < INVITED_RETRIES).then_some(delay),
        // Jitter keeps the calls that one limit stopped together from coming back together.
        None => (retries < BLIND_RETRIES)
            .then(|| (FIRST_WAIT * (1 << retries)).mul_f64(1.0 + fastrand::f64() / 4.0)),
    }
}
