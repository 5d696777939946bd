//! Commits uncommitted work to a scratch repository, leaving the user's own untouched.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

use super::commit::signature;
use super::error::scratch_fault;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;

/// Which uncommitted work to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncommitted {
    Staged,
    /// Staged, unstaged and untracked files, but not ignored ones.
    All,
}

/// Uncommitted work, as git would store it.
#[derive(Default)]
pub struct Work {
    /// A commit on top of `HEAD`. `None` if there is no such work.
    pub commit: Option<Oid>,
    /// The files in it that git does not track yet.
    pub untracked: Vec<RepoPath>,
    /// The untracked folders that are left out, since they are repositories of their own.
    pub repositories: Vec<RepoPath>,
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
        scratch.then_reopen(move |_| Ok(link().map_err(scratch_fault)?)).await?;
        Ok(scratch)
    }

    /// Has git add the work to a copy of the index, with the new objects in `scratch`, which must
    /// come from [`Self::borrow`]. So each file passes through its filters, as for a real commit.
    pub async fn snapshot(&self, scratch: &Self, wanted: Uncommitted) -> Result<Work> {
        let [index, objects, list] =
            ["index", "objects", "untracked"].map(|name| scratch.git_dir().join(name));
        copy_index(&self.index(), &index).map_err(scratch_fault)?;
        let git = |args: &[&str]| {
            let git = self.git(args.iter().copied());
            git.env("GIT_INDEX_FILE", &index).env("GIT_OBJECT_DIRECTORY", &objects)
        };
        let mut work = Work::default();
        if wanted == Uncommitted::All {
            git(&["add", "--update"]).output().await?;
            let others =
                git(&["ls-files", "--others", "--exclude-standard", "-z"]).output().await?;
            let paths = others.split(|byte| *byte == 0).filter(|path| !path.is_empty());
            (work.repositories, work.untracked) =
                paths.map(RepoPath::from_bytes).partition(|path| path.as_bytes().ends_with(b"/"));
            let paths = work.untracked.iter().flat_map(|path| [path.as_bytes(), b"\0"]);
            let paths = std::fs::write(&list, Vec::from_iter(paths).concat())
                .and_then(|()| File::open(&list))
                .map_err(scratch_fault)?;
            git(&["update-index", "--add", "--replace", "-z", "--stdin"])
                .input(paths)
                .output()
                .await?;
        }
        if !git(&["ls-files", "--unmerged"]).output().await?.is_empty() {
            let hint = "resolve the conflicts first";
            return Err(Fault::new(Code::Conflict, "the index has unmerged files", hint));
        }
        // A partial clone need not download the files that nobody has changed.
        let tree = git(&["write-tree", "--missing-ok"]).output().await?;
        let head = to_git2(&self.resolve("HEAD").await?)?;
        let commit = scratch.with(move |repo| {
            let tree = repo.find_tree(String::from_utf8_lossy(&tree).trim().parse()?)?;
            let (head, us) = (repo.find_commit(head)?, signature()?);
            let commit = || repo.commit(None, &us, &us, "", &tree, &[&head]);
            Ok((tree.id() != head.tree_id()).then(commit).transpose()?.map(from_git2))
        });
        Ok(Work { commit: commit.await?, ..work })
    }

    /// In a hook of `git commit --all`, that is another file than usual.
    fn index(&self) -> PathBuf {
        let given =
            std::env::var_os("GIT_INDEX_FILE").and_then(|it| std::fs::canonicalize(it).ok());
        given.filter(|it| it.starts_with(self.git_dir())).unwrap_or(self.git_dir().join("index"))
    }
}

/// Keeps the file's date, by which git tells whether an edit may be newer than the index says.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let date = match from.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        metadata => metadata?.modified()?,
    };
    std::fs::write(to, std::fs::read(from)?)?;
    File::options().append(true).open(to)?.set_modified(date)
}
