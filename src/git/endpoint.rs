//! Where a hosted repository is, and how we sign in to it.

use std::sync::Arc;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::time::Instant;
use url::Url;

use crate::domain::fault::Result;
use crate::http::sender::{Sender, too_many_requests};

/// How long to wait out a rate limit that names no time.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(20);

/// A repository that is reached over HTTP(S).
#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    /// Where a redirect has last led from `url`.
    pub(super) location: Arc<Mutex<Url>>,
    pub(super) username: String,
    /// Gives the password for each request, since some tokens expire during a run. With an empty
    /// one, we do not sign in.
    pub(super) password: Arc<dyn Password>,
    pub(super) sender: Arc<Sender>,
    /// What `git push --push-option` would send with each push.
    pub(super) push_options: &'static [&'static str],
    /// The push options by which this server starts no CI for a push.
    options_for_no_ci: &'static [&'static str],
}

impl Remote {
    /// A rate limit is waited out only if it ends before `deadline`.
    pub fn new(url: Url, username: &str, password: Arc<dyn Password>, deadline: Instant) -> Self {
        let sender = Sender::new(&url, deadline, |reply| too_many_requests(reply, RATE_LIMIT_WAIT));
        Self {
            location: Arc::new(Mutex::new(url.clone())),
            url,
            username: username.into(),
            password,
            sender: Arc::new(sender),
            push_options: &[],
            options_for_no_ci: &[],
        }
    }

    pub fn with_options_for_no_ci(self, options: &'static [&'static str]) -> Self {
        Self { options_for_no_ci: options, ..self }
    }

    /// The same remote, for pushes that should start no CI.
    pub fn without_ci(&self) -> Self {
        Self { push_options: self.options_for_no_ci, ..self.clone() }
    }
}

#[async_trait]
pub trait Password: Send + Sync {
    async fn get(&self) -> Result<SecretString>;
}

#[async_trait]
impl Password for SecretString {
    async fn get(&self) -> Result<SecretString> {
        Ok(self.clone())
    }
}
