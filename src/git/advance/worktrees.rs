//! Finds the working tree that has a branch checked out, and has git bring it to the next commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::git::program::Git;
use crate::git::refs::RefUpdate;
use crate::git::repo::Repo;

pub(super) struct Checkout {
    root: PathBuf,
    is_rebasing: bool,
}

impl Repo {
    pub(super) async fn checkout_of(&self, reference: &str) -> Result<Option<Checkout>> {
        let has_none = |repo: &git2::Repository| Ok(repo.is_bare() && repo.worktrees()?.is_empty());
        if self.with(has_none).await? {
            return Ok(None);
        }
        let list = self.git(["worktree", "list", "--porcelain", "-z"]).output().await?;
        let (mut root, on_it) = (Path::new(""), format!("branch {reference}"));
        for line in list.split(|byte| *byte == 0) {
            root =
                line.strip_prefix(b"worktree ").map_or(root, |it| OsStr::from_bytes(it).as_ref());
            let is_rebasing = line == b"detached" && is_rebasing(root, reference).await?;
            // One whose folder was deleted has no work to lose.
            if (line == on_it.as_bytes() || is_rebasing) && root.is_dir() {
                return Ok(Some(Checkout { root: root.into(), is_rebasing }));
            }
        }
        Ok(None)
    }
}

/// A rebase detaches HEAD, and sets the branch when it ends.
async fn is_rebasing(root: &Path, reference: &str) -> Result<bool> {
    let Some(git_dir) = Git::new(root, ["rev-parse", "--absolute-git-dir"]).line().await? else {
        return Ok(false);
    };
    Ok(["rebase-merge", "rebase-apply"].iter().any(|folder| {
        let name = std::fs::read_to_string(Path::new(&git_dir).join(folder).join("head-name"));
        name.is_ok_and(|name| name.trim_end() == reference)
    }))
}

impl Checkout {
    /// Whether the index holds exactly the files of `commit`, so that only the branch must move.
    pub async fn has_staged(&self, commit: &Oid) -> Result<bool> {
        let compare =
            Git::new(&self.root, ["diff-index", "--cached", "--quiet", commit.as_ref(), "--"]);
        Ok(!self.is_rebasing && compare.ask().await?.is_ok())
    }

    pub async fn fast_forward(&self, commit: &Oid) -> Result<RefUpdate> {
        let root = self.root.display();
        if self.is_rebasing {
            return Ok(RefUpdate::Rejected(format!("finish or abort the rebase in {root}")));
        }
        let merge = "-c maintenance.auto=false merge --ff-only --quiet --no-overwrite-ignore \
                     --no-autostash --no-squash --no-verify-signatures";
        Ok(match Git::new(&self.root, merge.split(' ').chain([commit.as_ref()])).ask().await? {
            Ok(_) => RefUpdate::Done,
            Err(why) => RefUpdate::Rejected(format!(
                "uncommitted or unfinished work in {root} is in the way. Git says: {why}"
            )),
        })
    }
}
