//! Requests to Gitea: addresses, the token and paging.

use std::ops::ControlFlow;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret as _, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::domain::fault::{Code, Fault, Result};
use crate::forge::Connection;
use crate::forge::rest::{self, Purpose, Sender, append_segments};
use crate::http::Reply;

pub const READ_REPOSITORY: &str = "read:repository";
pub const READ_ISSUE: &str = "read:issue";
pub const READ_ORGANIZATION: &str = "read:organization";
pub const WRITE_REPOSITORY: &str = "write:repository";
pub const WRITE_ISSUE: &str = "write:issue";

/// The most that Gitea puts on a page, unless it is set up to give fewer.
pub const PAGE: usize = 50;
/// How long to wait for a rate limit that names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Client {
    http: reqwest::Client,
    pub rest: Sender,
    root: Url,
    repo: Url,
    authorization: HeaderValue,
}

/// The purpose of a read.
pub fn read<'a>(action: &'a str, permission: &'a str) -> Purpose<'a> {
    Purpose { action, permission, repeatable: true }
}

/// The purpose of a write that must never be sent twice.
pub fn create<'a>(action: &'a str, permission: &'a str) -> Purpose<'a> {
    Purpose { action, permission, repeatable: false }
}

/// The purpose of a write that is harmless to repeat.
pub fn change<'a>(action: &'a str, permission: &'a str) -> Purpose<'a> {
    Purpose { action, permission, repeatable: true }
}

pub fn invalid(message: impl Into<String>, hint: &str) -> Fault {
    Fault::new(Code::InvalidInput, message, hint)
}

impl Client {
    pub fn new(to: &Connection, token: &SecretString, owner: &str, name: &str) -> Result<Self> {
        let mut authorization = HeaderValue::try_from(format!("token {}", token.expose_secret()))
            .map_err(|_| {
            let hint = "set RALLYGATE_TOKEN to the token alone, without a line break";
            invalid("the token holds a character that no token has", hint)
        })?;
        authorization.set_sensitive(true);
        let root = to.api.clone().unwrap_or_else(|| append_segments(&to.server, ["api", "v1"]));
        let repo = append_segments(&root, ["repos", owner, name]);
        let rest = Sender::new(&to.server, to.deadline, |reply| {
            rest::too_many_requests(reply, DEFAULT_WAIT)
        });
        Ok(Self { http: rest::client()?, rest, root, repo, authorization })
    }

    pub fn rename(&mut self, owner: &str, name: &str) {
        self.repo = self.root(["repos", owner, name]);
    }

