//! Makes rallygate's own commits on a change. The same input always gives the same commit.

use std::collections::BTreeMap;

use git2::{ObjectType, Repository, Tree};
use jiff::Timestamp;

use super::commit::signature_of;
use super::error::Error;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::commits::Author;
use crate::domain::draft::{FileEdit, FileMode};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::text;

/// The most names that a path of ours may have.
const MAX_PATH_DEPTH: usize = 128;

/// Everything that makes up a commit, except its files.
#[derive(Clone, Debug)]
pub struct Authoring {
    pub parent: Oid,
    pub message: String,
    pub at: Timestamp,
    pub author: Author,
}

impl Repo {
    /// Commits the edits, and moves no reference. Fails with `InvalidInput` for a path that git
    /// would refuse to check out.
    pub async fn author(&self, how: Authoring, edits: Vec<FileEdit>) -> Result<Oid> {
        edits.iter().try_for_each(check_path)?;
        self.with(move |repo| {
            let before = repo.find_commit(to_git2(&how.parent)?)?.tree()?;
            let tree = match rebuild(repo, Some(&before), edits.iter().collect(), 0)? {
                Some(tree) => tree,
                None => repo.treebuilder(None)?.write()?,
            };
            commit(repo, &how, tree)
        })
        .await
    }

    /// What a commit changes, as `git apply` takes it. `None` if that is over `limit` bytes, or is
    /// not UTF-8.
    pub async fn patch(&self, commit: &Oid, limit: usize) -> Result<Option<String>> {
        let commit = to_git2(commit)?;
        self.with(move |repo| {
            let commit = repo.find_commit(commit)?;
            let (before, after) = (commit.parent(0)?.tree()?, commit.tree()?);
            let mut options = git2::DiffOptions::new();
            options.show_binary(true).id_abbrev(40).old_prefix("a/").new_prefix("b/");
            let diff = repo.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?;
            let mut whole = String::new();
            for at in 0..diff.deltas().len() {
                let Some(mut patch) = git2::Patch::from_diff(&diff, at)? else { continue };
                let Ok(text) = String::from_utf8(patch.to_buf()?.to_vec()) else { return Ok(None) };
                whole.push_str(&with_plain_header(&text));
                if whole.len() > limit {
                    return Ok(None);
                }
            }
            // Keep the patch only if applying it gives exactly this commit's files.
            let is_exact = apply(repo, &before, &whole).is_ok_and(|tree| tree == after.id());
            Ok(is_exact.then_some(whole))
        })
        .await
    }

    /// Makes a commit again, from its patch.
    pub async fn replay(&self, how: Authoring, patch: String) -> Result<Oid> {
        self.with(move |repo| {
            let before = repo.find_commit(to_git2(&how.parent)?)?.tree()?;
            let tree = apply(repo, &before, &patch).map_err(|error| {
                let message = format!("the patch does not fit {}: {}", how.parent, error.message());
                Fault::new(Code::InvalidInput, message, "ask for the fix again")
            })?;
            commit(repo, &how, tree)
        })
        .await
    }
}

fn commit(repo: &Repository, how: &Authoring, tree: git2::Oid) -> Result<Oid, Error> {
    let (us, parent) =
        (signature_of(&how.author, how.at.as_second())?, repo.find_commit(to_git2(&how.parent)?)?);
    let message = how.message.replace('\0', "");
    Ok(from_git2(repo.commit(None, &us, &us, &message, &repo.find_tree(tree)?, &[&parent])?))
}

fn apply(repo: &Repository, before: &Tree<'_>, patch: &str) -> Result<git2::Oid, git2::Error> {
    if patch.is_empty() {
        return Ok(before.id());
    }
    let diff = git2::Diff::from_buffer(patch.as_bytes())?;
    repo.apply_to_tree(before, &diff, None)?.write_tree_to(repo)
}

