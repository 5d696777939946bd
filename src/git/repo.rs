//! The handle of a repository. The other modules of this folder add its methods.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use super::error::{Error, absent_is_none, git_fault};
use super::oid::to_git2;
use super::program::Git;
use super::transport;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};

/// Extensions of a repository that libgit2 would refuse, although they leave its objects readable.
const EXTENSIONS: [&str; 3] = ["partialclone", "refstorage", "relativeworktrees"];

/// A repository on this disk.
#[derive(Clone)]
pub struct Repo(Arc<Inner>);

struct Inner {
    git_dir: PathBuf,
    /// The working tree, or else the git folder.
    root: PathBuf,
    has_reftable: bool,
    /// The branch that was given to [`Repo::follow_origin`].
    followed: OnceLock<Branch>,
    /// `None` when it must be opened again. libgit2 reads the list of shallow commits only on
    /// opening, and a fetch changes that list.
    open: Mutex<Option<git2::Repository>>,
    fetch_state: Mutex<FetchState>,
    /// For each commit that is the result of a trial merge, the handle that has it in memory.
    trial_merges: Mutex<BTreeMap<Oid, Repo>>,
    /// Deletes a scratch repository when it is dropped.
    _scratch: Option<tempfile::TempDir>,
}

/// What a scratch repository remembers from one fetch to the next.
#[derive(Default)]
pub(super) struct FetchState {
    /// The git folder of a checkout whose objects will be reused, until the first fetch does so.
    pub checkout: Option<PathBuf>,
    /// The references that have been asked for so far.
    pub references: BTreeSet<String>,
}

impl Repo {
    /// An empty bare repository, removed when the last handle is dropped.
    pub fn scratch() -> Result<Self> {
        configure();
        let folder = tempfile::Builder::new().prefix("rallygate-").tempdir().map_err(|error| {
            let message = format!("cannot make a temporary folder: {error}");
            Fault::new(Code::Unavailable, message, "point TMPDIR at a folder with free space")
                .caused_by(error)
        })?;
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        let repository = git2::Repository::init_opts(folder.path(), &options).map_err(git_fault)?;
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
            Fault::new(Code::InvalidInput, message, hint).caused_by(error)
        })?;
        Ok(Self::new(repository, None))
    }

    fn new(repository: git2::Repository, scratch: Option<tempfile::TempDir>) -> Self {
        let git_dir = repository.path().to_owned();
        let root = repository.workdir().unwrap_or(&git_dir).to_owned();
        let has_reftable = repository.commondir().join("reftable").is_dir();
        let open = Mutex::new(Some(repository));
        Self(Arc::new(Inner {
            git_dir,
            root,
            has_reftable,
            followed: OnceLock::new(),
            open,
            fetch_state: Mutex::default(),
            trial_merges: Mutex::default(),
            _scratch: scratch,
        }))
    }

    pub(super) fn git_dir(&self) -> &Path {
        &self.0.git_dir
    }

    pub(super) fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(&self.0.root, args)
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.0.has_reftable
    }

    pub(super) fn followed(&self) -> &OnceLock<Branch> {
        &self.0.followed
    }

    pub(super) fn fetch_state(&self) -> MutexGuard<'_, FetchState> {
        self.0.fetch_state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the files of `commit`, which only `memory` has, readable through this handle.
    pub(super) fn keep_trial_merge(&self, commit: Oid, memory: git2::Repository) {
        let mut kept = self.0.trial_merges.lock().unwrap_or_else(PoisonError::into_inner);
        kept.insert(commit, Self::new(memory, None));
    }

    /// The handle through which `commit` can be read.
    pub(super) fn holder_of(&self, commit: &Oid) -> Self {
        let kept = self.0.trial_merges.lock().unwrap_or_else(PoisonError::into_inner);
        kept.get(commit).unwrap_or(self).clone()
    }

    /// Runs `work` on a blocking thread. No other work uses the repository meanwhile.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        self.on_thread(true, work).await
    }

    /// Like [`Self::with`], but the next work opens the repository again. For work that changes a
    /// file which libgit2 reads only on opening.
    pub(super) async fn then_reopen<T: Send + 'static>(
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
            Ok(Err(Error::Git(error))) => Err(git_fault(error)),
            Ok(Err(Error::Fault(fault))) => Err(fault),
            Err(error) => {
                Err(Fault::new(Code::Unavailable, format!("git stopped: {error}"), "run again")
                    .caused_by(error))
            }
        }
    }

    /// The folder that holds the objects, which all working trees share.
    pub async fn common_dir(&self) -> Result<PathBuf> {
        self.with(|repo| Ok(repo.commondir().to_owned())).await
    }

    pub async fn has_commit(&self, commit: &Oid) -> Result<bool> {
        let commit = to_git2(commit)?;
        self.with(move |repo| Ok(absent_is_none(repo.find_commit(commit))?.is_some())).await
    }
}

/// Sets libgit2's process-wide options, before its first use.
fn configure() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: these write plain globals of libgit2. Every repository is opened after this call
        // has finished, so nothing reads them meanwhile.
        let set = unsafe {
            transport::register()
                .and_then(|()| git2::opts::set_cache_max_size(32 << 20))
                .and_then(|()| git2::opts::set_extensions(&EXTENSIONS))
        };
        if let Err(error) = set {
            tracing::warn!("cannot set up git: {}", error.message());
        }
    });
}
