//! Sends one request to GitHub through octocrab, with our timeout, size limit and retries.

use octocrab::{OctoBody, Octocrab};
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use secrecy::{ExposeSecret as _, SecretString};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::refusal;
use crate::domain::fault::Result;
use crate::domain::limits;
use crate::forge::rest::{self, Purpose, REQUEST_TIMEOUT, Sender};
use crate::http::{self, Reply};

pub struct Request<'a> {
    pub purpose: Purpose<'a>,
    pub method: Method,
    pub url: Url,
    pub body: Option<Value>,
}

impl<'a> Request<'a> {
    pub fn get(purpose: Purpose<'a>, url: Url) -> Self {
        Self { purpose, method: Method::GET, url, body: None }
    }

    pub fn post(purpose: Purpose<'a>, url: Url, body: Value) -> Self {
        Self { purpose, method: Method::POST, url, body: Some(body) }
    }
}

pub struct Transport {
    pub rest: Sender,
    client: reqwest::Client,
    octocrab: Octocrab,
}

impl Transport {
    pub fn new(api: &Url, deadline: Instant) -> Result<Self> {
        let client = rest::client()?;
        // The base is the origin alone: octocrab would put a base's path even before an absolute
        // URL.
        let octocrab = Octocrab::builder()
            .add_header(USER_AGENT, http::USER_AGENT.into())
            .add_header(ACCEPT, "application/vnd.github+json".into())
            .base_uri(api.origin().ascii_serialization())
            .and_then(|builder| builder.build_with_reqwest(client.clone()))
            .map_err(rest::no_client)?;
        Ok(Self { rest: Sender::new(api, deadline, refusal::rate_limit), client, octocrab })
    }

    /// Sends the request, and returns its reply whatever the status. Rate limits are waited out.
    pub async fn exchange(&self, request: &Request<'_>, token: &SecretString) -> Result<Reply> {
        self.rest.exchange(request.purpose, || self.send_once(request, token)).await
    }

    /// Turns a reply that is not 2xx into its error.
    pub fn accept(&self, purpose: Purpose<'_>, reply: Reply) -> Result<Reply> {
        if reply.status.is_success() {
            return Ok(reply);
        }
        Err(refusal::explain(self.rest.refusal(purpose, &reply), purpose, &reply))
    }

    async fn send_once(
        &self,
        request: &Request<'_>,
        token: &SecretString,
    ) -> Result<Reply, http::Error> {
        let mut head = self
            .client
            .request(request.method.clone(), request.url.clone())
            .timeout(REQUEST_TIMEOUT)
            .bearer_auth(token.expose_secret());
        if request.body.is_some() {
            head = head.header(CONTENT_TYPE, "application/json");
        }
        let body =
            request.body.as_ref().map_or_else(OctoBody::empty, |json| json.to_string().into());
        // The timeout travels through octocrab as an extension of the request.
        let whole = ::http::Request::try_from(head.build()?)?.map(|_| body);
        let response = self.octocrab.execute(whole).await.map_err(transport_error)?;
        Reply::read(response.map(reqwest::Body::wrap).into(), limits::REPLY_BYTES).await
    }
}

/// Unwraps reqwest's own error, which tells whether the request may have been sent.
fn transport_error(error: octocrab::Error) -> http::Error {
    match error {
        octocrab::Error::Reqwest { source, .. } => source.into(),
        octocrab::Error::Service { source, .. } => match source.downcast() {
            Ok(inner) => transport_error(*inner),
            Err(other) => http::Error::Client(other),
        },
        other => http::Error::Client(other.into()),
    }
}
