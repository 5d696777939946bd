//! Sends requests to a forge's API or git server. Retries where that is safe, waits out rate limits, tracks the
//! forge's clock, and turns failures into faults with a next step.

use std::borrow::Borrow;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder as _, ExponentialBuilder};
use jiff::Timestamp;
use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use url::Url;

use crate::domain::fault::{Code, Fault, Result, chain};
use crate::domain::text;
use crate::http::{self, Reply};

/// What a request is for. Its error messages are built from this.
#[derive(Clone, Copy, Debug)]
pub struct Purpose<'a> {
    /// The words after "cannot" in an error, such as `read pull request 12`.
    pub action: &'a str,
    /// The permission that it needs, as the forge names it.
    pub permission: &'a str,
    /// Whether sending it twice is harmless: true for reads and edits, false for creations.
    pub repeatable: bool,
}

/// Sends one forge's requests.
#[derive(Debug)]
pub struct Sender {
    host: String,
    deadline: Instant,
    /// How long a reply that reports a rate limit asks us to wait; `None` for any other reply.
    rate_limit: fn(&Reply) -> Option<Duration>,
    clock: Mutex<ClockReading>,
}

/// The forge's time in its last reply, and when that reply arrived.
#[derive(Clone, Copy, Debug)]
struct ClockReading {
    date: Timestamp,
    arrived: Instant,
}

const RATE_LIMIT_WAITS: usize = 5;
pub const TOO_LARGE_HINT: &str = "delete some comments, or continue in a new pull request";

impl Sender {
    pub fn new(
        server: &Url,
        deadline: Instant,
        rate_limit: fn(&Reply) -> Option<Duration>,
    ) -> Self {
        let clock = Mutex::new(ClockReading { date: Timestamp::now(), arrived: Instant::now() });
        Self { host: server.origin().ascii_serialization(), deadline, rate_limit, clock }
    }

    /// The forge's time: its last `Date` header, plus the time since.
    pub fn now(&self) -> Timestamp {
        let ClockReading { date, arrived } =
            *self.clock.lock().unwrap_or_else(PoisonError::into_inner);
        date.saturating_add(arrived.elapsed()).unwrap_or(date)
    }

