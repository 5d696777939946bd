//! Fetches one of our branches, and moves it forward by compare-and-swap.

use crate::domain::commits::Committer;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::git::{Depth, Edit, RefUpdate, Refs, Remote, Repo};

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
    pub home: Home,
    pub name: &'static str,
    /// The message of every commit.
    pub message: &'static str,
}

impl BotBranch {
    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Sets `tip` to the branch's newest commit, and returns all references as of that moment.
    pub async fn fetch(&self, tip: &mut Option<Oid>) -> Result<Refs> {
        let refs = match &self.home {
            Home::Remote(remote) => {
                self.repo.fetch(remote, vec![self.reference()], Depth::Tip).await?
            }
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
        let (commit, reference) =
            (self.repo.commit(tip.as_ref(), edits, by, self.message).await?, self.reference());
        let pushed = match &self.home {
            Home::Remote(remote) => {
                self.repo.push(&remote.without_ci(), &reference, tip.as_ref(), &commit).await?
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
