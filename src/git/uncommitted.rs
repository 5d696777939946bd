//! Commits uncommitted work to a scratch repository, leaving the user's own untouched.

use std::os::unix::ffi::OsStrExt as _;

use git2::{ErrorCode, IndexAddOption};

use super::commit::signature;
use super::error::{Error, scratch_error};
use super::oid::from_git2;
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;

/// Which uncommitted work to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncommitted {
    Staged,
    /// Staged, unstaged and untracked files, but not ignored ones.
    All,
}

impl Repo {
    /// A scratch repository that can read all of this one's objects.
    pub async fn borrow(&self) -> Result<Self> {
        let ours = self.common_dir().await?;
        let scratch = Self::scratch()?;
        let theirs = scratch.git_dir().to_owned();
        let link = move || {
            let objects = ours.join("objects").canonicalize()?;
            std::fs::write(theirs.join("objects/info/alternates"), objects.as_os_str().as_bytes())?;
            if ours.join("shallow").try_exists()? {
                std::fs::copy(ours.join("shallow"), theirs.join("shallow"))?;
            }
            Ok(())
        };
        scratch.then_reopen(move |_| link().map_err(scratch_error)).await?;
        Ok(scratch)
    }

    /// The commit that a name such as `main` or `HEAD~2` stands for.
    pub async fn resolve(&self, name: &str) -> Result<Oid> {
        let name = name.to_owned();
        self.with(move |repo| {
            let commit = repo.revparse_single(&name).and_then(|object| object.peel_to_commit());
            Ok(commit.map(|commit| from_git2(commit.id())).map_err(|error| {
                let message = format!("`{name}` is no commit here: {}", error.message());
                Fault::new(Code::InvalidInput, message, "give a branch, a tag or a commit id")
            })?)
        })
        .await
    }

    /// Commits the uncommitted work on top of `HEAD`, into `scratch`, which must come from
    /// [`Self::borrow`]. `None` if there is no such work.
    pub async fn snapshot(&self, scratch: &Self, work: Uncommitted) -> Result<Option<Oid>> {
        let scratch = scratch.git_dir().to_owned();
        self.then_reopen(move |repo| {
            let scratch = git2::Repository::open(scratch)?;
            repo.set_odb(&scratch.odb()?)?;
            // The index changes in memory only.
            let mut index = repo.index()?;
            if work == Uncommitted::All {
                let mut skip_repositories = |path: &std::path::Path, _: &[u8]| {
                    i32::from(path.as_os_str().as_bytes().ends_with(b"/"))
                };
                index.add_all(["*"], IndexAddOption::DEFAULT, Some(&mut skip_repositories))?;
            }
            let tree = index.write_tree().map_err(|error| match error.code() {
                ErrorCode::Unmerged => Fault::new(
                    Code::Conflict,
                    "the index has unmerged files",
                    "resolve the conflicts first",
                )
                .into(),
                _ => Error::Git(error),
            })?;
            let (head, us) = (repo.head()?.peel_to_commit()?, signature()?);
            let commit = || repo.commit(None, &us, &us, "", &repo.find_tree(tree)?, &[&head]);
            Ok((tree != head.tree_id()).then(commit).transpose()?.map(from_git2))
        })
        .await
    }
}
