//! HTTP with timeouts and bounded replies, for forges, git and model APIs alike.

pub mod sender;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

pub const USER_AGENT: &str = concat!("rallygate/", env!("CARGO_PKG_VERSION"));
/// How long a reply that has no overall timeout may pause.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Transport(#[from] reqwest::Error),
    #[error("the reply is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the server sent nothing for {} s", LONGEST_SILENCE.as_secs())]
    Stalled,
    /// A failure of a client library that wraps reqwest.
    #[error(transparent)]
    Client(Box<dyn std::error::Error + Send + Sync>),
}

/// The process's one client, so that TLS is set up once and connections are shared.
///
/// It obeys `HTTPS_PROXY`, `NO_PROXY`, `SSL_CERT_FILE` and `SSL_CERT_DIR`, and trusts the CA that a
/// GitLab runner trusts. It follows a redirect only within one origin, because keys travel in headers
/// that would follow it anywhere. It has no overall timeout: each request sets its own.
pub fn client() -> Result<reqwest::Client, Error> {
    static CLIENT: OnceLock<reqwest::Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client.clone());
    }
    if rustls::crypto::CryptoProvider::get_default().is_none() {
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is small and builds anywhere"
        )]
        // Losing this race means that the same provider is installed already.
        let _: Result<(), Arc<_>> = rustls::crypto::ring::default_provider().install_default();
    }
    let redirects = reqwest::redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        if stays && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
    });
    let client = reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(Duration::from_secs(10))
        .redirect(redirects)
        .tls_certs_merge(runner_certificates()?)
        .retry(reqwest::retry::never())
        .build()?;
    Ok(CLIENT.get_or_init(|| client).clone())
}

/// The certificates by which a GitLab runner knows its server.
fn runner_certificates() -> Result<Vec<reqwest::Certificate>, Error> {
    let path = std::env::var_os("CI_SERVER_TLS_CA_FILE").filter(|path| !path.is_empty());
    match path.map(std::fs::read) {
        None => Ok(Vec::new()),
        Some(Ok(pem)) => Ok(reqwest::Certificate::from_pem_bundle(&pem)?),
        // A job can pass the variable on to a container that lacks the file.
        Some(Err(error)) => {
            tracing::warn!("cannot read the file in CI_SERVER_TLS_CA_FILE: {error}");
            Ok(Vec::new())
        }
    }
}

/// Waits for the next part of a reply that may be of any length.
pub async fn unless_stalled<T, E: Into<Error>>(
    part: impl Future<Output = Result<T, E>>,
) -> Result<T, Error> {
    tokio::time::timeout(LONGEST_SILENCE, part).await.map_err(|_| Error::Stalled)?.map_err(E::into)
}

/// A whole reply, of any status.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Reads the body, and gives up as soon as it passes `limit` bytes.
    pub async fn read(mut response: reqwest::Response, limit: usize) -> Result<Self, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(Error::TooLarge(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The server's clock when it answered.
    pub fn date(&self) -> Option<Timestamp> {
        parse_date(self.header("date")?)
    }

    /// How long the server asks us to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        let seconds = |name, scale: f64| {
            let number: f64 = self.header(name)?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number * scale).ok()
        };
        seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
            let until = parse_date(self.header("retry-after")?)?;
            let wait = until.duration_since(self.date().unwrap_or_else(Timestamp::now));
            Some(wait.try_into().unwrap_or_default())
        })
    }
}

fn parse_date(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}
