//! One agent's server: its address and headers, and one request to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret as _, SecretString};
use url::{Position, Url};

use super::error::{Error, Wording};
use super::problem::Problem;
use super::receive::{self, receive};
use super::wire::{Request, Turn};
use super::{dialect, json};
use crate::agent::answer;
use crate::agent::command::host::Host;
use crate::agent::interface::{Env, unready};
use crate::domain::fault::chain;
use crate::domain::finding::{Failure, Usage};
use crate::domain::limits::MIB;
use crate::http::{self, Reply};
use crate::policy::{self, AgentSpec, Api, Auth, Connection};

pub struct Server {
    pub spec: AgentSpec,
    /// Whether it is the API's own vendor.
    pub is_vendor: bool,
    base: Url,
    connection: Connection,
    /// The policy's own headers.
    headers: HeaderMap,
    /// Every key and secret header value so far, to keep out of messages.
    secrets: Mutex<Vec<String>>,
    has_answered: AtomicBool,
}

impl Server {
    pub fn new(
        spec: &AgentSpec,
        api: Api,
        base_url: Option<&Url>,
        env: &Env,
    ) -> Result<Self, Failure> {
        let vendor = Url::parse(match api {
            Api::Anthropic => "https://api.anthropic.com",
            Api::OpenAi => "https://api.openai.com/v1",
            Api::Gemini => "https://generativelanguage.googleapis.com",
        });
        let vendor = vendor.map_err(|error| unready(error.to_string()))?;
        let base = base_url.unwrap_or(&vendor).clone();
        // A vendor's regional addresses are subdomains, such as eu.api.openai.com.
        let [host, vendor_host] = [&base, &vendor].map(|url| format!(".{}", url.authority()));
        let connection = spec.connection().cloned().unwrap_or_default();
        let (mut headers, mut secrets) = (HeaderMap::new(), Vec::new());
        for (name, value) in &connection.headers {
            let text = match value {
                policy::HeaderValue::Text(text) => text.clone(),
                policy::HeaderValue::Secret { env: variable } => {
                    let secret = header_secret(name, variable, env)?;
                    secrets.push(secret.clone());
                    secret
                }
            };
            insert(&mut headers, name, &text)?;
        }
        Ok(Self {
            spec: spec.clone(),
            is_vendor: host.ends_with(&vendor_host),
            base,
            connection,
            headers,
            secrets: Mutex::new(secrets),
            has_answered: AtomicBool::new(false),
        })
    }

    pub fn wording(&self) -> Wording<'_> {
        Wording {
            spec: &self.spec,
            host: &self.base[Position::BeforeHost..Position::AfterPort],
            secrets: self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone(),
        }
    }

    /// Whether any request has had a reply, even an error.
    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    /// Sends one request, and adds its tokens to `usage` as they are reported.
    pub async fn send(
        &self,
        request: &Request<'_>,
        key: Option<&SecretString>,
        longest_silence: Duration,
        usage: &mut Usage,
    ) -> Result<Turn, Error> {
        let silent = || Error::Broken(format!("sent nothing for {longest_silence:.0?}"));
        let sending = tokio::time::timeout(longest_silence, self.post(request, key)?.send());
        let response = sending.await.map_err(|_| silent())?.map_err(|it| unreachable(it.into()))?;
        self.has_answered.store(true, Ordering::Relaxed);
        if !response.status().is_success() {
            let reading = tokio::time::timeout(longest_silence, Reply::read(response, MIB));
            let reply = reading.await.map_err(|_| silent())?.map_err(unreachable)?;
            return Err(Error::Reported(Problem::of(&reply)));
        }
        let mut reader = dialect::of(request.protocol).reader();
        let received = receive(response, reader.as_mut(), longest_silence, usage).await;
        let turn = reader.finish();
        match received {
            Ok(()) => self.wording().stopped(&turn.stop).map_or(Ok(turn), Err),
            Err(receive::Error::Reported(problem)) => Err(Error::Reported(problem)),
            Err(receive::Error::TooLarge) => Err(Error::Failed(answer::too_large())),
            Err(receive::Error::Foreign(why)) => {
                Err(Error::Failed(self.wording().foreign_format(&why)))
            }
        }
    }

    fn post(
        &self,
        request: &Request<'_>,
        key: Option<&SecretString>,
    ) -> Result<reqwest::RequestBuilder, Error> {
        let dialect = dialect::of(request.protocol);
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(dialect.path(request));
        }
        let mut body = dialect.body(request);
        json::merge(&mut body, &self.connection.body);
        let headers = self.headers(request, key).map_err(Error::Failed)?;
        let post = http::client().map_err(unreachable)?.post(url).headers(headers);
        Ok(post.query(dialect.query(request)).query(&self.connection.query).json(&body))
    }

    fn headers(
        &self,
        request: &Request<'_>,
        key: Option<&SecretString>,
    ) -> Result<HeaderMap, Failure> {
        let (dialect, mut headers) = (dialect::of(request.protocol), HeaderMap::new());
        for (name, value) in dialect.headers(request) {
            insert(&mut headers, name, value)?;
        }
        if let Some(key) = key.map(SecretString::expose_secret) {
            let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
            if !secrets.iter().any(|known| known == key) {
                secrets.push(key.into());
            }
            match (self.connection.auth, dialect.key_header(request)) {
                (Some(Auth::ApiKey), _) => insert(&mut headers, "api-key", key)?,
                (None, Some(name)) => insert(&mut headers, name, key)?,
                (Some(Auth::Bearer), _) | (None, None) => {
                    insert(&mut headers, "authorization", &format!("Bearer {key}"))?;
                }
            }
        }
        headers.extend(self.headers.clone());
        Ok(headers)
    }
}

fn header_secret(header: &str, variable: &str, env: &Env) -> Result<String, Failure> {
    let value = Host::new(env).var(variable).unwrap_or_default().to_string_lossy();
    match value.trim() {
        "" => Err(unready(format!(
            "{variable} is not set; set it to the value of the header `{header}`"
        ))),
        secret => Ok(secret.into()),
    }
}

fn insert(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Failure> {
    let (Ok(parsed), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
    else {
        let message =
            format!("the header `{name}` would hold a line break; set it to one line of text");
        return Err(unready(message));
    };
    value.set_sensitive(true);
    headers.insert(parsed, value);
    Ok(())
}

fn unreachable(error: http::Error) -> Error {
    Error::Unreachable(match error {
        http::Error::Transport(error) => chain(&error.without_url()),
        other => other.to_string(),
    })
}
