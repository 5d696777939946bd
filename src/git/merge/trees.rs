//! Merges the files of two commits as `git merge` does, with any number of merge bases.

use git2::{Delta, Error, Index, MergeOptions, Repository, Tree};

use crate::domain::path::RepoPath;
use crate::git::ancestry::MergeBase;
use crate::git::diff::RENAME_LIMIT;

pub enum Merged<'r> {
    Clean(Tree<'r>),
    Conflict(Conflict),
}

pub struct Conflict {
    pub paths: Vec<RepoPath>,
    /// Whether each is a file that both sides have edited under the same name.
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
    // Git matches lines up by the histogram algorithm, which libgit2 lacks. Where a file repeats
    // itself the algorithm can matter, so the two that libgit2 has must not give different files.
    let [myers, patience] =
        [false, true].map(|patience| merge_by(repo, patience, [&base, ours, theirs]));
    let tree = match (myers?, patience?) {
        (Merged::Clean(one), Merged::Clean(other)) if one.id() != other.id() => {
            let diff = repo.diff_tree_to_tree(Some(&one), Some(&other), None)?;
            let paths = diff.deltas().map(old_path).collect();
            return Ok(Merged::Conflict(Conflict { paths, is_in_content: false }));
        }
        (Merged::Clean(tree), _) | (_, Merged::Clean(tree)) => tree,
        (conflict, _) => return Ok(conflict),
    };
    let paths =
        [unsure_renames(repo, &base, ours, theirs)?, unsure_renames(repo, &base, theirs, ours)?]
            .concat();
    Ok(match paths.is_empty() {
        true => Merged::Clean(tree),
        false => Merged::Conflict(Conflict { paths, is_in_content: false }),
    })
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
        let mut find = git2::DiffFindOptions::new();
        find.renames(true).copies(true).rename_threshold(30).copy_threshold(30);
        diff.find_similar(Some(find.rename_limit(RENAME_LIMIT.into())))?;
        let mut sources: Vec<RepoPath> = diff.deltas().map(old_path).collect();
        sources.sort();
        followed
            .retain(|path| sources.get(sources.partition_point(|it| it < path) + 1) == Some(path));
    }
    Ok(followed)
}