    pub fn root<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        append_segments(&self.root, segments)
    }

    /// A URL under the repository's API root. `path` is split at each `/`, so it must not hold a
    /// name that a user chose.
    pub fn repo(&self, path: &str) -> Url {
        append_segments(&self.repo, path.split_terminator('/'))
    }

    fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.http.request(method, url.clone()).header(AUTHORIZATION, self.authorization.clone())
    }

    /// The reply to a GET, of any status.
    async fn try_get(&self, purpose: Purpose<'_>, url: Url) -> Result<Reply> {
        self.rest.exchange(purpose, || rest::send_once(self.request(Method::GET, &url))).await
    }

    pub fn check(&self, purpose: Purpose<'_>, reply: &Reply) -> Result<()> {
        if reply.status.is_success() { Ok(()) } else { Err(self.rest.refusal(purpose, reply)) }
    }

    pub fn parse<T: DeserializeOwned>(&self, purpose: Purpose<'_>, reply: &Reply) -> Result<T> {
        self.check(purpose, reply)?;
        self.rest.json(purpose, reply)
    }

    pub async fn get<T: DeserializeOwned>(&self, purpose: Purpose<'_>, url: Url) -> Result<T> {
        self.parse(purpose, &self.try_get(purpose, url).await?)
    }

    /// Like [`Self::get`], but `None` if the thing is missing or our token may not read it.
    pub async fn get_if_allowed<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        url: Url,
    ) -> Result<Option<T>> {
        let reply = self.try_get(purpose, url).await?;
        match reply.status {
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => Ok(None),
            _ => self.parse(purpose, &reply).map(Some),
        }
    }

    /// Passes each page to `take`, which returns how many entries it held, or breaks to stop early.
    pub async fn pages<P: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        url: Url,
        mut take: impl FnMut(P) -> ControlFlow<(), usize>,
    ) -> Result<()> {
        let (mut entries, mut bytes) = (0, 0);
        for page in 1_usize.. {
            let mut url = url.clone();
            url.query_pairs_mut()
                .extend_pairs([("limit", PAGE.to_string()), ("page", page.to_string())]);
            let reply = self.try_get(purpose, url).await?;
            let ControlFlow::Continue(count) = take(self.parse(purpose, &reply)?) else { break };
            entries += count;
            bytes += reply.body.len();
            rest::check_list_size(purpose, entries.max(page), bytes)?;
            let total = reply.header("x-total-count").and_then(|total| total.parse().ok());
            if is_last(page, count, entries, total) {
                break;
            }
        }
        Ok(())
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        purpose: Purpose<'_>,
        url: Url,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let take = |page: Option<Vec<T>>| append(&mut all, page);
        self.pages(purpose, url, take).await?;
        Ok(all)
    }

    /// The reply to a write, of any status.
    pub async fn try_write(
        &self,
        purpose: Purpose<'_>,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Reply> {
        let (url, body) = (self.repo(path), ascii_json(body));
        let request = || {
            let request = self.request(method.clone(), &url);
            request.header(CONTENT_TYPE, "application/json").body(body.clone())
        };
        self.rest.exchange(purpose, || rest::send_once(request())).await
    }

    pub async fn write(
        &self,
        purpose: Purpose<'_>,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Reply> {
        let reply = self.try_write(purpose, method, path, body).await?;
        self.check(purpose, &reply).map(|()| reply)
    }
}

/// JSON with an escape for each character outside ASCII. Gitea 1.25 reads a request in pieces, and
/// garbles a character whose bytes fall in two of them.
fn ascii_json(value: &Value) -> String {
    let mut json = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => json.push(byte.into()),
            _ => json.push_str(&format!("\\u{unit:04x}")),
        }
    }
    json
}

/// Adds a page to a list. Gitea writes some empty lists as `null`.
pub fn append<T>(all: &mut Vec<T>, page: Option<Vec<T>>) -> ControlFlow<(), usize> {
    let page = page.unwrap_or_default();
    let count = page.len();
    all.extend(page);
    ControlFlow::Continue(count)
}

/// Whether a page is the last. A short page need not be: the server may cap pages, and its total
/// counts entries that it hides.
fn is_last(page: usize, count: usize, entries: usize, total: Option<usize>) -> bool {
    match total {
        Some(total) => entries >= total || count == 0 && page * PAGE >= total,
        None => count == 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_ascii_and_means_the_same() {
        let value = serde_json::json!({"body": "é ✅ 😀 \\u00e9 \"\n"});
        let json = ascii_json(&value);
        assert!(json.is_ascii());
        assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
    }

    #[test]
    fn a_list_ends_at_its_total_without_another_request() {
        assert!(is_last(1, 0, 0, Some(0)));
        assert!(is_last(1, 50, 50, Some(50)));
        assert!(!is_last(1, 50, 50, Some(51)));
    }

    #[test]
    fn a_server_with_small_pages_is_read_to_the_end() {
        assert!(!is_last(1, 10, 10, Some(30)));
        assert!(!is_last(1, 10, 10, None));
    }

    #[test]
    fn hidden_entries_neither_end_a_list_early_nor_prolong_it() {
        assert!(!is_last(1, 0, 0, Some(51)));
        assert!(is_last(2, 0, 2, Some(3)));
    }
}
