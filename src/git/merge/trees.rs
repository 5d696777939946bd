//! Merges the files of two commits as `git merge` does, with any number of merge bases.

use std::collections::BTreeMap;

use git2::{
    Blob, Delta, DiffFindOptions, Error, FileMode, Index, MergeOptions, ObjectType, Oid,
    Repository, Tree,
};

use super::histogram;
use crate::domain::path::RepoPath;
use crate::git::ancestry::MergeBase;
use crate::git::diff::RENAME_LIMIT;
use crate::git::error::absent_is_none;

pub enum Merged<'r> {
    Clean(Tree<'r>),
    Conflict(Conflict),
}

pub struct Conflict {
    pub paths: Vec<RepoPath>,
    /// Whether git surely finds a conflict too, and each is a file that both sides have edited under
    /// the same name.
    pub is_in_content: bool,
}

pub fn merge<'r>(
    repo: &'r Repository,
    bases: &[MergeBase],
    ours: &Tree<'_>,
    theirs: &Tree<'_>,
) -> Result<Merged<'r>, Error> {
    let base = match virtual_base(repo, bases)? {
        Merged::Clean(base) => base,
        conflict => return Ok(conflict),
    };
    // Where a file repeats itself, the algorithm that matches lines up can decide where an edit
    // goes. Forges use Myers or histogram, so no algorithm may give another file than the others.
    let [myers, patience] =
        [false, true].map(|patience| merge_by(repo, patience, [&base, ours, theirs]));
    let by_histogram = merge_files_by_histogram(repo, [&base, ours, theirs])?;
    let tree = match (myers?, patience?) {
        (Merged::Clean(one), Merged::Clean(other)) if one.id() != other.id() => {
            let diff = repo.diff_tree_to_tree(Some(&one), Some(&other), None)?;
            let paths = diff.deltas().map(old_path).collect();
            return Ok(Merged::Conflict(Conflict { paths, is_in_content: false }));
        }
        (Merged::Clean(tree), _) | (_, Merged::Clean(tree)) => tree,
        (Merged::Conflict(mut conflict), _) => {
            conflict.is_in_content &=
                conflict.paths.iter().any(|it| !by_histogram.contains_key(it));
            return Ok(Merged::Conflict(conflict));
        }
    };
    let mut paths =
        [unsure_renames(repo, &base, ours, theirs)?, unsure_renames(repo, &base, theirs, ours)?]
            .concat();
    for (path, blob) in by_histogram {
        if entry_at(&tree, &path)?.is_some_and(|entry| entry.id() != blob) {
            paths.push(path);
        }
    }
    Ok(match paths.is_empty() {
        true => Merged::Clean(tree),
        false => Merged::Conflict(Conflict { paths, is_in_content: false }),
    })
}

/// Like [`merge`], but takes the first algorithm that merges cleanly, and compares it with no other.
pub fn merge_once<'r>(
    repo: &'r Repository,
    bases: &[MergeBase],
    ours: &Tree<'_>,
    theirs: &Tree<'_>,
) -> Result<Merged<'r>, Error> {
    match virtual_base(repo, bases)? {
        Merged::Clean(base) => match merge_by(repo, false, [&base, ours, theirs])? {
            Merged::Conflict(_) => merge_by(repo, true, [&base, ours, theirs]),
            clean => Ok(clean),
        },
        conflict => Ok(conflict),
    }
}

