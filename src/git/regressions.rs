//! Finds the commits that later ones name as the cause of a bug, and the lines that those mended.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use git2::{DiffOptions, Error, Patch, Repository};
use jiff::Timestamp;

use super::error::absent_is_none;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::regression::{self, Named, Regression};

/// Only this many of the newest commits are searched.
const MOST_COMMITS: usize = 200_000;

#[derive(Default)]
pub struct Regressions {
    /// Those that were fixed last come first.
    pub found: Vec<Regression>,
    /// How many causes were passed over on the way: their fixes mend no line of code that they had.
    pub passed_over: usize,
}

impl Repo {
    /// At most `count`, among the ancestors of `tip`. Fixes from `until` on do not count.
    pub async fn regressions(
        &self,
        tip: &Oid,
        until: Option<Timestamp>,
        count: usize,
    ) -> Result<Regressions> {
        let (tip, until) = (to_git2(tip)?, until.map_or(i64::MAX, Timestamp::as_second));
        self.with(move |repo| {
            let mut all = Regressions::default();
            for (cause, fixes) in blamed(repo, tip, until)? {
                if all.found.len() == count {
                    break;
                }
                match describe(repo, cause, &fixes)? {
                    Some(regression) => all.found.push(regression),
                    None => all.passed_over += 1,
                }
            }
            Ok(all)
        })
        .await
    }
}

/// Each cause with its fixes, in the order of the newest fix.
fn blamed(
    repo: &Repository,
    tip: git2::Oid,
    until: i64,
) -> Result<Vec<(git2::Oid, Vec<git2::Oid>)>, Error> {
    let mut walk = repo.revwalk()?;
    walk.push(tip)?;
    let (mut positions, mut pulls, mut named) = (BTreeMap::new(), HashMap::new(), Vec::new());
    for (position, id) in walk.take(MOST_COMMITS).enumerate() {
        let commit = repo.find_commit(id?)?;
        let message = String::from_utf8_lossy(commit.message_bytes());
        positions.insert(commit.id().to_string(), (position, commit.id()));
        let pull = message.lines().next().and_then(regression::merged_pull);
        pulls.extend(pull.map(|number| (number, (position, commit.id()))));
        if commit.time().seconds() < until {
            named.extend(
                regression::causes_in(&message).into_iter().map(|it| (position, commit.id(), it)),
            );
        }
    }
    let (mut order, mut fixes) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (fix_position, fix, cause) in named {
        let cause = match &cause {
            Named::Pull(number) => pulls.get(number),
            Named::Commit(start) => positions
                .range(start.clone()..)
                .next()
                .filter(|(id, _)| id.starts_with(start))
                .map(|it| it.1),
        };
        if let Some((_, cause)) = cause.filter(|(position, _)| *position > fix_position) {
            order.extend((!fixes.contains_key(cause)).then_some(*cause));
            fixes.entry(*cause).or_default().push(fix);
        }
    }
    Ok(order.into_iter().filter_map(|cause| fixes.remove_entry(&cause)).collect())
}

/// `None` if there is nothing to compare a review with.
fn describe(
    repo: &Repository,
    cause: git2::Oid,
    fixes: &[git2::Oid],
) -> Result<Option<Regression>, Error> {
    let (cause, mut fixes) = (repo.find_commit(cause)?, fixes.to_vec());
    fixes.dedup();
    let mut mended: BTreeMap<RepoPath, BTreeSet<u32>> = BTreeMap::new();
    for fix in &fixes {
        let fix = repo.find_commit(*fix)?;
        // A first commit changes no earlier line.
        let Some(parent) = fix.parents().next() else { continue };
        let (before, after) = (parent.tree()?, fix.tree()?);
        for delta in repo.diff_tree_to_tree(Some(&before), Some(&after), None)?.deltas() {
            let path = RepoPath::from_bytes(delta.old_file().path_bytes().unwrap_or_default());
            let Some(then) = absent_is_none(cause.tree()?.get_path(path.as_path()))? else {
                continue;
            };
            if delta.status() == git2::Delta::Added
                || then.kind() != Some(git2::ObjectType::Blob)
                || regression::is_test_or_document(&path)
            {
                continue;
            }
            let (broken, fixed) = (delta.old_file().id(), delta.new_file().id());
            let since = edits(repo, then.id(), broken)?;
            // For lines that are only added, git gives the number of the line above.
            let lines = edits(repo, broken, fixed)?
                .into_iter()
                .flat_map(|it| it.old_start..it.old_start + it.old_lines.max(1));
            for line in lines.filter_map(|line| number_before(line.max(1), &since)) {
                mended.entry(path.clone()).or_default().insert(line);
            }
        }
    }
    let message = String::from_utf8_lossy(cause.message_bytes());
    let title = message.lines().next().unwrap_or_default().into();
    let fixes = fixes.into_iter().map(from_git2).collect();
    let is_usable = !mended.is_empty() && cause.parent_count() > 0;
    Ok(is_usable.then(|| Regression { cause: from_git2(cause.id()), title, fixes, mended }))
}

/// A hunk without context.
struct LineEdit {
    old_start: u32,
    old_lines: u32,
    new_start: u32,
    new_lines: u32,
}

/// A blob that is absent counts as empty, and a binary one has no lines.
fn edits(repo: &Repository, old: git2::Oid, new: git2::Oid) -> Result<Vec<LineEdit>, Error> {
    let [old, new] = [old, new]
        .map(|id| if id.is_zero() { Ok(None) } else { absent_is_none(repo.find_blob(id)) });
    let (old, new) = (old?, new?);
    let [old, new] = [&old, &new].map(|blob| blob.as_ref().map_or(&[][..], git2::Blob::content));
    let patch =
        Patch::from_buffers(old, None, new, None, Some(DiffOptions::new().context_lines(0)))?;
    let edit = |at| {
        let (it, _) = patch.hunk(at)?;
        Ok(LineEdit {
            old_start: it.old_start(),
            old_lines: it.old_lines(),
            new_start: it.new_start(),
            new_lines: it.new_lines(),
        })
    };
    (0..patch.num_hunks()).map(edit).collect()
}

/// The number that a line had before these edits. `None` for a line that they wrote.
fn number_before(line: u32, edits: &[LineEdit]) -> Option<u32> {
    let is_above = |it: &&LineEdit| it.new_start + u32::from(it.new_lines == 0) <= line;
    let (mut removed, mut added) = (0, 0);
    for edit in edits.iter().take_while(is_above) {
        if line < edit.new_start + edit.new_lines {
            return None;
        }
        (removed, added) = (removed + edit.old_lines, added + edit.new_lines);
    }
    Some(line + removed - added)
}
