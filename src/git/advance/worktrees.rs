//! Brings the working trees that have a branch checked out to its next commit.

use std::collections::BTreeSet;
use std::path::Path;

use git2::build::CheckoutBuilder;
use git2::{CheckoutNotificationType, Error, ErrorCode, Oid, Repository, RepositoryState, Status};

use crate::domain::path::RepoPath;

/// A message that says why a working tree cannot be updated, and what to do.
type Refusal = String;

/// Updates the files and the index of each checkout of `reference`, unless one has an obstacle.
pub fn update(
    repo: &Repository,
    reference: &str,
    from: Option<Oid>,
    to: Oid,
) -> Result<Option<Refusal>, Error> {
    let mut plans = Vec::new();
    for checkout in working_trees(repo)? {
        let is_on_it =
            checkout.find_reference("HEAD")?.symbolic_target_bytes() == Some(reference.as_bytes());
        if is_rebasing(&checkout, reference)
            || is_on_it && checkout.state() != RepositoryState::Clean
        {
            let root = root(&checkout);
            return Ok(Some(format!(
                "a merge or rebase is under way in {root}; finish or abort it"
            )));
        }
        if is_on_it {
            match paths_to_write(&checkout, from, to)? {
                Ok(paths) => plans.push((checkout, paths)),
                Err(path) => return Ok(Some(in_the_way(&checkout, &path))),
            }
        }
    }
    // To libgit2, no paths means all of them.
    for (checkout, paths) in plans.iter().filter(|(_, paths)| !paths.is_empty()) {
        if let Some(obstacle) = write(checkout, paths, to)? {
            return Ok(Some(obstacle));
        }
    }
    Ok(None)
}

fn working_trees(repo: &Repository) -> Result<Vec<Repository>, Error> {
    let main = Repository::open(repo.commondir())?;
    let mut found = Vec::new();
    for name in main.worktrees()?.iter_bytes() {
        let worktree = main.find_worktree(&String::from_utf8_lossy(name))?;
        // One whose folder was deleted has no work to lose.
        if worktree.validate().is_ok() {
            found.push(Repository::open_from_worktree(&worktree)?);
        }
    }
    found.extend((!main.is_bare()).then_some(main));
    Ok(found)
}

/// A rebase detaches HEAD, and sets the branch when it ends.
fn is_rebasing(checkout: &Repository, reference: &str) -> bool {
    ["rebase-merge", "rebase-apply"].iter().any(|folder| {
        let name = std::fs::read_to_string(checkout.path().join(folder).join("head-name"));
        name.is_ok_and(|name| name.trim_end() == reference)
    })
}

/// The paths to write. The inner error is a path whose uncommitted work they would overwrite.
fn paths_to_write(
    checkout: &Repository,
    from: Option<Oid>,
    to: Oid,
) -> Result<Result<BTreeSet<RepoPath>, RepoPath>, Error> {
    let tree = |commit| checkout.find_commit(commit)?.tree();
    let (before, after) = (from.map(tree).transpose()?, tree(to)?);
    let mut paths = paths_of(&checkout.diff_tree_to_tree(before.as_ref(), Some(&after), None)?);
    let differs_from_goal = paths_of(&checkout.diff_tree_to_index(Some(&after), None, None)?);

    let mut options = git2::StatusOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
    options.include_ignored(true);
    let staged = Status::INDEX_NEW
        | Status::INDEX_MODIFIED
        | Status::INDEX_DELETED
        | Status::INDEX_TYPECHANGE;
    let mut dirty = Vec::new();
    for entry in checkout.statuses(Some(&mut options))?.iter() {
        let path = entry.path_bytes();
        let is_ignored_folder = entry.status().is_ignored() && path.ends_with(b"/");
        let path = RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path));
        if is_ignored_folder && paths.iter().any(|it| is_below(it, &path)) {
            // A new file may join an ignored folder, if its own place is free.
            let existing = paths.iter().filter(|it| is_below(it, &path) && exists(checkout, it));
            dirty.extend(existing.cloned());
            continue;
        }
        // A file that is staged with exactly the new content is no obstacle: a run that was killed
        // before it moved the branch leaves its files so.
        if !(staged.contains(entry.status())
            && !differs_from_goal.contains(&path)
            && paths.remove(&path))
        {
            dirty.push(path);
        }
    }
    let collides = |dirty: &RepoPath| {
        paths.iter().any(|it| it == dirty || is_below(it, dirty) || is_below(dirty, it))
    };
    Ok(dirty.into_iter().find(collides).map_or(Ok(paths), Err))
}

fn is_below(path: &RepoPath, folder: &RepoPath) -> bool {
    path.as_bytes().strip_prefix(folder.as_bytes()).is_some_and(|rest| rest.starts_with(b"/"))
}

fn exists(checkout: &Repository, path: &RepoPath) -> bool {
    let found = checkout.workdir().map(|root| root.join(path.as_path()).symlink_metadata());
    !matches!(found, Some(Err(error)) if error.kind() == std::io::ErrorKind::NotFound)
}

fn paths_of(diff: &git2::Diff<'_>) -> BTreeSet<RepoPath> {
    let paths = diff.deltas().filter_map(|delta| delta.new_file().path_bytes());
    paths.map(RepoPath::from_bytes).collect()
}

/// libgit2 looks for conflicts once more before it writes anything.
fn write(
    checkout: &Repository,
    paths: &BTreeSet<RepoPath>,
    to: Oid,
) -> Result<Option<Refusal>, Error> {
    let mut conflict = None;
    let mut options = CheckoutBuilder::new();
    options.safe().overwrite_ignored(false).disable_pathspec_match(true);
    options.notify_on(CheckoutNotificationType::CONFLICT).notify(|_, path, _, _, _| {
        conflict = path.map(|path| RepoPath::from_bytes(path.as_os_str().as_encoded_bytes()));
        true
    });
    for path in paths {
        options.path(path.as_bytes());
    }
    let written = checkout.checkout_tree(checkout.find_commit(to)?.as_object(), Some(&mut options));
    drop(options);
    match (written, conflict) {
        (Ok(()), _) => Ok(None),
        (Err(_), Some(path)) => Ok(Some(in_the_way(checkout, &path))),
        (Err(error), None) if matches!(error.code(), ErrorCode::Locked | ErrorCode::Conflict) => {
            let (root, why) = (root(checkout), error.message());
            Ok(Some(format!("{root} cannot be updated ({why}); run again when git is done there")))
        }
        (Err(error), None) => Err(error),
    }
}

fn in_the_way(checkout: &Repository, path: &RepoPath) -> Refusal {
    let root = root(checkout);
    format!("uncommitted work on {path} in {root} is in the way; commit, stash or move it")
}

fn root(checkout: &Repository) -> std::path::Display<'_> {
    checkout.workdir().unwrap_or(Path::new(".")).components().as_path().display()
}