/// What the histogram algorithm makes of each file that both sides have edited, where it finds no
/// conflict: the blob's id, under the file's name after the merge.
fn merge_files_by_histogram(
    repo: &Repository,
    [base, ours, theirs]: [&Tree<'_>; 3],
) -> Result<BTreeMap<RepoPath, Oid>, Error> {
    let (by_us, by_them) = (edited_files(repo, base, ours)?, edited_files(repo, base, theirs)?);
    let mut merged = BTreeMap::new();
    for (old_path, ours) in by_us {
        let Some(theirs) = by_them.get(&old_path) else { continue };
        let [base, mine, other] = [ours.old, ours.new, theirs.new].map(|id| repo.find_blob(id));
        let blobs = [base?, mine?, other?];
        if blobs.iter().any(Blob::is_binary) {
            continue;
        }
        let [base, mine, other] = blobs.each_ref().map(Blob::content);
        if let Some(bytes) = histogram::merge(base, mine, other) {
            let path = if ours.path == old_path { theirs.path.clone() } else { ours.path };
            merged.insert(path, Oid::hash_object(ObjectType::Blob, &bytes)?);
        }
    }
    Ok(merged)
}

/// A file's blobs before and after one side's edits, and its name on that side.
struct EditedFile {
    old: Oid,
    new: Oid,
    path: RepoPath,
}

/// The regular files whose content `side` has changed, by their names in `base`.
fn edited_files(
    repo: &Repository,
    base: &Tree<'_>,
    side: &Tree<'_>,
) -> Result<BTreeMap<RepoPath, EditedFile>, Error> {
    let mut diff = repo.diff_tree_to_tree(Some(base), Some(side), None)?;
    diff.find_similar(Some(
        DiffFindOptions::new().renames(true).rename_limit(RENAME_LIMIT.into()),
    ))?;
    let edited = diff.deltas().filter_map(|delta| {
        let (old, new) = (delta.old_file(), delta.new_file());
        let is_edited = old.id() != new.id()
            && [old.mode(), new.mode()]
                .iter()
                .all(|mode| matches!(mode, FileMode::Blob | FileMode::BlobExecutable));
        let path = RepoPath::from_bytes(new.path_bytes()?);
        is_edited.then(|| (old_path(delta), EditedFile { old: old.id(), new: new.id(), path }))
    });
    Ok(edited.collect())
}

fn merge_by<'r>(
    repo: &'r Repository,
    patience: bool,
    [base, ours, theirs]: [&Tree<'_>; 3],
) -> Result<Merged<'r>, Error> {
    let mut options = MergeOptions::new();
    options.find_renames(true).target_limit(RENAME_LIMIT.into()).patience(patience);
    let mut index = repo.merge_trees(base, ours, theirs, Some(&options))?;
    if index.has_conflicts() {
        return conflict(&index).map(Merged::Conflict);
    }
    Ok(Merged::Clean(repo.find_tree(index.write_tree_to(repo)?)?))
}

pub fn entry_at(
    tree: &Tree<'_>,
    path: &RepoPath,
) -> Result<Option<git2::TreeEntry<'static>>, Error> {
    absent_is_none(tree.get_path(path.as_path()))
}

fn old_path(delta: git2::DiffDelta<'_>) -> RepoPath {
    RepoPath::from_bytes(delta.old_file().path_bytes().unwrap_or_default())
}

/// Git merges several merge bases with each other, and takes the result for the base.
fn virtual_base<'r>(repo: &'r Repository, bases: &[MergeBase]) -> Result<Merged<'r>, Error> {
    let Some((last, earlier)) = bases.split_last() else {
        return Ok(Merged::Clean(repo.find_tree(repo.treebuilder(None)?.write()?)?));
    };
    let tree = repo.find_commit(last.commit)?.tree()?;
    if earlier.is_empty() {
        return Ok(Merged::Clean(tree));
    }
    match virtual_base(repo, earlier)? {
        Merged::Clean(earlier) => merge(repo, &last.shared_with_earlier, &earlier, &tree),
        conflict => Ok(conflict),
    }
}

fn conflict(index: &Index) -> Result<Conflict, Error> {
    let mut found = Conflict { paths: Vec::new(), is_in_content: true };
    for conflict in index.conflicts()? {
        let git2::IndexConflict { ancestor, our, their } = conflict?;
        found.is_in_content &= our.is_some() && their.is_some();
        found.paths.extend(ancestor.or(their).or(our).map(|it| RepoPath::from_bytes(it.path)));
    }
    Ok(found)
}

/// The files that `editor` has changed, and that `renamer` has replaced by more than one similar
/// file. The forge's git may move the edit into another of them than libgit2 does.
fn unsure_renames(
    repo: &Repository,
    base: &Tree<'_>,
    renamer: &Tree<'_>,
    editor: &Tree<'_>,
) -> Result<Vec<RepoPath>, Error> {
    let mut diff = repo.diff_tree_to_tree(Some(base), Some(renamer), None)?;
    let is_edited = |delta: &git2::DiffDelta<'_>| {
        let edited = delta.old_file().path().and_then(|path| editor.get_path(path).ok());
        delta.status() == Delta::Deleted
            && edited.is_some_and(|it| it.id() != delta.old_file().id())
    };
    let mut followed: Vec<RepoPath> = diff.deltas().filter(is_edited).map(old_path).collect();
    if !followed.is_empty() {
        // Git measures similarity in its own way, so the threshold is well below its 50%.
        let mut find = DiffFindOptions::new();
        find.renames(true).copies(true).rename_threshold(30).copy_threshold(30);
        diff.find_similar(Some(find.rename_limit(RENAME_LIMIT.into())))?;
        let mut sources: Vec<RepoPath> = diff.deltas().map(old_path).collect();
        sources.sort();
        followed
            .retain(|path| sources.get(sources.partition_point(|it| it < path) + 1) == Some(path));
    }
    Ok(followed)
}
