//! Reads from git what a snapshot needs: the change, its guidance and its owners.

use std::sync::Arc;

use super::guidance::{self, GuidanceFiles};
use super::policy::{PolicyReader, Proposal};
use super::source::Source;
use crate::domain::change::Change;
use crate::domain::code;
use crate::domain::fault::{Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::record::Journal;
use crate::forge::Observe;
use crate::git::{EntryKind, Files, LeavesUnread};
use crate::policy::codeowners::CodeOwners;
use crate::policy::{Globs, Policy};
use crate::rules::input::guarded;
use crate::rules::input::{Pinned, scope};
use crate::rules::plan::versions;

pub fn all_files(source: &dyn Source, commit: &Oid) -> Arc<dyn Files> {
    source.files(commit, Arc::new(|_| false))
}

/// A commit's files, of which those that match read as absent.
pub fn files_without(source: &dyn Source, commit: &Oid, hidden: &[Globs]) -> Arc<dyn Files> {
    let hidden = hidden.to_vec();
    source.files(commit, Arc::new(move |path| hidden.iter().any(|globs| globs.matches(path))))
}

pub fn leaves_unread(policy: Option<Arc<Policy>>) -> LeavesUnread {
    Arc::new(move |old, new| policy.as_ref().is_some_and(|it| scope::leaves_unread(it, old, new)))
}

/// What merging `head` would change in `target`, under the identity by which the journal knows it.
///
/// Release 0.1 gave a hunk the same identity wherever it applied. Its reviews and decisions still
/// count if the commit that they began with has the same hunks in the same places as this one.
pub async fn change(
    source: &dyn Source,
    policy: Option<Arc<Policy>>,
    journal: &Journal,
    target: &Oid,
    head: &Oid,
) -> Result<Change> {
    let leaves_unread = leaves_unread(policy);
    let change = source.change(target, head, leaves_unread.clone()).await?;
    let Some(former) = change.without_places() else { return Ok(change) };
    let Some(first) = versions::first_with(journal, &former.identity) else { return Ok(change) };
    let base = first.base.as_ref().unwrap_or(target);
    let then = async {
        match source.obtain(&[(first.head.to_string(), first.head.clone())]).await? {
            true => source.change(base, &first.head, leaves_unread).await.map(Some),
            false => Ok(None),
        }
    };
    // A force-push may have taken that commit away. In doubt, the change is a new one.
    let then = then.await.unwrap_or_else(|fault: Fault| {
        tracing::debug!("an earlier head is gone: {fault}");
        None
    });
    let is_same =
        then.is_some_and(|it| it.identity == change.identity && !it.differs_from_branch());
    Ok(if is_same { former } else { change })
}

pub async fn pinned(
    source: &dyn Source,
    reader: &PolicyReader<'_>,
    policy: Option<&Policy>,
    trusted: &Oid,
    change: Change,
    owners: Option<Arc<CodeOwners>>,
) -> Result<Pinned> {
    let trusted = all_files(source, trusted);
    let GuidanceFiles { files, missing, former } = match policy {
        Some(policy) => guidance::read(&*trusted, policy, &change).await?,
        None => GuidanceFiles::default(),
    };
    let sides = [&change.base, change.result()].map(|commit| all_files(source, commit));
    let [before, after] = [&*sides[0], &*sides[1]];
    let edits_policy =
        change.paths().any(|it| guarded::is_policy_file(policy, reader.repository, it));
    let Proposal { error, mut loosenings } = match edits_policy {
        true => reader.proposal(policy, [before, after]).await?,
        false => Proposal::default(),
    };
    let workflows = workflows(&change, [&*trusted, before, after]).await?;
    let rule_files =
        policy.map(|it| guarded::files(it, reader.repository, &change, &workflows, &files));
    let rule_files = rule_files.unwrap_or_default();
    loosenings.retain(|_| !rule_files.is_empty());
    let pinned = Pinned::new(change, files, error, owners);
    Ok(Pinned {
        missing_guidance: missing,
        former_guidance: former,
        loosenings,
        rule_files,
        ..pinned
    })
}

/// The changed CI files that mention rallygate, in their name or in one of these commits.
async fn workflows(change: &Change, commits: [&dyn Files; 3]) -> Result<Vec<RepoPath>> {
    let mentions_us = |text: &str| text.to_lowercase().contains("rallygate");
    let mut found = Vec::new();
    for path in change.paths().filter(|path| guarded::is_ci_file(path)) {
        let mut is_ours = mentions_us(&path.to_string());
        for commit in commits {
            is_ours = is_ours || text_of(commit, path).await?.is_some_and(|it| mentions_us(&it));
        }
        found.extend(is_ours.then(|| path.clone()));
    }
    Ok(found)
}

pub async fn owners(files: &dyn Files, forge: &dyn Observe) -> Result<Option<Arc<CodeOwners>>> {
    let kind = forge.abilities().kind;
    for at in forge.codeowners_paths() {
        if let Some(blob) = files.read(&RepoPath::parse(at)).await? {
            // A link's bytes are its target's name, which would read as a file that owns nothing.
            let is_file = blob.kind != EntryKind::Symlink;
            return Ok(is_file.then(|| Arc::new(CodeOwners::parse(kind, at, &blob.bytes))));
        }
    }
    Ok(None)
}

/// A file's text. `None` if it is absent, hidden or too large to read.
pub async fn text_of(files: &dyn Files, path: &RepoPath) -> Result<Option<String>> {
    Ok(files.read_unless_too_large(path).await?.map(|blob| code::show(&blob.bytes)))
}
