//! A cloneable handle over git2 that returns owned values from blocking threads.

mod advance;
mod ancestry;
mod author;
mod checkout;
mod commit;
mod diff;
mod files;
mod history;
mod local;
mod remote;
mod shallow;
mod snapshot;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

pub use author::Authoring;
pub use commit::{Edit, Stored};
#[cfg(test)]
pub use files::{Blob, Chooser, Visitor};
pub use files::{Entry, EntryKind, Files, Hidden};
pub use local::{Commit, Worktree};
pub use remote::{Depth, Password, Pushed, Refs, Remote, tip_of};
pub use snapshot::Uncommitted;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;

/// A repository on this disk.
#[derive(Clone)]
pub struct Repo(Arc<Inner>);

struct Inner {
    git_dir: PathBuf,
    /// Opening reads the list of shallow commits, so a fetch closes it again.
    open: Mutex<Option<git2::Repository>>,
    origins: Mutex<history::Origins>,
    _scratch: Option<tempfile::TempDir>,
}

impl Repo {
    /// An empty bare repository, removed when the last handle is dropped.
    pub fn scratch() -> Result<Self> {
        configure();
        let folder = tempfile::Builder::new().prefix("rallygate-").tempdir().map_err(|error| {
            let message = format!("cannot make a temporary folder: {error}");
            Fault::new(Code::Unavailable, message, "point TMPDIR at a folder with free space")
        })?;
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        let repository = git2::Repository::init_opts(folder.path(), &options).map_err(failed)?;
        Ok(Self::new(repository, Some(folder)))
    }

    /// The repository that holds `path`.
    pub fn discover(path: &Path) -> Result<Self> {
        configure();
        let repository = git2::Repository::discover(path).map_err(|error| {
            let hint = match error.code() {
                git2::ErrorCode::Owner => "add it to `safe.directory` in your git configuration",
                _ => "run inside a git repository, or give --repo a URL or a repository's path",
            };
            let message = format!("cannot open {}: {}", path.display(), error.message());
            Fault::new(Code::InvalidInput, message, hint)
        })?;
        Ok(Self::new(repository, None))
    }

    fn new(repository: git2::Repository, scratch: Option<tempfile::TempDir>) -> Self {
        let git_dir = repository.path().to_owned();
        let open = Mutex::new(Some(repository));
        Self(Arc::new(Inner { git_dir, open, origins: Mutex::default(), _scratch: scratch }))
    }

    /// Runs `work` on a blocking thread, alone with the repository.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        self.on_thread(true, work).await
    }

    /// Like [`Self::with`], for work that changes what opening the repository reads.
    async fn then_reopen<T: Send + 'static>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        self.on_thread(false, work).await
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        keep_open: bool,
        work: impl FnOnce(&git2::Repository) -> Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        let inner = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            let mut slot = inner.open.lock().unwrap_or_else(PoisonError::into_inner);
            let repository =
                slot.take().map_or_else(|| git2::Repository::open(&inner.git_dir), Ok)?;
            let result = work(&repository);
            *slot = keep_open.then_some(repository);
            result
        });
        match task.await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(Error::Git(error))) => Err(failed(error)),
            Ok(Err(Error::Worded(fault))) => Err(fault),
            Err(error) => {
                Err(Fault::new(Code::Unavailable, format!("git stopped: {error}"), "run again"))
            }
        }
    }

    pub async fn has_commit(&self, commit: &Oid) -> Result<bool> {
        let commit = raw(commit)?;
        self.with(move |repo| Ok(absent_is_none(repo.find_commit(commit))?.is_some())).await
    }
}

/// Why work on a repository failed.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Git(#[from] git2::Error),
    #[error(transparent)]
    Worded(#[from] Fault),
}

/// Sets libgit2's process-wide options, before its first use.
fn configure() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: these write plain globals of libgit2. Every repository is opened after this call
        // has finished, so nothing reads them meanwhile.
        let set = unsafe {
            git2::opts::set_server_connect_timeout_in_milliseconds(10_000)
                .and_then(|()| git2::opts::set_server_timeout_in_milliseconds(60_000))
                .and_then(|()| git2::opts::set_cache_max_size(32 << 20))
        };
        if let Err(error) = set {
            tracing::warn!("git runs without timeouts: {}", error.message());
        }
    });
}

fn failed(error: git2::Error) -> Fault {
    let hint = "check that the repository is whole (`git fsck`) and that the disk has room";
    Fault::new(Code::Unavailable, format!("git failed: {}", error.message()), hint)
}

fn absent_is_none<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A reference tells the next fetch what we have, and fails if the commit is absent.
fn remember(repo: &git2::Repository, commit: git2::Oid) -> Result<(), git2::Error> {
    repo.reference(&format!("refs/fetched/{commit}"), commit, true, "").map(drop)
}

fn raw(oid: &Oid) -> Result<git2::Oid> {
    oid.as_ref().parse().map_err(failed)
}

fn owned(oid: git2::Oid) -> Oid {
    Oid::from_bytes(oid.as_bytes())
}
