//! Sends notifications over HTTP.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use url::Url;

use super::notification::{Notification, Notifier};
use super::webhook;
use crate::domain::fault::{self, Code, Fault, Result};
use crate::domain::watch::Destination;
use crate::http;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Posts to URLs that it reads from environment variables.
pub struct HttpNotifier {
    variables: BTreeMap<String, String>,
    /// The URLs that have timed out, so that a sweep waits for each only once.
    timed_out: Mutex<BTreeSet<Url>>,
}

impl HttpNotifier {
    pub fn new(variables: BTreeMap<String, String>) -> Self {
        Self { variables, timed_out: Mutex::default() }
    }

    fn timed_out(&self) -> MutexGuard<'_, BTreeSet<Url>> {
        self.timed_out.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn variable(&self, name: &str) -> Result<&str> {
        self.variables
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
            .ok_or_else(|| {
                Fault::new(
                    Code::InvalidInput,
                    format!("{name} is not set"),
                    "pass it to the job that runs rallygate",
                )
            })
    }

    fn url(&self, name: &str) -> Result<Url> {
        let url = Url::parse(self.variable(name)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            Fault::new(
                Code::InvalidInput,
                format!("{name} holds no URL"),
                "set it to the target's address",
            )
        })
    }

    /// Sends the request, which is addressed to `url`, and reads only the status of the reply.
    async fn dispatch(&self, url: Url, request: reqwest::RequestBuilder) -> Result<()> {
        let no_answer = || undelivered(format!("it did not answer in {} s", TIMEOUT.as_secs()));
        if self.timed_out().contains(&url) {
            return Err(no_answer());
        }
        match request.timeout(TIMEOUT).send().await {
            // A redirect may have turned the POST into a GET, whose success means nothing.
            Ok(reply) if (reply.url().path(), reply.url().query()) != (url.path(), url.query()) => {
                Err(undelivered("it redirects to another address"))
            }
            Ok(reply) if reply.status().is_success() => Ok(()),
            Ok(reply) => Err(undelivered(format!("it answered {}", reply.status()))),
            Err(error) if error.is_timeout() => {
                self.timed_out().insert(url);
                Err(no_answer())
            }
            Err(error) => {
                // The URL is a secret, and for some services so is its host.
                let cause = fault::chain(&error.without_url());
                tracing::debug!(
                    "cause: {}",
                    cause.replace(url.host_str().unwrap_or_default(), "[host]")
                );
                Err(undelivered("it cannot be reached"))
            }
        }
    }
}

#[async_trait]
impl Notifier for HttpNotifier {
    async fn send(&self, to: &Destination, notification: &Notification<'_>) -> Result<()> {
        let (url, body, headers) = match to {
            Destination::Slack { url_env } => {
                let body = serde_json::json!({ "text": notification.text, "unfurl_links": false });
                (self.url(url_env)?, body.to_string(), Vec::new())
            }
            Destination::Webhook { url_env, secret_env } => {
                let body = webhook::body(notification);
                let headers = webhook::headers(
                    notification.id,
                    &body,
                    self.variable(secret_env)?,
                    Timestamp::now(),
                );
                let headers = headers.ok_or_else(|| {
                    let hint = "make one with `echo whsec_$(openssl rand -base64 32)`";
                    Fault::new(Code::InvalidInput, format!("{secret_env} is not in base64"), hint)
                })?;
                (self.url(url_env)?, body, headers.into())
            }
            Destination::Inbox | Destination::Issue { .. } => {
                return Err(undelivered("it is on the forge, and has no address"));
            }
        };
        let client =
            http::client().map_err(|error| undelivered(fault::chain(&error)).caused_by(error))?;
        let request = client.post(url.clone()).header("content-type", "application/json");
        let request =
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        self.dispatch(url, request.body(body)).await
    }
}

fn undelivered(why: impl Into<String>) -> Fault {
    Fault::new(Code::Unavailable, why, "a later run tries again")
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt as _;
    use tokio::net::TcpListener;
    use tokio::time::{self, Instant};

    use super::*;

    #[tokio::test]
    async fn a_target_that_accepts_and_never_answers_is_waited_for_once() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = Url::parse(&format!("http://{}/hook", listener.local_addr().unwrap())).unwrap();
        let (notifier, client) = (HttpNotifier::new(BTreeMap::new()), http::client().unwrap());
        let send =
            || time::timeout(TIMEOUT * 2, notifier.dispatch(url.clone(), client.post(url.clone())));
        // Once the request has arrived, the clock skips to the next timer.
        let keep_silent = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.read_u8().await.unwrap();
            time::pause();
            socket
        };

        let (first, _socket) = tokio::join!(send(), keep_silent);
        let given_up = Instant::now();
        let second = send().await;

        assert_eq!(first, Ok(Err(undelivered("it did not answer in 10 s"))));
        assert_eq!((second, Instant::now()), (first, given_up));
    }
}
