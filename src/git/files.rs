//! Reads the files of one commit straight from its blobs, so no link is followed and no filter runs.

use std::sync::Arc;

use async_trait::async_trait;

use super::error::{Error, absent_is_none};
use super::oid::to_git2;
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::limits;
use crate::domain::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Executable,
    /// Its content is the link's target, which is never followed.
    Symlink,
    Submodule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: RepoPath,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub kind: EntryKind,
    pub bytes: Vec<u8>,
}

/// Called for each file of a walk, on a blocking thread. Returning `false` ends the walk.
pub type Visitor = Box<dyn FnMut(&Entry, &[u8]) -> bool + Send>;
/// Picks the files of a walk, before their content is loaded.
pub type Chooser = Box<dyn Fn(&Entry) -> bool + Send>;

/// The files of one commit, without those that are hidden.
#[async_trait]
pub trait Files: Send + Sync {
    /// `None` for a path that is absent, hidden or a folder. A file over
    /// [`FILE_BYTES`](crate::domain::limits::FILE_BYTES) fails with `TooLarge`.
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>>;

    /// Like [`Self::read`], but a file that is too large counts as absent.
    async fn read_unless_too_large(&self, path: &RepoPath) -> Result<Option<Blob>> {
        match self.read(path).await {
            Err(fault) if fault.code == Code::TooLarge => Ok(None),
            other => other,
        }
    }

    /// Every file, in git's order.
    async fn list(&self) -> Result<Vec<Entry>>;

    /// Hands each chosen file to `visit`, whatever its size. Submodules are left out.
    async fn walk(&self, choose: Chooser, visit: Visitor) -> Result<()>;

    /// Like [`Self::walk`], but may pass over the files that [`Self::read`] would fail on. Returns
    /// whether the repository lacks any, as a partial clone does.
    async fn walk_readable(&self, choose: Chooser, visit: Visitor) -> Result<bool> {
        self.walk(choose, visit).await.map(|()| false)
    }

    /// Every file below a folder, in git's order.
    async fn list_below(&self, folder: &RepoPath) -> Result<Vec<Entry>> {
        let mut entries = self.list().await?;
        entries.retain(|it| it.path != *folder && it.path.as_path().starts_with(folder.as_path()));
        Ok(entries)
    }
}

/// Says which paths are hidden, so that they read as absent.
pub type Hidden = Arc<dyn Fn(&RepoPath) -> bool + Send + Sync>;

struct CommitFiles {
    repo: Repo,
    commit: Oid,
    hidden: Hidden,
}

impl Repo {
    pub fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files> {
        Arc::new(CommitFiles { repo: self.holder_of(commit), commit: commit.clone(), hidden })
    }
}

impl EntryKind {
    /// `None` for a folder.
    pub(super) fn of(mode: u32) -> Option<Self> {
        match mode & 0o170_000 {
            0o040_000 => None,
            0o120_000 => Some(Self::Symlink),
            0o160_000 => Some(Self::Submodule),
            _ if mode & 0o100 != 0 => Some(Self::Executable),
            _ => Some(Self::File),
        }
    }
}

/// The entry at `path`, of any kind.
pub(super) fn entry_at(
    repo: &git2::Repository,
    commit: git2::Oid,
    path: &RepoPath,
) -> Result<Option<git2::TreeEntry<'static>>, git2::Error> {
    if path.components().any(|name| matches!(name, b"" | b"." | b"..") || name.contains(&0)) {
        return Ok(None);
    }
    absent_is_none(repo.find_commit(commit)?.tree()?.get_path(path.as_path()))
}

fn root_of(repo: &git2::Repository, commit: git2::Oid) -> Result<(Vec<u8>, git2::Oid), Error> {
    Ok((Vec::new(), repo.find_commit(commit)?.tree_id()))
}

