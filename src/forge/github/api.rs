//! Sends requests with our token or App, one write at a time, and reads REST lists page by page.

use std::sync::Arc;

use reqwest::StatusCode;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use url::Url;

use super::address::Address;
use super::app::App;
use super::transport::{Request, Transport};
use crate::domain::fault::Result;
use crate::forge::rest::{Purpose, check_list_size};
use crate::git::Password as _;
use crate::http::Reply;

pub enum Identity {
    Token(SecretString),
    App(Arc<App>),
}

pub struct Api {
    pub transport: Arc<Transport>,
    pub address: Address,
    pub identity: Identity,
    /// Concurrent writes trip GitHub's secondary rate limits.
    writing: Mutex<()>,
}

impl Api {
    pub fn new(transport: Arc<Transport>, address: Address, identity: Identity) -> Self {
        Self { transport, address, identity, writing: Mutex::default() }
    }

    /// Sends the request, and returns its reply whatever the status. Rate limits are waited out.
    pub async fn exchange(&self, request: &Request<'_>) -> Result<Reply> {
        let app = match &self.identity {
            Identity::Token(token) => return self.transport.exchange(request, token).await,
            Identity::App(app) => app,
        };
        let token = app.get().await?;
        let reply = self.transport.exchange(request, &token).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        // The token was revoked, or expired while we waited out a rate limit. Nothing was written.
        app.discard(&token).await;
        self.transport.exchange(request, &app.get().await?).await
    }

    /// Like [`Self::exchange`], after any write that is under way.
    pub async fn write(&self, request: &Request<'_>) -> Result<Reply> {
        let _turn = self.writing.lock().await;
        self.exchange(request).await
    }

    /// The body of a 2xx reply, or the error for any other.
    pub fn parse<T: DeserializeOwned>(&self, purpose: Purpose<'_>, reply: Reply) -> Result<T> {
        self.transport.rest.json(purpose, &self.transport.accept(purpose, reply)?)
    }

    pub async fn get<T: DeserializeOwned>(&self, purpose: Purpose<'_>, url: Url) -> Result<T> {
        self.parse(purpose, self.exchange(&Request::get(purpose, url)).await?)
    }

    /// Reads a REST list to its end.
    pub async fn list<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        route: &[&str],
    ) -> Result<Vec<T>> {
        self.list_at(purpose, self.address.route(route)).await
    }

    /// Like [`Self::list`], for a URL that is not under the repository's.
    pub async fn list_at<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        list: Url,
    ) -> Result<Vec<T>> {
        let (mut all, mut bytes, mut page) = (Vec::new(), 0, 1);
        loop {
            // The link itself is not followed, as the token would go wherever it points.
            let mut url = list.clone();
            url.set_query(Some(&format!("per_page=100&page={page}")));
            let reply = self.exchange(&Request::get(purpose, url)).await?;
            let more = reply.header("link").is_some_and(|link| link.contains(r#"rel="next""#));
            bytes += reply.body.len();
            all.extend(self.parse::<Vec<T>>(purpose, reply)?);
            check_list_size(purpose, all.len().max(page), bytes)?;
            if !more {
                return Ok(all);
            }
            page += 1;
        }
    }
}