    /// Sends a request and returns the reply, whatever its status, after waiting out any rate
    /// limit. A request that may have reached the forge is sent again only if it is repeatable.
    pub async fn exchange<T, F>(&self, purpose: Purpose<'_>, send: impl Fn() -> F) -> Result<T>
    where
        T: Borrow<Reply>,
        F: Future<Output = Result<T, http::Error>>,
    {
        let mut pauses = pauses().build();
        let mut waits = 0;
        loop {
            let result = send().await;
            if let Ok(reply) = result.as_ref().map(T::borrow) {
                if let Some(date) = reply.date() {
                    *self.clock.lock().unwrap_or_else(PoisonError::into_inner) =
                        ClockReading { date, arrived: Instant::now() };
                }
                if let Some(wait) = (self.rate_limit)(reply) {
                    waits += 1;
                    self.wait_out(purpose, wait, waits).await?;
                    continue;
                }
            }
            let may_retry = match result.as_ref().map(T::borrow) {
                Ok(reply) => reply.status.is_server_error() && purpose.repeatable,
                Err(http::Error::Transport(error)) => purpose.repeatable || error.is_connect(),
                Err(http::Error::Stalled) => purpose.repeatable,
                Err(http::Error::TooLarge(_) | http::Error::Client(_)) => false,
            };
            match pauses.next() {
                Some(pause) if may_retry => tokio::time::sleep(pause).await,
                _ => {
                    return result
                        .map_err(|error| self.unreachable(purpose, &error).caused_by(error));
                }
            }
        }
    }

    async fn wait_out(&self, purpose: Purpose<'_>, wait: Duration, count: usize) -> Result<()> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let seconds = wait.as_secs().max(1);
        if wait >= left || count > RATE_LIMIT_WAITS {
            return Err(Fault::new(
                Code::RateLimited,
                format!("cannot {}: {} is rate-limiting this token", purpose.action, self.host),
                format!("run again in {seconds} s, or allow more time with --deadline"),
            ));
        }
        tracing::warn!("{} is rate-limiting this token; waiting {seconds} s", self.host);
        tokio::time::sleep(wait).await;
        Ok(())
    }

    fn unreachable(&self, purpose: Purpose<'_>, error: &http::Error) -> Fault {
        let message = format!("cannot {} on {}: {}", purpose.action, self.host, chain(error));
        match error {
            http::Error::TooLarge(_) => Fault::new(Code::TooLarge, message, TOO_LARGE_HINT),
            http::Error::Transport(_) | http::Error::Stalled | http::Error::Client(_) => {
                Fault::new(
                    Code::Unavailable,
                    message,
                    "check the address, HTTPS_PROXY and SSL_CERT_FILE, then run again",
                )
            }
        }
    }

    /// The error for a reply that is not 2xx.
    pub fn refusal(&self, purpose: Purpose<'_>, reply: &Reply) -> Fault {
        let permission = purpose.permission;
        let (code, hint) = match reply.status {
            StatusCode::UNAUTHORIZED => {
                (Code::Unauthorized, "set RALLYGATE_TOKEN to a token that is valid there".into())
            }
            StatusCode::FORBIDDEN => {
                (Code::Unauthorized, format!("give the token the permission `{permission}`"))
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => (
                Code::NotFound,
                format!(
                    "check the repository and the target, and that the token has `{permission}`"
                ),
            ),
            StatusCode::CONFLICT => (Code::Conflict, "run again".into()),
            status if status.is_redirection() => (
                Code::NotFound,
                "the repository has moved; give its new address with --repo".into(),
            ),
            status if status.is_client_error() => {
                (Code::Conflict, "check that the repository is not archived or locked".into())
            }
            _ => (Code::Unavailable, "run again when the forge has recovered".into()),
        };
        let text = refusal_text(reply);
        let (action, status) = (purpose.action, reply.status);
        Fault::new(code, format!("cannot {action}: {} answered {status}: {text}", self.host), hint)
    }

    pub fn json<T: DeserializeOwned>(&self, purpose: Purpose<'_>, reply: &Reply) -> Result<T> {
        serde_json::from_slice(&reply.body).map_err(|error| {
            Fault::new(
                Code::Unavailable,
                format!(
                    "cannot {}: {} sent an unexpected reply: {error}",
                    purpose.action, self.host
                ),
                "check that --repo and --forge name the right server and kind of forge",
            )
            .caused_by(error)
        })
    }
}

/// The pauses before each new try of a request that failed.
pub fn pauses() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_jitter()
        .with_max_times(3)
}

/// The message in a reply that refuses a request.
pub fn refusal_text(reply: &Reply) -> String {
    let json = serde_json::from_slice::<serde_json::Value>(&reply.body).ok();
    let message = json.as_ref().and_then(|json| json["message"].as_str());
    quote(message.map_or(reply.body.as_slice(), str::as_bytes))
}

/// Escapes and shortens text from a forge, so that it is safe to print.
pub fn quote(words: impl AsRef<[u8]>) -> String {
    text::clip(text::escape(words.as_ref()).trim(), 300).into_owned()
}

pub fn client() -> Result<reqwest::Client> {
    http::client().map_err(no_client)
}

pub fn no_client(error: impl std::error::Error + Send + Sync + 'static) -> Fault {
    let message = format!("cannot set up HTTPS: {}", chain(&error));
    Fault::new(Code::Unavailable, message, "check HTTPS_PROXY and SSL_CERT_FILE").caused_by(error)
}

/// How long to wait if the reply has status 429. `default_wait` applies if it names no time.
pub fn too_many_requests(reply: &Reply, default_wait: Duration) -> Option<Duration> {
    (reply.status == StatusCode::TOO_MANY_REQUESTS)
        .then(|| reply.retry_after().unwrap_or(default_wait))
}
