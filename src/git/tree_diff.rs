//! What one commit has that another lacks. It reads no file, and no folder that both share.

use git2::{ObjectType, Repository};

use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;

pub(super) struct NewEntry {
    pub path: Vec<u8>,
    pub id: git2::Oid,
    pub kind: Option<ObjectType>,
}

impl Repo {
    /// The files of `commit` that `earlier` does not have as they are, each with its blob.
    pub async fn files_new_in(
        &self,
        commit: &Oid,
        earlier: Option<&Oid>,
    ) -> Result<Vec<(RepoPath, Oid)>> {
        let (commit, earlier) = (to_git2(commit)?, earlier.map(to_git2).transpose()?);
        self.with(move |repo| {
            let entries = new_in(repo, commit, earlier)?.into_iter();
            let files = entries.filter(|it| it.kind == Some(ObjectType::Blob));
            Ok(files.map(|it| (RepoPath::from_bytes(it.path), from_git2(it.id))).collect())
        })
        .await
    }
}

/// Folders are among them, and so is the root.
pub(super) fn new_in(
    repo: &Repository,
    commit: git2::Oid,
    earlier: Option<git2::Oid>,
) -> Result<Vec<NewEntry>, git2::Error> {
    let root_of = |commit| repo.find_commit(commit).map(|it| it.tree_id());
    let root = NewEntry { path: Vec::new(), id: root_of(commit)?, kind: Some(ObjectType::Tree) };
    let (mut pending, mut found) = (vec![(root, earlier.map(root_of).transpose()?)], Vec::new());
    while let Some((new, old_folder)) = pending.pop() {
        if new.kind == Some(ObjectType::Tree) {
            let old_folder = old_folder.map(|id| repo.find_tree(id)).transpose()?;
            let separator: &[u8] = if new.path.is_empty() { b"" } else { b"/" };
            for entry in &repo.find_tree(new.id)? {
                let old = old_folder.as_ref().and_then(|it| it.get_name_bytes(entry.name_bytes()));
                if old.as_ref().is_none_or(|old| old.id() != entry.id()) {
                    let path = [&new.path, separator, entry.name_bytes()].concat();
                    let old =
                        old.filter(|it| it.kind() == Some(ObjectType::Tree)).map(|it| it.id());
                    pending.push((NewEntry { path, id: entry.id(), kind: entry.kind() }, old));
                }
            }
        }
        found.push(new);
    }
    Ok(found)
}
