//! Makes the commits of a merge, a squash or a rebase, without a working tree.

use git2::{Commit, Error, Oid, Repository, Signature, Sort, Tree};

use crate::domain::merge::Method;
use crate::git::commit::signature_at;
use crate::git::error::absent_is_none;

/// The new tip of the target, or `None` on a conflict. New commits take their dates from `target`
/// and `head`, so a second try gives the same ids.
pub fn merged(
    repo: &Repository,
    target: Oid,
    head: Oid,
    method: Method,
    message: &str,
) -> Result<Option<Oid>, Error> {
    match absent_is_none(repo.merge_base(target, head))? {
        None => return Ok(None),
        Some(base) if base == head => return Ok(Some(target)),
        Some(_) => {}
    }
    let (target, head) = (repo.find_commit(target)?, repo.find_commit(head)?);
    let Some(tree) = tree_unless_conflicted(repo, repo.merge_commits(&target, &head, None)?)?
    else {
        return Ok(None);
    };
    let us = signature_at(target.time().seconds().max(head.time().seconds()))?;
    let message = message.replace('\0', "");
    match method {
        Method::Merge => repo.commit(None, &us, &us, &message, &tree, &[&target, &head]).map(Some),
        Method::Squash => {
            repo.commit(None, &head.author(), &us, &message, &tree, &[&target]).map(Some)
        }
        // A rebase drops merge commits. If that loses a change made in one, it counts as a conflict.
        Method::Rebase => {
            let tip = rebased(repo, target, &head, &us)?;
            Ok(tip.filter(|tip| tip.tree_id() == tree.id()).map(|tip| tip.id()))
        }
    }
}

fn rebased<'r>(
    repo: &'r Repository,
    mut tip: Commit<'r>,
    head: &Commit<'_>,
    us: &Signature<'_>,
) -> Result<Option<Commit<'r>>, Error> {
    let mut walk = repo.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
    walk.push(head.id())?;
    walk.hide(tip.id())?;
    for id in walk {
        let commit = repo.find_commit(id?)?;
        if commit.parent_count() > 1 {
            continue;
        }
        if commit.parent_ids().eq([tip.id()]) {
            tip = commit;
            continue;
        }
        let Some(tree) =
            tree_unless_conflicted(repo, repo.cherrypick_commit(&commit, &tip, 0, None)?)?
        else {
            return Ok(None);
        };
        if tree.id() != tip.tree_id() {
            let message = String::from_utf8_lossy(commit.message_bytes());
            let copy = repo.commit(None, &commit.author(), us, &message, &tree, &[&tip])?;
            tip = repo.find_commit(copy)?;
        }
    }
    Ok(Some(tip))
}

fn tree_unless_conflicted(
    repo: &Repository,
    mut index: git2::Index,
) -> Result<Option<Tree<'_>>, Error> {
    (!index.has_conflicts()).then(|| repo.find_tree(index.write_tree_to(repo)?)).transpose()
}
