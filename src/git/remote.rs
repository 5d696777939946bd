//! Fetches from and pushes to a repository over HTTP(S).

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use backon::Retryable as _;
use git2::{ErrorCode, RemoteCallbacks};

use super::endpoint::Remote;
use super::error::{Error, full_disk_hint};
use super::oid::{from_git2, to_git2};
use super::refs::{RefUpdate, Refs, mark_fetched};
use super::repo::Repo;
use super::transport::Session;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::text;
use crate::http::sender::pauses;

/// How much of what a server says of a push is kept, and how much is shown.
pub(super) const REMOTE_TEXT_BYTES: usize = 64 << 10;
const REMOTE_TEXT_SHOWN: usize = 1000;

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

/// Why a fetch or a push failed: a request of the session, or else what libgit2 reports.
pub(super) fn fault(session: &Session, action: &str, error: git2::Error) -> Error {
    let fault = session.failure().unwrap_or_else(|| {
        let (code, hint) = advice(&error);
        let message = format!("cannot {action} {}: {}", session.url(), error.message());
        Fault::new(code, message, hint).caused_by(error)
    });
    fault.into()
}

fn advice(error: &git2::Error) -> (Code, &'static str) {
    let said = error.message();
    if let Some(hint) = full_disk_hint(error) {
        (Code::Unavailable, hint)
    } else if said.contains("cannot fetch a specific object") || said.contains("not our ref") {
        (Code::NotFound, "run again, since a force-push may have replaced the commit")
    } else {
        (Code::Unavailable, "check the connection to the forge, then run again")
    }
}

/// What a push that the server did not take means. `why` is git's short reason, and `remote_text`
/// what the server's hooks printed.
pub(super) fn rejection(reference: &str, why: &str, remote_text: &[u8]) -> Result<RefUpdate> {
    let lines = remote_text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).map(text::escape).collect();
    let is_by_rule = why.contains("declined") || why.contains("denied");
    let why = match lines.is_empty() {
        true => why.into(),
        false => format!("{why} (remote: {})", text::clip(&lines.join(" "), REMOTE_TEXT_SHOWN)),
    };
    if !is_by_rule {
        return Ok(RefUpdate::Rejected(why));
    }
    let branch = reference.trim_start_matches("refs/heads/");
    let hint = format!(
        "let the token's user push to `{branch}` in the branch rules; for rules on commits, set \
         [commits] in the policy; `rallygate doctor` names the rule"
    );
    Err(Fault::new(
        Code::Unauthorized,
        format!("the forge refused a push to `{branch}`: {why}"),
        hint,
    ))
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
        let session = Session::new(remote);
        // A failed request has had its retries. These are for a reply that broke off.
        (|| self.fetch_once(session.clone(), wanted.clone(), depth, need))
            .retry(pauses())
            .when(|fault| fault.is_transient() && session.failure().is_none())
            .await
    }

    async fn fetch_once(
        &self,
        session: Session,
        wanted: Vec<String>,
        depth: Depth,
        need: Need,
    ) -> Result<Refs> {
        self.then_reopen(move |repo| {
            let fault = |error| fault(&session, "fetch from", error);
            let mut remote = session.remote(repo)?;
            let mut connection =
                remote.connect_auth(git2::Direction::Fetch, None, None).map_err(fault)?;
            let heads = connection.list()?.iter();
            let refs: Refs =
                heads.filter_map(|head| Some((name_of(head)?, from_git2(head.oid())))).collect();

            let tips = names_to_download(repo, &refs, wanted, depth, need)?;
            if tips.is_empty() {
                return Ok(refs);
            }
            let mut options = git2::FetchOptions::new();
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
        let session = Session::new(remote);
        self.with(move |repo| {
            let connected = session.remote(repo)?.connect(git2::Direction::Push);
            connected.map_err(|error| fault(&session, "push to", error))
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
        let session = Session::new(remote);
        let (expected, commit) = (expected.map(to_git2).transpose()?, to_git2(commit)?);
        let (reference, push_options) = (reference.to_owned(), remote.push_options);
        self.with(move |repo| {
            let (moved, status) = (Cell::new(false), RefCell::new(None));
            let remote_text = RefCell::new(Vec::new());
            let mut callbacks = RemoteCallbacks::new();
            callbacks.sideband_progress(|bytes| {
                let mut text = remote_text.borrow_mut();
                text.extend(bytes);
                text.truncate(REMOTE_TEXT_BYTES);
                true
            });
            // Check the old tip ourselves: git accepts any fast-forward, which would also restore a
            // branch that someone rewound or deleted.
            callbacks.push_negotiation(|updates| {
                let found = updates.first().map(git2::PushUpdate::src).filter(|oid| !oid.is_zero());
                moved.set(found != expected);
                if moved.get() { Err(git2::Error::from_str("the branch moved")) } else { Ok(()) }
            });
            callbacks.push_update_reference(|_, why| {
                status.replace(why.map(String::from));
                Ok(())
            });
            let mut options = git2::PushOptions::new();
            options.remote_callbacks(callbacks);
            if !push_options.is_empty() {
                options.remote_push_options(push_options);
            }
            let mut remote = session.remote(repo)?;
            let pushed = remote.push(&[format!("{commit}:{reference}")], Some(&mut options));
            match (pushed, status.take()) {
                (Err(error), _) if moved.get() || error.code() == ErrorCode::NotFastForward => {
                    Ok(RefUpdate::Moved)
                }
                (Err(error), _) => Err(fault(&session, "push to", error)),
                (Ok(()), Some(why)) => Ok(rejection(&reference, &why, &remote_text.take())?),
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
    use git2::ErrorClass;

    use super::*;

    #[test]
    fn a_full_disk_during_a_fetch_is_named() {
        let hint =
            |message| advice(&git2::Error::new(ErrorCode::GenericError, ErrorClass::Os, message)).1;
        for cause in ["No space left on device", "Disk quota exceeded"] {
            let hint = hint(format!("cannot extend packfile 'pack': {cause}"));
            assert!(hint.starts_with("the disk is full"), "{hint}");
        }
        assert!(hint("early EOF".into()).contains("connection"));
    }

    #[test]
    fn a_rule_that_refuses_a_push_is_quoted_and_a_lost_race_is_no_error() {
        let said = b"GitLab: Commit message does not follow \x1b[31mthe pattern  \r\n\nTry again\n";
        let fault = rejection("refs/heads/a", "pre-receive hook declined", said).unwrap_err();
        assert!(
            fault.message.contains("declined (remote: GitLab: Commit message does not follow ")
        );
        assert!(
            fault.message.ends_with("the pattern Try again)") && !fault.message.contains('\x1b')
        );

        let race = rejection("refs/heads/a", "failed to update ref", b"lock denied");
        assert_eq!(
            race.unwrap(),
            RefUpdate::Rejected("failed to update ref (remote: lock denied)".into())
        );
    }
}
