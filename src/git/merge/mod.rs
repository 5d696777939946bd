//! Works out what merging a head would change in its target.
//!
//! The branch's own diff, from the merge base to the head, usually says that. It is preferred,
//! because it stays the same while the target moves on, and its line numbers are the forge's. Where
//! the merge would do something else, the change is the diff from the target to the merge's result.

mod disjoint;
mod histogram;
#[cfg(test)]
mod tests;
mod trees;

use std::collections::BTreeSet;

use git2::{Error, Repository, Tree};

use self::trees::{Conflict, Merged, entry_at};
use super::ancestry::MergeBase;
use super::commit::signature_at;
use super::diff::places::{self, Edited};
use super::diff::{self, LeavesUnread};
use super::endpoint::Remote;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::change::{Change, ChangeKind, FileChange, Merge};
use crate::domain::code::Code;
use crate::domain::fault::{self, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;

impl Repo {
    /// Downloads more history from `remote` where that is needed. Nothing is written to the disk.
    pub async fn change(
        &self,
        remote: Option<&Remote>,
        target: &Oid,
        head: &Oid,
        leaves_unread: LeavesUnread,
    ) -> Result<Change> {
        let bases = self.merge_bases(remote, target, head).await?;
        let newest = bases.last().map(|base| base.commit).ok_or_else(|| {
            let message = format!("{} shares no history with its target", head.short());
            Fault::new(fault::Code::Conflict, message, "rebase it on the target")
        })?;
        let (this, target, head) = (self.clone(), to_git2(target)?, to_git2(head)?);
        self.with(move |repo| {
            let own = diff::between(repo, newest, head, &leaves_unread)?;
            if bases.len() == 1 && !is_touched_on_target(repo, &own, newest, target)? {
                return Ok(own);
            }
            let memory = in_memory(repo)?;
            let change = try_merge(&memory, own, &bases, [target, head], &leaves_unread)?;
            if let Merge::Differs(result) = &change.merge {
                this.keep_trial_merge(result.clone(), memory);
            }
            Ok(change)
        })
        .await
    }

    /// A commit with the files that the merge of `change` into `target` would give. It may exist
    /// only in this process. `None` if the merge has conflicts.
    pub async fn trial_merge(&self, target: &Oid, change: &Change) -> Result<Option<Oid>> {
        if change.base == *target {
            return Ok(Some(change.result().clone()));
        }
        // The change was made from the same commits, so their history is here.
        let bases = self.merge_bases(None, target, &change.head).await?;
        let (this, target, head) = (self.clone(), to_git2(target)?, to_git2(&change.head)?);
        self.with(move |repo| {
            let memory = in_memory(repo)?;
            let result = {
                let [ours, theirs] = [target, head].map(|it| memory.find_commit(it)?.tree());
                match trees::merge_once(&memory, &bases, &ours?, &theirs?)? {
                    Merged::Clean(tree) => from_git2(commit_of(&memory, &tree)?),
                    Merged::Conflict(_) => return Ok(None),
                }
            };
            this.keep_trial_merge(result.clone(), memory);
            Ok(Some(result))
        })
        .await
    }

    /// Whether merging `head` into `target` gives the files of `result`. `None` if that merge has
    /// conflicts. All their history must be here.
    pub async fn merges_to(&self, target: &Oid, head: &Oid, result: &Oid) -> Result<Option<bool>> {
        let bases = self.merge_bases(None, target, head).await?;
        let commits = [to_git2(target)?, to_git2(head)?, to_git2(result)?];
        self.with(move |repo| {
            let [ours, theirs, result] = commits.map(|it| repo.find_commit(it)?.tree());
            match &bases[..] {
                [] => return Ok(None),
                [only]
                    if disjoint::merges_to(
                        repo,
                        &[repo.find_commit(only.commit)?.tree()?, ours?, theirs?, result?],
                    )? =>
                {
                    return Ok(Some(true));
                }
                _ => {}
            }
            let memory = in_memory(repo)?;
            let [ours, theirs, result] = commits.map(|it| memory.find_commit(it)?.tree());
            Ok(match trees::merge_once(&memory, &bases, &ours?, &theirs?)? {
                Merged::Clean(tree) => Some(tree.id() == result?.id()),
                Merged::Conflict(_) => None,
            })
        })
        .await
    }
}

/// A handle that keeps in memory whatever is written through it.
fn in_memory(repo: &Repository) -> Result<Repository, Error> {
    let memory = Repository::open(repo.path())?;
    memory.odb()?.add_new_mempack_backend(1000)?;
    Ok(memory)
}

fn commit_of(repo: &Repository, tree: &Tree<'_>) -> Result<git2::Oid, Error> {
    let us = signature_at(0)?;
    repo.commit(None, &us, &us, "", tree, &[])
}

/// Whether the target has changed a path since the merge base that the branch changes too.
fn is_touched_on_target(
    repo: &Repository,
    own: &Change,
    base: git2::Oid,
    target: git2::Oid,
) -> Result<bool, Error> {
    let (base, target) = (repo.find_commit(base)?.tree()?, repo.find_commit(target)?.tree()?);
    if base.id() != target.id() {
        for path in own.paths() {
            let version =
                |tree| entry_at(tree, path).map(|it| it.map(|it| (it.id(), it.filemode())));
            if version(&base)? != version(&target)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn try_merge(
    repo: &Repository,
    own: Change,
    bases: &[MergeBase],
    [target, head]: [git2::Oid; 2],
    leaves_unread: &LeavesUnread,
) -> Result<Change, Error> {
    let (ours, theirs) = (repo.find_commit(target)?.tree()?, repo.find_commit(head)?.tree()?);
    let only_base = match bases {
        [only] => Some(repo.find_commit(only.commit)?.tree()?),
        _ => None,
    };
    let tree = match trees::merge(repo, bases, &ours, &theirs)? {
        Merged::Clean(tree) => tree,
        // The forge refuses such a merge. If it has a way to settle it, as with `merge=union`, the
        // branch's own lines go into the branch's own files.
        Merged::Conflict(Conflict { is_in_content: true, .. })
            if only_base.is_some() && target_has_edited_files(&own, &ours)? =>
        {
            return Ok(own);
        }
        Merged::Conflict(Conflict { paths, .. }) => {
            return Ok(Change { merge: Merge::Unknown(paths), ..own });
        }
    };
    let result = commit_of(repo, &tree)?;
    let merged = diff::between(repo, target, result, leaves_unread)?;
    let is_same = match &only_base {
        Some(base) => stays_in_place(repo, &own, &merged, [base, &ours], leaves_unread)?,
        None => false,
    };
    if is_same || merged.identity == own.identity {
        return Ok(own);
    }
    Ok(Change { head: own.head, merge: Merge::Differs(from_git2(result)), ..merged })
}

/// Whether every file that the branch edits or renames still has its old name on the target.
fn target_has_edited_files(own: &Change, target: &Tree<'_>) -> Result<bool, Error> {
    let is_edited = |it: &&FileChange| !matches!(it.kind, ChangeKind::Added | ChangeKind::Deleted);
    for file in own.files.iter().filter(is_edited) {
        if entry_at(target, file.old_path())?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// With one merge base, a merge makes the branch's edits, less those that the target has already.
/// This says whether it also makes them in the same files, and at the same places in those.
fn stays_in_place(
    repo: &Repository,
    own: &Change,
    merged: &Change,
    [base, target]: [&Tree<'_>; 2],
    leaves_unread: &LeavesUnread,
) -> Result<bool, Error> {
    let paths: BTreeSet<&RepoPath> = own.paths().collect();
    if !merged.paths().all(|path| paths.contains(path)) {
        return Ok(false);
    }
    let is_new = |file: &FileChange| match &file.kind {
        ChangeKind::Renamed { from } => leaves_unread(from, &file.path),
        kind => *kind == ChangeKind::Added,
    };
    for file in merged.files.iter().filter(|file| is_new(file) || !file.hunks().is_empty()) {
        let Some(on_branch) = own.file(&file.path) else { return Ok(false) };
        // A file that is renamed out of an unread path counts as new. The merge gives it the
        // target's edits too, which nobody has read either.
        if is_new(file) && file.digest != on_branch.digest {
            return Ok(false);
        }
        let old = [entry_at(base, on_branch.old_path())?, entry_at(target, file.old_path())?];
        let [Some(in_base), Some(in_target)] = old else { continue };
        if in_base.id() == in_target.id() {
            continue;
        }
        let (in_base, in_target) = (repo.find_blob(in_base.id())?, repo.find_blob(in_target.id())?);
        if !has_only_lines_of(file, on_branch)
            || places::have_moved(
                &Edited { old: Code::new(in_base.content()), hunks: on_branch.hunks() },
                &Edited { old: Code::new(in_target.content()), hunks: file.hunks() },
            )
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the lines that the merge adds are among the branch's, in the same order. Where the target
/// has edited lines that the branch repeats, the merge can split an added block at another line.
fn has_only_lines_of(merged: &FileChange, on_branch: &FileChange) -> bool {
    let mut own = on_branch.added_lines();
    let mut added = merged.added_lines().filter(|(_, text)| !text.trim().is_empty());
    added.all(|(_, text)| own.any(|(_, other)| other == text))
}
