//! Fetches one of our branches, and moves it forward by compare-and-swap. A file is downloaded
//! when it is first read, so a run does not pay for the journals of other pull requests.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::domain::commits::Committer;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::{Edit, RefUpdate, Refs, Remote, Repo, Stored};

/// A run that has asked for more files than this, one by one, probably reads them all.
const MOST_SINGLE_FILES: usize = 4;

/// Where the journal and archive branches are stored.
#[derive(Clone)]
pub enum Home {
    Remote(Remote),
    /// In the local repository, whose references are updated without a push.
    InPlace,
}

/// A branch that rallygate writes to without a working tree: the journal branch or the archive.
pub(super) struct BotBranch {
    pub repo: Repo,
    home: Home,
    name: &'static str,
    /// The message of every commit.
    message: &'static str,
    /// The files that were downloaded one by one.
    single_files: Mutex<BTreeSet<RepoPath>>,
}

impl BotBranch {
    pub fn new(repo: Repo, home: Home, name: &'static str, message: &'static str) -> Self {
        Self { repo, home, name, message, single_files: Mutex::default() }
    }

    /// Downloads, in one request, those of these files of `commit` that are not here.
    pub async fn obtain(&self, commit: &Oid, blobs: Vec<Oid>) -> Result<()> {
        let Home::Remote(remote) = &self.home else { return Ok(()) };
        match &self.repo.absent(blobs).await?[..] {
            [] => Ok(()),
            absent => self.repo.fetch_files(remote, commit, absent).await,
        }
    }

    pub async fn file(&self, commit: &Oid, path: &RepoPath) -> Result<Option<Stored>> {
        let blob = self.repo.blob_at(commit, path).await?;
        let mut wanted = self.repo.absent(Vec::from_iter(blob)).await?;
        if !wanted.is_empty() {
            if self.count_single_file(path) > MOST_SINGLE_FILES {
                let all = self.repo.files_new_in(commit, None).await?;
                wanted = all.into_iter().map(|(_, blob)| blob).collect();
            }
            self.obtain(commit, wanted).await?;
        }
        self.repo.stored(commit, path, limits::JOURNAL_BYTES).await
    }

    fn count_single_file(&self, path: &RepoPath) -> usize {
        let mut files = self.single_files.lock().unwrap_or_else(PoisonError::into_inner);
        files.insert(path.clone());
        files.len()
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Sets `tip` to the branch's newest commit, and returns all references as of that moment.
    pub async fn fetch(&self, tip: &mut Option<Oid>) -> Result<Refs> {
        let refs = match &self.home {
            Home::Remote(remote) => self.repo.fetch_folders(remote, self.reference()).await?,
            Home::InPlace => self.repo.refs().await?,
        };
        *tip = refs.get(&self.reference()).cloned();
        Ok(refs)
    }

    /// Commits the edits on top of `tip`, pushes, and updates `tip`. Fails with `Conflict` if the
    /// branch is no longer at `tip`.
    pub async fn commit_and_push(
        &self,
        tip: &mut Option<Oid>,
        edits: Vec<(RepoPath, Edit)>,
        by: &Committer,
    ) -> Result<()> {
        // A linked blob is a file of one of our branches, so the server has it.
        let linked = edits.iter().filter_map(|(_, edit)| match edit {
            Edit::Link(blob) => Some(blob.clone()),
            Edit::Write(_) | Edit::Remove => None,
        });
        let linked = linked.collect();
        let (commit, reference) =
            (self.repo.commit(tip.as_ref(), edits, by, self.message).await?, self.reference());
        let pushed = match &self.home {
            Home::Remote(remote) => {
                self.repo.push_on_top(&remote.without_ci(), reference, &commit, linked).await?
            }
            Home::InPlace => self.repo.move_ref(&reference, tip.as_ref(), &commit).await?,
        };
        let why = match pushed {
            RefUpdate::Done => {
                *tip = Some(commit);
                return Ok(());
            }
            RefUpdate::Moved => "other runs keep writing first".into(),
            RefUpdate::Rejected(why) => why,
        };
        let message = format!("cannot write to `{}`: {why}", self.name);
        Err(Fault::new(Code::Conflict, message, "run again, with fewer runs at once"))
    }
}
