//! Fetches from and pushes to a repository over HTTP(S).

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable as _};
use git2::{ErrorClass, ErrorCode, ProxyOptions, RemoteCallbacks};
use secrecy::{ExposeSecret as _, SecretString};
use url::Url;

use super::{Error, Repo, owned, raw, remember};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};

/// A repository that is reached over HTTP(S).
#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    pub username: String,
    /// Gives the password for each fetch or push, since some tokens expire during a run.
    pub password: Arc<dyn Password>,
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

/// A repository's references, by full name.
pub type Refs = BTreeMap<String, Oid>;

/// A branch's commit: the local one, else the one that was last fetched from `origin`.
pub fn tip_of<'a>(refs: &'a Refs, branch: &Branch) -> Option<&'a Oid> {
    ["refs/heads", "refs/remotes/origin"]
        .iter()
        .find_map(|home| refs.get(&format!("{home}/{branch}")))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The commit alone.
    Tip,
    /// This many commits along every line of parents.
    Commits(u16),
    Full,
}

impl Depth {
    /// Holds the merge base of most pull requests, and costs little more than the tip's files.
    pub const RECENT: Self = Self::Commits(32);
}

/// What a download is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// There is none if all the tips are here.
    Tips,
    History,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pushed {
    Done,
    /// The branch was not where we expected it, and was left alone.
    Moved,
    /// The server did not move it, for this reason. Losing a race late looks like this too.
    Rejected(String),
}

/// All that one connection needs, for use on a blocking thread.
struct Session {
    url: Url,
    username: String,
    password: SecretString,
}

impl Session {
    async fn new(remote: &Remote) -> Result<Self> {
        let password = remote.password.get().await?;
        Ok(Self { url: remote.url.clone(), username: remote.username.clone(), password })
    }

    /// Gives the password once, and only to our own server: libgit2 would ask for ever.
    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        let mut asked = false;
        callbacks.credentials(move |url, _, _| {
            let is_ours = Url::parse(url).is_ok_and(|url| url.origin() == self.url.origin());
            if std::mem::replace(&mut asked, true) || !is_ours {
                return Err(git2::Error::new(
                    ErrorCode::Auth,
                    ErrorClass::Http,
                    "the token was refused",
                ));
            }
            git2::Cred::userpass_plaintext(&self.username, self.password.expose_secret())
        });
        callbacks
    }

    fn fault(&self, action: &str, permission: &str, error: &git2::Error) -> Error {
        let said = error.message();
        let status = |code: &str| said.contains(&format!("status code: {code}"));
        let (code, hint) = if error.code() == ErrorCode::Auth || status("401") || status("403") {
            (Code::Unauthorized, format!("use a token that can {permission}"))
        } else if status("404") {
            (Code::NotFound, format!("check the repository, and that the token can {permission}"))
        } else if said.contains("cannot fetch a specific object") || said.contains("not our ref") {
            (Code::NotFound, "run again, since a force-push may have replaced the commit".into())
        } else if status("429") {
            (Code::RateLimited, "run again in a few minutes".into())
        } else {
            (
                Code::Unavailable,
                "check the address, HTTPS_PROXY and SSL_CERT_FILE, then run again".into(),
            )
        };
        Fault::new(code, format!("cannot {action} {}: {said}", self.url), hint).into()
    }
}

const READ: &str = "read the repository's code (`contents: read`)";
const WRITE: &str = "push to the repository (`contents: write`; on GitLab, `write_repository`); \
    on GitHub, runs that a fork or Dependabot starts can never push, so review those from a \
    `workflow_run` or `schedule` workflow";

fn proxy() -> ProxyOptions<'static> {
    let mut proxy = ProxyOptions::new();
    proxy.auto();
    proxy
}

impl Repo {
    /// Lists the remote's references, and downloads those of `wanted` that it has and we lack.
    pub async fn fetch(&self, remote: &Remote, wanted: Vec<String>, depth: Depth) -> Result<Refs> {
        self.download(remote, wanted, depth, Need::Tips).await
    }

