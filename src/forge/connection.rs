//! What it takes to connect to a hosted forge, and what connecting gives.

use std::sync::Arc;

use secrecy::SecretString;
use tokio::time::Instant;
use url::Url;

use super::rest::append_segments;
use super::traits::{
    Comments, History, Inspect, Issues, Merges, Observe, Pulls, Statuses, Threads,
};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Login;
use crate::git::Remote;

/// Every kind of write to a hosted forge, except merging.
#[derive(Clone)]
pub struct Writer {
    pub comments: Arc<dyn Comments>,
    pub statuses: Arc<dyn Statuses>,
    pub threads: Arc<dyn Threads>,
    pub pulls: Arc<dyn Pulls>,
    pub issues: Arc<dyn Issues>,
}

/// An open connection to one repository on a hosted forge.
pub struct Hosted {
    pub observe: Arc<dyn Observe>,
    pub inspect: Arc<dyn Inspect>,
    pub history: Arc<dyn History>,
    pub writer: Writer,
    pub merges: Arc<dyn Merges>,
    pub remote: Remote,
}

impl Hosted {
    pub(super) fn new<F>(forge: F, remote: Remote) -> Self
    where
        F: Observe
            + Inspect
            + History
            + Comments
            + Statuses
            + Threads
            + Pulls
            + Merges
            + Issues
            + 'static,
    {
        let forge = Arc::new(forge);
        let writer = Writer {
            comments: forge.clone(),
            statuses: forge.clone(),
            threads: forge.clone(),
            pulls: forge.clone(),
            issues: forge.clone(),
        };
        Self {
            inspect: forge.clone(),
            history: forge.clone(),
            merges: forge.clone(),
            observe: forge,
            writer,
            remote,
        }
    }
}

/// How to reach one repository on a hosted forge.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The web root, with any path prefix. Git is at `<server>/<path>.git`.
    pub server: Url,
    /// `owner/repo`, or a GitLab project's path at any depth.
    pub path: String,
    /// The REST root, where the CI system names one.
    pub api: Option<Url>,
    /// GitHub's GraphQL endpoint, where the CI system names one.
    pub graphql: Option<Url>,
    /// GitLab's numeric project id, where the CI system names one.
    pub project_id: Option<u64>,
    pub credential: Credential,
    /// The user that the token acts as, for tokens that may not ask the forge.
    pub login: Option<Login>,
    /// A rate limit is waited out only if it ends before this.
    pub deadline: Instant,
}

impl Connection {
    /// Every forge takes a token as git's password, with any user name.
    pub(super) fn remote_with_token(&self) -> Result<Remote> {
        let Credential::Token(token) = &self.credential else {
            let message = "a GitHub App cannot sign in to this forge";
            return Err(Fault::new(Code::InvalidInput, message, "set RALLYGATE_TOKEN instead"));
        };
        let url = append_segments(&self.server, format!("{}.git", self.path).split('/'));
        Ok(Remote::new(url, "oauth2", Arc::new(token.clone()), self.deadline))
    }
}

#[cfg(test)]
impl Connection {
    /// With a token, as the user `bot`.
    pub fn to_stub(server: &mockito::Server, path: &str) -> Self {
        Self {
            server: server.url().parse().unwrap(),
            path: path.into(),
            api: None,
            graphql: None,
            project_id: None,
            credential: Credential::Token("token".into()),
            login: Some(Login::new("bot")),
            deadline: Instant::now(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Credential {
    Token(SecretString),
    /// A GitHub App's id and PEM private key.
    App {
        id: String,
        key: SecretString,
    },
}