/// Quotes the paths in one file's header if they hold a space, which libgit2 cannot read back.
fn with_plain_header(patch: &str) -> String {
    let quoted = || {
        let (header, rest) = patch.split_once('\n')?;
        // Without renames, both paths are the same.
        let paths = header.strip_prefix("diff --git a/")?;
        let path = paths.get(..paths.len().checked_sub(" b/".len())? / 2)?;
        path.contains(' ').then(|| format!("diff --git \"a/{path}\" \"b/{path}\"\n{rest}"))
    };
    quoted().unwrap_or_else(|| patch.to_owned())
}

fn check_path(edit: &FileEdit) -> Result<()> {
    let is_link = matches!(edit.content, Some((FileMode::Link, _)));
    let is_refused = |name: &[u8]| {
        // Some file systems ignore these characters and letter case when they compare names.
        let is_ignorable = |c| text::is_hidden(c) || matches!(c, '\u{200c}'..='\u{206f}');
        let folded = String::from_utf8_lossy(name).replace(is_ignorable, "").to_lowercase();
        let is_git = |part: &str| match part.trim_end_matches(['.', ' ']) {
            ".git" | "git~1" => true,
            other => is_link && other == ".gitmodules",
        };
        matches!(name, b"" | b"." | b"..")
            || name.contains(&0)
            || folded.split(['\\', ':']).any(is_git)
    };
    match edit.path.components().count() > MAX_PATH_DEPTH || edit.path.components().any(is_refused)
    {
        true => Err(refused(&edit.path, "git refuses to check out such a path")),
        false => Ok(()),
    }
}

fn refused(path: &RepoPath, why: &str) -> Fault {
    let message = format!("cannot commit {path}: {why}");
    Fault::new(Code::InvalidInput, message, "make this change by hand, or ask for the fix again")
}

/// Applies the edits to one folder, which is `depth` names below the root, and gives its new tree.
/// `None` if it is left empty.
fn rebuild(
    repo: &Repository,
    before: Option<&Tree<'_>>,
    edits: Vec<&FileEdit>,
    depth: usize,
) -> Result<Option<git2::Oid>, Error> {
    let mut by_name: BTreeMap<&[u8], Vec<&FileEdit>> = BTreeMap::new();
    for edit in edits {
        by_name
            .entry(edit.path.components().nth(depth).unwrap_or_default())
            .or_default()
            .push(edit);
    }
    let mut folder = repo.treebuilder(before)?;
    for (name, edits) in by_name {
        let path = &edits[0].path;
        let old = folder.get(name)?.map(|entry| (entry.kind(), entry.id(), entry.filemode()));
        let (mut file, old_tree) = match old {
            Some((Some(ObjectType::Tree), id, _)) => (None, Some(repo.find_tree(id)?)),
            Some((Some(ObjectType::Blob), id, mode)) => (Some((id, mode)), None),
            Some(_) => return Err(refused(path, "it is, or is inside, a submodule").into()),
            None => (None, None),
        };
        let (own, below): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| edit.path.components().count() == depth + 1);
        if let Some(edit) = own.last() {
            let blob =
                |(mode, bytes): &(_, Vec<u8>)| repo.blob(bytes).map(|id| (id, mode_bits(*mode)));
            file = edit.content.as_ref().map(blob).transpose()?;
        }
        let tree = rebuild(repo, old_tree.as_ref(), below, depth + 1)?;
        match (file, tree.map(|id| (id, git2::FileMode::Tree.into()))) {
            (Some(_), Some(_)) => {
                return Err(refused(path, "a file and a folder would have the same name").into());
            }
            (Some((id, mode)), None) | (None, Some((id, mode))) => {
                folder.insert(name, id, mode).map_err(|error| refused(path, error.message()))?;
            }
            (None, None) if old.is_some() => folder.remove(name)?,
            (None, None) => {}
        }
    }
    Ok((!folder.is_empty()).then(|| folder.write()).transpose()?)
}

fn mode_bits(mode: FileMode) -> i32 {
    i32::from(match mode {
        FileMode::Plain => git2::FileMode::Blob,
        FileMode::Executable => git2::FileMode::BlobExecutable,
        FileMode::Link => git2::FileMode::Link,
    })
}

#[cfg(test)]
pub(super) mod tests;