    pub(super) async fn download(
        &self,
        remote: &Remote,
        wanted: Vec<String>,
        depth: Depth,
        need: Need,
    ) -> Result<Refs> {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250));
        (|| self.fetch_once(remote, wanted.clone(), depth, need))
            .retry(pauses.with_jitter().with_max_times(3))
            .when(|fault| fault.is_transient())
            .await
    }

    async fn fetch_once(
        &self,
        remote: &Remote,
        wanted: Vec<String>,
        depth: Depth,
        need: Need,
    ) -> Result<Refs> {
        let session = Session::new(remote).await?;
        self.then_reopen(move |repo| {
            let fault = |error| session.fault("fetch from", READ, &error);
            let mut remote = repo.remote_anonymous(session.url.as_str())?;
            let (callbacks, direction) = (Some(session.callbacks()), git2::Direction::Fetch);
            let mut connection =
                remote.connect_auth(direction, callbacks, Some(proxy())).map_err(fault)?;
            let heads = connection.list()?.iter();
            let refs: Refs =
                heads.filter_map(|head| Some((name_of(head)?, owned(head.oid())))).collect();

            let tips = to_ask_for(repo, &refs, wanted, depth, need)?;
            if tips.is_empty() {
                return Ok(refs);
            }
            let mut options = git2::FetchOptions::new();
            options.remote_callbacks(session.callbacks()).proxy_options(proxy());
            options.download_tags(git2::AutotagOption::None).depth(match depth {
                Depth::Tip => 1,
                Depth::Commits(count) => count.into(),
                Depth::Full if repo.is_shallow() => i32::MAX,
                Depth::Full => 0,
            });
            let names: Vec<&String> = tips.keys().collect();
            connection.remote().download(&names, Some(&mut options)).map_err(fault)?;
            tips.into_values().try_for_each(|tip| remember(repo, tip))?;
            Ok(refs)
        })
        .await
    }

    /// Starts a push and sends nothing. That the server lets it start does not prove that it would land.
    pub async fn may_push(&self, remote: &Remote) -> Result<()> {
        let session = Session::new(remote).await?;
        self.with(move |repo| {
            let mut remote = repo.remote_anonymous(session.url.as_str())?;
            let callbacks = Some(session.callbacks());
            let connection = remote.connect_auth(git2::Direction::Push, callbacks, Some(proxy()));
            connection.map(drop).map_err(|error| session.fault("push to", WRITE, &error))
        })
        .await
    }

    /// Moves the remote's `reference` from `expected` to `commit`, and from nowhere else.
    pub async fn push(
        &self,
        remote: &Remote,
        reference: &str,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<Pushed> {
        let session = Session::new(remote).await?;
        let (expected, commit) = (expected.map(raw).transpose()?, raw(commit)?);
        let reference = reference.to_owned();
        self.with(move |repo| {
            let (moved, rejection) = (Cell::new(false), RefCell::new(None));
            let mut callbacks = session.callbacks();
            // A push without force would also restore a branch that was rewound or deleted.
            callbacks.push_negotiation(|updates| {
                let found = updates.first().map(git2::PushUpdate::src).filter(|oid| !oid.is_zero());
                moved.set(found != expected);
                if moved.get() { Err(git2::Error::from_str("the branch moved")) } else { Ok(()) }
            });
            callbacks.push_update_reference(|_, status| {
                rejection.replace(status.map(String::from));
                Ok(())
            });
            let mut options = git2::PushOptions::new();
            options.remote_callbacks(callbacks).proxy_options(proxy());
            let mut remote = repo.remote_anonymous(session.url.as_str())?;
            let pushed = remote.push(&[format!("{commit}:{reference}")], Some(&mut options));
            match (pushed, rejection.take()) {
                (Err(error), _) if moved.get() || error.code() == ErrorCode::NotFastForward => {
                    Ok(Pushed::Moved)
                }
                (Err(error), _) => Err(session.fault("push to", WRITE, &error)),
                (Ok(()), Some(why)) if why.contains("declined") || why.contains("denied") => {
                    let branch = reference.trim_start_matches("refs/heads/");
                    let hint =
                        format!("let the token's user push to `{branch}` in the branch rules");
                    let message = format!("the forge refused a push to `{branch}`: {why}");
                    Err(Fault::new(Code::Unauthorized, message, hint).into())
                }
                (Ok(()), Some(why)) => Ok(Pushed::Rejected(why)),
                (Ok(()), None) => {
                    remember(repo, commit)?;
                    Ok(Pushed::Done)
                }
            }
        })
        .await
    }
}

/// The names to download, each with its commit. A wanted name that is no reference is a commit id.
fn to_ask_for(
    repo: &git2::Repository,
    refs: &Refs,
    wanted: Vec<String>,
    depth: Depth,
    need: Need,
) -> Result<BTreeMap<String, git2::Oid>, Error> {
    let (odb, mut asked, mut companions) = (repo.odb()?, BTreeMap::new(), BTreeMap::new());
    for name in wanted {
        let Some(tip) = refs.get(&name).cloned().or_else(|| name.clone().try_into().ok()) else {
            continue;
        };
        // Not every server gives out a commit by its id.
        let reference = refs.get_key_value(&name).or_else(|| {
            refs.iter().find(|(name, at)| **at == tip && !name.starts_with("refs/tags/"))
        });
        let (reference, tip) = (reference.map(|(name, _)| name.clone()), raw(&tip)?);
        if need == Need::History || !odb.exists(tip) {
            asked.insert(reference.unwrap_or(name), tip);
        } else if let (Some(reference), Depth::Commits(_)) = (reference, depth) {
            companions.insert(reference, tip);
        }
    }
    // A tip that is here may have no history. Getting that now saves a second download.
    if !asked.is_empty() && repo.is_shallow() {
        asked.append(&mut companions);
    }
    Ok(asked)
}

/// A reference's name, unless it is not UTF-8: git2 has no accessor for that which does not panic.
fn name_of(head: &git2::RemoteHead<'_>) -> Option<String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| head.name().to_owned())).ok()
}
