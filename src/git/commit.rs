//! Reads and writes single files of a branch that has no working tree.

use super::files::entry_at;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::commits::{Author, Committer};
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;

/// A file as a commit stores it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub blob: Oid,
    /// `None` for a file over the caller's limit.
    pub bytes: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub enum Edit {
    Write(Vec<u8>),
    /// Puts a blob that the repository already holds at this path.
    Link(Oid),
    /// Also removes the folders that it leaves empty.
    Remove,
}

impl Repo {
    /// The file at `path`, with its bytes if there are at most `limit` of them.
    pub async fn stored(
        &self,
        commit: &Oid,
        path: &RepoPath,
        limit: usize,
    ) -> Result<Option<Stored>> {
        let (commit, path) = (to_git2(commit)?, path.clone());
        self.with(move |repo| {
            let Some(entry) = entry_at(repo, commit, &path)? else { return Ok(None) };
            let fits = repo.odb()?.read_header(entry.id())?.0 <= limit;
            let blob = fits.then(|| repo.find_blob(entry.id())).transpose()?;
            Ok(Some(Stored {
                blob: from_git2(entry.id()),
                bytes: blob.map(|blob| blob.content().to_vec()),
            }))
        })
        .await
    }

    /// The blob of the file at `path`, whether or not it is here.
    pub async fn blob_at(&self, commit: &Oid, path: &RepoPath) -> Result<Option<Oid>> {
        let (commit, path) = (to_git2(commit)?, path.clone());
        self.with(move |repo| Ok(entry_at(repo, commit, &path)?.map(|entry| from_git2(entry.id()))))
            .await
    }

    /// The files directly in a folder, with their blobs.
    pub async fn folder(&self, commit: &Oid, path: &RepoPath) -> Result<Vec<(RepoPath, Oid)>> {
        let (commit, path) = (to_git2(commit)?, path.clone());
        self.with(move |repo| {
            let is = |entry: &git2::TreeEntry<'_>, kind| entry.kind() == Some(kind);
            let folder = entry_at(repo, commit, &path)?.filter(|it| is(it, git2::ObjectType::Tree));
            let Some(folder) = folder else { return Ok(Vec::new()) };
            let tree = repo.find_tree(folder.id())?;
            let files = tree.iter().filter(|it| is(it, git2::ObjectType::Blob)).map(|file| {
                let path = [path.as_bytes(), b"/", file.name_bytes()].concat();
                (RepoPath::from_bytes(path), from_git2(file.id()))
            });
            Ok(files.collect())
        })
        .await
    }

    /// A commit on top of `parent`. No reference moves.
    pub async fn commit(
        &self,
        parent: Option<&Oid>,
        edits: Vec<(RepoPath, Edit)>,
        by: &Committer,
        message: &str,
    ) -> Result<Oid> {
        let (author, message) = (by.author(), by.message(message));
        let parent = parent.map(to_git2).transpose()?;
        self.with(move |repo| {
            let parent = parent.map(|id| repo.find_commit(id)).transpose()?;
            let before = match &parent {
                Some(parent) => parent.tree()?,
                None => repo.find_tree(repo.treebuilder(None)?.write()?)?,
            };
            let mut update = git2::build::TreeUpdateBuilder::new();
            for (path, edit) in edits {
                let blob = match edit {
                    Edit::Write(bytes) => repo.blob(&bytes)?,
                    Edit::Link(blob) => to_git2(&blob)?,
                    Edit::Remove => {
                        update.remove(path.as_path());
                        continue;
                    }
                };
                update.upsert(path.as_path(), blob, git2::FileMode::Blob);
            }
            let tree = repo.find_tree(update.create_updated(repo, &before)?)?;
            let parents: Vec<_> = parent.iter().collect();
            let us = signature_of(&author, jiff::Timestamp::now().as_second())?;
            Ok(from_git2(repo.commit(None, &us, &us, &message, &tree, &parents)?))
        })
        .await
    }
}

pub(super) fn signature() -> Result<git2::Signature<'static>, git2::Error> {
    signature_at(jiff::Timestamp::now().as_second())
}

pub(super) fn signature_at(second: i64) -> Result<git2::Signature<'static>, git2::Error> {
    signature_of(&Author::default(), second)
}

pub(super) fn signature_of(
    author: &Author,
    second: i64,
) -> Result<git2::Signature<'static>, git2::Error> {
    git2::Signature::new(&author.name, &author.email, &git2::Time::new(second, 0))
}
