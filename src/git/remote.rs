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

use super::error::{Error, full_disk_hint};
use super::oid::{from_git2, to_git2};
use super::refs::{RefUpdate, Refs, mark_fetched};
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;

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
    /// The commits themselves. Nothing is downloaded if they are all here.
    Tips,
    /// More of their history, even if they are here.
    History,
}

/// The address and credentials of one connection, owned so that a blocking thread can use them.
struct Credentials {
    url: Url,
    username: String,
    password: SecretString,
}

impl Credentials {
    async fn new(remote: &Remote) -> Result<Self> {
        let password = remote.password.get().await?;
        Ok(Self { url: remote.url.clone(), username: remote.username.clone(), password })
    }

    /// Gives the password once, and only to our own server: libgit2 would keep asking.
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
        let (code, hint) = if let Some(hint) = full_disk_hint(error) {
            (Code::Unavailable, hint.into())
        } else if error.code() == ErrorCode::Auth || status("401") || status("403") {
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
        let cause = git2::Error::new(error.code(), error.class(), said);
        Fault::new(code, format!("cannot {action} {}: {said}", self.url), hint)
            .caused_by(cause)
            .into()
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
        let credentials = Credentials::new(remote).await?;
        self.then_reopen(move |repo| {
            let fault = |error| credentials.fault("fetch from", READ, &error);
            let mut remote = repo.remote_anonymous(credentials.url.as_str())?;
            let (callbacks, direction) = (Some(credentials.callbacks()), git2::Direction::Fetch);
            let mut connection =
                remote.connect_auth(direction, callbacks, Some(proxy())).map_err(fault)?;
            let heads = connection.list()?.iter();
            let refs: Refs =
                heads.filter_map(|head| Some((name_of(head)?, from_git2(head.oid())))).collect();

            let tips = names_to_download(repo, &refs, wanted, depth, need)?;
            if tips.is_empty() {
                return Ok(refs);
            }
            let mut options = git2::FetchOptions::new();
            options.remote_callbacks(credentials.callbacks()).proxy_options(proxy());
            options.download_tags(git2::AutotagOption::None).depth(match depth {
                Depth::Tip => 1,
                Depth::Commits(count) => count.into(),
                Depth::Full if repo.is_shallow() => i32::MAX,
                Depth::Full => 0,
            });
            let names: Vec<&String> = tips.keys().collect();
            connection.remote().download(&names, Some(&mut options)).map_err(fault)?;
            tips.into_values().try_for_each(|tip| mark_fetched(repo, tip))?;
            Ok(refs)
        })
        .await
    }

    /// Checks that the token may start a push, and sends nothing. A branch rule may still refuse one.
    pub async fn may_push(&self, remote: &Remote) -> Result<()> {
        let credentials = Credentials::new(remote).await?;
        self.with(move |repo| {
            let mut remote = repo.remote_anonymous(credentials.url.as_str())?;
            let callbacks = Some(credentials.callbacks());
            let connection = remote.connect_auth(git2::Direction::Push, callbacks, Some(proxy()));
            connection.map(drop).map_err(|error| credentials.fault("push to", WRITE, &error))
        })
        .await
    }

    /// Moves the remote's `reference` to `commit`, but only if it is at `expected`.
    pub async fn push(
        &self,
        remote: &Remote,
        reference: &str,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        let credentials = Credentials::new(remote).await?;
        let (expected, commit) = (expected.map(to_git2).transpose()?, to_git2(commit)?);
        let reference = reference.to_owned();
        self.with(move |repo| {
            let (moved, rejection) = (Cell::new(false), RefCell::new(None));
            let mut callbacks = credentials.callbacks();
            // Check the old tip ourselves: git accepts any fast-forward, which would also restore a
            // branch that someone rewound or deleted.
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
            let mut remote = repo.remote_anonymous(credentials.url.as_str())?;
            let pushed = remote.push(&[format!("{commit}:{reference}")], Some(&mut options));
            match (pushed, rejection.take()) {
                (Err(error), _) if moved.get() || error.code() == ErrorCode::NotFastForward => {
                    Ok(RefUpdate::Moved)
                }
                (Err(error), _) => Err(credentials.fault("push to", WRITE, &error)),
                (Ok(()), Some(why)) if why.contains("declined") || why.contains("denied") => {
                    let branch = reference.trim_start_matches("refs/heads/");
                    let hint =
                        format!("let the token's user push to `{branch}` in the branch rules");
                    let message = format!("the forge refused a push to `{branch}`: {why}");
                    Err(Fault::new(Code::Unauthorized, message, hint).into())
                }
                (Ok(()), Some(why)) => Ok(RefUpdate::Rejected(why)),
                (Ok(()), None) => {
                    mark_fetched(repo, commit)?;
                    Ok(RefUpdate::Done)
                }
            }
        })
        .await
    }
}

/// The names to download, each with its commit. A wanted name that is no reference is a commit id.
fn names_to_download(
    repo: &git2::Repository,
    refs: &Refs,
    wanted: Vec<String>,
    depth: Depth,
    need: Need,
) -> Result<BTreeMap<String, git2::Oid>, Error> {
    let (odb, mut asked, mut present) = (repo.odb()?, BTreeMap::new(), BTreeMap::new());
    for name in wanted {
        let Some(tip) = refs.get(&name).cloned().or_else(|| name.clone().try_into().ok()) else {
            continue;
        };
        // Not every server gives out a commit by its id.
        let reference = refs.get_key_value(&name).or_else(|| {
            refs.iter().find(|(name, at)| **at == tip && !name.starts_with("refs/tags/"))
        });
        let (reference, tip) = (reference.map(|(name, _)| name.clone()), to_git2(&tip)?);
        if need == Need::History || !odb.exists(tip) {
            asked.insert(reference.unwrap_or(name), tip);
        } else if let (Some(reference), Depth::Commits(_)) = (reference, depth) {
            present.insert(reference, tip);
        }
    }
    // In a shallow repository, a tip that is here may lack its history. Asking for it together with
    // the others saves a second download.
    if !asked.is_empty() && repo.is_shallow() {
        asked.append(&mut present);
    }
    Ok(asked)
}

/// A reference's name, unless it is not UTF-8: git2 has no accessor for that which does not panic.
fn name_of(head: &git2::RemoteHead<'_>) -> Option<String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| head.name().to_owned())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_during_a_fetch_is_named() {
        let url = "https://forge.invalid/app.git".parse().unwrap();
        let credentials = Credentials { url, username: String::new(), password: "".into() };
        let hint = |class, message| {
            let error = git2::Error::new(ErrorCode::GenericError, class, message);
            let Error::Fault(fault) = credentials.fault("fetch from", READ, &error) else {
                panic!()
            };
            fault.hint
        };
        for cause in ["No space left on device", "Disk quota exceeded"] {
            let hint = hint(ErrorClass::Os, format!("cannot extend packfile 'pack': {cause}"));
            assert!(hint.starts_with("the disk is full"), "{hint}");
        }
        assert!(hint(ErrorClass::Os, "failed to connect".into()).contains("HTTPS_PROXY"));
    }
}