/// The files in a tree, whose own path is `prefix`.
fn entries(
    repo: &git2::Repository,
    (prefix, tree): (Vec<u8>, git2::Oid),
    hidden: &Hidden,
) -> Result<Vec<(Entry, git2::Oid)>, Error> {
    const MAX_ENTRIES: usize = 2_000_000;
    let (mut found, mut visited) = (Vec::new(), 0);
    let mut folders = vec![(prefix, tree)];
    while let Some((prefix, id)) = folders.pop() {
        for entry in &repo.find_tree(id)? {
            visited += 1;
            if visited > MAX_ENTRIES {
                let message = format!("the tree passes the limit of {MAX_ENTRIES} entries");
                return Err(Fault::new(
                    Code::TooLarge,
                    message,
                    "use reviewers without read tools",
                )
                .into());
            }
            let path = [&prefix, entry.name_bytes()].concat();
            match EntryKind::of(entry.filemode().unsigned_abs()) {
                None => folders.push(([&path[..], b"/"].concat(), entry.id())),
                Some(kind) => {
                    found.push((Entry { path: RepoPath::from_bytes(path), kind }, entry.id()))
                }
            }
        }
    }
    found.retain(|(entry, _)| !hidden(&entry.path));
    found.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
    Ok(found)
}

#[async_trait]
impl Files for CommitFiles {
    async fn read(&self, path: &RepoPath) -> Result<Option<Blob>> {
        if (self.hidden)(path) {
            return Ok(None);
        }
        let (commit, path) = (to_git2(&self.commit)?, path.clone());
        self.repo
            .with(move |repo| {
                let Some(entry) = entry_at(repo, commit, &path)? else { return Ok(None) };
                let Some(kind) = EntryKind::of(entry.filemode().unsigned_abs()) else {
                    return Ok(None);
                };
                if kind == EntryKind::Submodule {
                    return Ok(Some(Blob { kind, bytes: Vec::new() }));
                }
                if repo.odb()?.read_header(entry.id())?.0 > limits::FILE_BYTES {
                    let limit = limits::FILE_BYTES / limits::MIB;
                    let message = format!("{path} is larger than the limit of {limit} MiB");
                    return Err(Fault::new(Code::TooLarge, message, "make the file smaller").into());
                }
                Ok(Some(Blob { kind, bytes: repo.find_blob(entry.id())?.content().to_vec() }))
            })
            .await
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        let (commit, hidden) = (to_git2(&self.commit)?, self.hidden.clone());
        let found =
            self.repo.with(move |repo| entries(repo, root_of(repo, commit)?, &hidden)).await?;
        Ok(found.into_iter().map(|(entry, _)| entry).collect())
    }

    async fn list_below(&self, folder: &RepoPath) -> Result<Vec<Entry>> {
        let (commit, hidden, folder) =
            (to_git2(&self.commit)?, self.hidden.clone(), folder.clone());
        let found = self.repo.with(move |repo| {
            let tree = entry_at(repo, commit, &folder)?;
            match tree.filter(|it| it.kind() == Some(git2::ObjectType::Tree)) {
                Some(tree) => {
                    entries(repo, ([folder.as_bytes(), b"/"].concat(), tree.id()), &hidden)
                }
                None => Ok(Vec::new()),
            }
        });
        Ok(found.await?.into_iter().map(|(entry, _)| entry).collect())
    }

    async fn walk(&self, choose: Chooser, visit: Visitor) -> Result<()> {
        self.walk_blobs(false, choose, visit).await.map(drop)
    }

    async fn walk_readable(&self, choose: Chooser, visit: Visitor) -> Result<bool> {
        self.walk_blobs(true, choose, visit).await
    }
}

impl CommitFiles {
    async fn walk_blobs(
        &self,
        only_readable: bool,
        choose: Chooser,
        mut visit: Visitor,
    ) -> Result<bool> {
        let (commit, hidden) = (to_git2(&self.commit)?, self.hidden.clone());
        self.repo
            .with(move |repo| {
                let (odb, mut lacks_any) = (repo.odb()?, false);
                let mut entries = entries(repo, root_of(repo, commit)?, &hidden)?;
                entries.retain(|(entry, _)| entry.kind != EntryKind::Submodule && choose(entry));
                for (entry, id) in entries {
                    if only_readable {
                        let header = absent_is_none(odb.read_header(id))?;
                        lacks_any |= header.is_none();
                        if header.is_none_or(|(size, _)| size > limits::FILE_BYTES) {
                            continue;
                        }
                    }
                    if !visit(&entry, repo.find_blob(id)?.content()) {
                        break;
                    }
                }
                Ok(lacks_any)
            })
            .await
    }
}
