//! Diffs two commits blob by blob, so that no attribute or setting can hide a file.

mod hunks;
pub mod places;
#[cfg(test)]
mod tests;
mod version;

use std::collections::BTreeMap;
use std::sync::Arc;

use git2::{Delta, Repository};

use self::version::Version;
use super::files::EntryKind;
use super::oid::from_git2;
use crate::domain::change::{Change, ChangeKind, Condensed, Content, FileChange, Hunk, Unread};
use crate::domain::code::Code;
use crate::domain::condensed;
use crate::domain::digest::FileDigest;
use crate::domain::limits;
use crate::domain::path::RepoPath;

/// Says whether a rename, from the first path to the second, takes a file out of a place where
/// reviewers do not read. Such a file is shown whole.
pub type LeavesUnread = Arc<dyn Fn(&RepoPath, &RepoPath) -> bool + Send + Sync>;

/// The most files on each side among which edited renames are looked for.
pub const RENAME_LIMIT: u16 = 1000;

pub fn between(
    repo: &Repository,
    base: git2::Oid,
    head: git2::Oid,
    leaves_unread: &LeavesUnread,
) -> Result<Change, git2::Error> {
    let (old, new) = (repo.find_commit(base)?.tree()?, repo.find_commit(head)?.tree()?);
    let mut diff = repo.diff_tree_to_tree(Some(&old), Some(&new), Some(&mut hunks::options()))?;
    let mut room = (diff.deltas().len() <= limits::DIFF_FILES).then_some(limits::DIFF_BYTES);
    if room.is_some() {
        // Looking for edited renames loads every added and deleted file.
        let mut loaded = 0;
        for delta in diff.deltas().filter(|delta| delta.status() != Delta::Modified) {
            loaded += Version::of(repo, &delta.old_file())?.size;
            loaded += Version::of(repo, &delta.new_file())?.size;
        }
        let mut find = git2::DiffFindOptions::new();
        find.renames(true).rename_limit(RENAME_LIMIT.into());
        diff.find_similar(Some(find.exact_match_only(loaded > limits::DIFF_BYTES)))?;
    }
    let (mut files, mut placeless) = (Vec::new(), BTreeMap::new());
    for delta in diff.deltas() {
        let old = Version::of(repo, &delta.old_file())?;
        let new = Version::of(repo, &delta.new_file())?;
        let mut found = match room {
            Some(_) => compare(repo, &old, &new, leaves_unread)?,
            None => Difference::unread(Unread::ChangeTooLarge, &old, &new),
        };
        if let Content::Text(hunks) = &found.content {
            let size = hunks.iter().map(|hunk| hunk.text.len()).sum();
            room = room.and_then(|room| room.checked_sub(size));
            if room.is_none() {
                (found.content, found.condensed) = (Content::Unread(Unread::ChangeTooLarge), None);
            }
        }
        let modes = format!("{:o} {:o}", old.mode, new.mode);
        let fields = [old.path.as_bytes(), new.path.as_bytes(), modes.as_bytes(), &found.exact];
        let mut digest = FileDigest::of(fields);
        if !found.places.is_empty() {
            placeless.insert(new.path.clone(), digest);
            digest = FileDigest::of(fields.into_iter().chain([&found.places[..]]));
        }
        let kind = match delta.status() {
            Delta::Added => ChangeKind::Added,
            Delta::Deleted => ChangeKind::Deleted,
            Delta::Renamed => ChangeKind::Renamed { from: old.path },
            _ => ChangeKind::Modified,
        };
        let (path, modes, content) = (new.path, (old.mode, new.mode), found.content);
        files.push(FileChange { path, kind, modes, digest, content, condensed: found.condensed });
    }
    Ok(Change { placeless, ..Change::new(from_git2(base), from_git2(head), files) })
}

/// How two versions of a file differ.
struct Difference {
    content: Content,
    condensed: Option<Condensed>,
    /// Bytes that differ whenever the content does, for the digest.
    exact: Vec<u8>,
    /// Where its ambiguous hunks apply, for the digest.
    places: Vec<u8>,
}

impl Difference {
    fn unread(why: Unread, old: &Version, new: &Version) -> Self {
        Self {
            content: Content::Unread(why),
            condensed: None,
            exact: blob_ids(old, new),
            places: Vec::new(),
        }
    }
}

fn blob_ids(old: &Version, new: &Version) -> Vec<u8> {
    [old.id.as_bytes(), new.id.as_bytes()].concat()
}

fn compare(
    repo: &Repository,
    old: &Version,
    new: &Version,
    leaves_unread: &LeavesUnread,
) -> Result<Difference, git2::Error> {
    let (before, after) = (old.load(repo)?, new.load(repo)?);
    let is_renamed = old.path != new.path;
    let is_same = old.id == new.id;
    let is_only_renamed = is_same && old.mode == new.mode;
    let unread = match after.why_unread() {
        // Media needs no reader, so a rename into it would carry the old file out of sight.
        Some(Unread::Media) if is_renamed && before.why_unread() != Some(Unread::Media) => {
            Some(Unread::Binary)
        }
        why => why,
    };
    if let Some(why) = unread
        && is_only_renamed
    {
        // Only the name has changed. Reviewers can check that for media. Anything else may now be
        // somewhere where it runs.
        let content =
            if why == Unread::Media { Content::Text(Vec::new()) } else { Content::Unread(why) };
        return Ok(Difference { content, condensed: None, exact: Vec::new(), places: Vec::new() });
    }
    let Some(after) = after.lines() else {
        return Ok(Difference::unread(unread.unwrap_or(Unread::Binary), old, new));
    };
    // The same bytes mean something new when a file becomes a link, or a link a file.
    let is_new_link = is_same && (old.is_link() || new.is_link());
    let is_shown_whole = is_new_link || (is_renamed && leaves_unread(&old.path, &new.path));
    let from = Code::new(if is_shown_whole { &[] } else { before.lines().unwrap_or_default() });
    let to = Code::new(after);
    let hunks::Hunks { shown, mut exact } = hunks::between(&from, &to)?;
    if !is_only_renamed && (before.lines().is_none() || from.is_utf16() || to.is_utf16()) {
        exact.extend(blob_ids(old, new));
    }
    let places = places::of_ambiguous_hunks(&from, &shown);
    // A file that is run, or that is new to its name, may mean more than its format says.
    let is_plain = matches!(new.kind, None | Some(EntryKind::File))
        && old.path.components().last() == new.path.components().last();
    let condensed = match is_plain && unread.is_none() && !shown.is_empty() {
        true => condense(&new.path, &from, &to)?,
        false => None,
    };
    let content = unread.map_or(Content::Text(shown), Content::Unread);
    Ok(Difference { content, condensed, exact, places })
}

fn condense(
    path: &RepoPath,
    from: &Code<'_>,
    to: &Code<'_>,
) -> Result<Option<Condensed>, git2::Error> {
    let Some(kind) = condensed::kind_of(path) else { return Ok(None) };
    let Some(it) = condensed::condense(path, &from.bytes, &to.bytes) else { return Ok(None) };
    let shown =
        |note: &String| format!(" {}\n", to.show_line(note.replace('\n', "\\n").as_bytes(), true));
    let notes = Hunk { text: it.notes.iter().map(shown).collect(), ..Hunk::default() };
    let mut hunks =
        hunks::between(&Code::new(it.old.as_bytes()), &Code::new(it.new.as_bytes()))?.shown;
    hunks.splice(..0, (!it.notes.is_empty()).then_some(notes));
    Ok(Some(Condensed { kind, hunks }))
}
