//! Diffs two commits blob by blob, so that no attribute or setting can hide a file.

use std::borrow::Cow;

use git2::{Delta, DiffDelta, DiffFile, DiffOptions, Patch, Repository};

use super::error::Error;
use super::files::EntryKind;
use super::oid::to_git2;
use super::repo::Repo;
use crate::domain::change::{Change, ChangeKind, Content, FileChange, Hunk, Unread};
use crate::domain::digest::FileDigest;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::{limits, text};

impl Repo {
    /// What `head` changes, where `base` is its merge base.
    pub async fn diff(&self, base: &Oid, head: &Oid) -> Result<Change> {
        let (from, to) = (to_git2(base)?, to_git2(head)?);
        let files = self.with(move |repo| files(repo, from, to)).await?;
        Ok(Change::new(base.clone(), head.clone(), files))
    }
}

/// Every option that the user's git configuration could change is fixed, as identities are stored.
fn options() -> DiffOptions {
    let mut options = DiffOptions::new();
    options.force_text(true).context_lines(3).interhunk_lines(0).indent_heuristic(true);
    options.include_typechange(true).ignore_submodules(false);
    options
}

fn files(repo: &Repository, base: git2::Oid, head: git2::Oid) -> Result<Vec<FileChange>, Error> {
    let (old, new) = (repo.find_commit(base)?.tree()?, repo.find_commit(head)?.tree()?);
    let mut diff = repo.diff_tree_to_tree(Some(&old), Some(&new), Some(&mut options()))?;
    let mut room = (diff.deltas().len() <= limits::DIFF_FILES).then_some(limits::DIFF_BYTES);
    if room.is_some() {
        let mut loaded = 0;
        for delta in diff.deltas().filter(|delta| delta.status() != Delta::Modified) {
            loaded +=
                Side::of(repo, &delta.old_file())?.size + Side::of(repo, &delta.new_file())?.size;
        }
        // Looking for edited renames loads every added and deleted file.
        let mut find = git2::DiffFindOptions::new();
        find.renames(true).rename_limit(1000).exact_match_only(loaded > limits::DIFF_BYTES);
        diff.find_similar(Some(&mut find))?;
    }
    diff.deltas().map(|delta| file(repo, &delta, &mut room)).collect()
}

/// One version of a file.
struct Side {
    id: git2::Oid,
    mode: u32,
    /// `None` where the file is absent.
    kind: Option<EntryKind>,
    size: usize,
}

impl Side {
    fn of(repo: &Repository, file: &DiffFile<'_>) -> Result<Self, Error> {
        let (id, mode) = (file.id(), u32::from(file.mode()));
        let kind = if id.is_zero() { None } else { EntryKind::of(mode) };
        let has_blob = kind.is_some_and(|kind| kind != EntryKind::Submodule);
        let size = if has_blob { repo.odb()?.read_header(id)?.0 } else { 0 };
        Ok(Self { id, mode, kind, size })
    }

    /// Its bytes, or why they cannot be read.
    fn load(&self, repo: &Repository, path: &RepoPath) -> Result<Result<Vec<u8>, Unread>, Error> {
        Ok(match self.kind {
            None => Ok(Vec::new()),
            Some(EntryKind::Submodule) => Err(Unread::Submodule),
            Some(_) if self.size > limits::FILE_BYTES => Err(Unread::FileTooLarge),
            Some(kind) => match repo.find_blob(self.id)?.content() {
                bytes if text::is_text(bytes) => Ok(bytes.to_vec()),
                bytes if kind == EntryKind::File && is_media(path, bytes) => Err(Unread::Media),
                _ => Err(Unread::Binary),
            },
        })
    }
}

/// `room` is how many more bytes of diff may be kept, and `None` once the change is over a limit.
fn file(
    repo: &Repository,
    delta: &DiffDelta<'_>,
    room: &mut Option<usize>,
) -> Result<FileChange, Error> {
    let name = |file: DiffFile<'_>| RepoPath::from_bytes(file.path_bytes().unwrap_or_default());
    let (old_path, path) = (name(delta.old_file()), name(delta.new_file()));
    let (old, new) = (Side::of(repo, &delta.old_file())?, Side::of(repo, &delta.new_file())?);
    let blobs = || [old.id.as_bytes(), new.id.as_bytes()].concat();

    let (mut content, mut proof) = (Content::Text(Vec::new()), Vec::new());
    if room.is_none() {
        (content, proof) = (Content::Unread(Unread::ChangeTooLarge), blobs());
    } else if old.id != new.id || old.mode != new.mode {
        (content, proof) = match (old.load(repo, &old_path)?, new.load(repo, &path)?) {
            // Media needs no reader, so a rename into it would carry the old file out of sight.
            (before, Err(Unread::Media)) if old_path != path && before != Err(Unread::Media) => {
                (Content::Unread(Unread::Binary), blobs())
            }
            (_, Err(unread)) => (Content::Unread(unread), blobs()),
            (before, Ok(after)) => {
                // What replaces unreadable content is shown whole.
                let (from, to) = (as_utf8(before.as_deref().unwrap_or_default()), as_utf8(&after));
                let (hunks, mut proof) = hunks(&from, &to)?;
                if before.is_err() || matches!(from, Cow::Owned(_)) || matches!(to, Cow::Owned(_)) {
                    proof.extend(blobs());
                }
                *room = room.and_then(|room| {
                    room.checked_sub(hunks.iter().map(|hunk| hunk.text.len()).sum())
                });
                (
                    room.map_or(Content::Unread(Unread::ChangeTooLarge), |_| Content::Text(hunks)),
                    proof,
                )
            }
        };
    }
    let modes = format!("{:o} {:o}", old.mode, new.mode);
    let digest = FileDigest::of([old_path.as_bytes(), path.as_bytes(), modes.as_bytes(), &proof]);
    let kind = match delta.status() {
        Delta::Added => ChangeKind::Added,
        Delta::Deleted => ChangeKind::Deleted,
        Delta::Renamed => ChangeKind::Renamed { from: old_path },
        _ => ChangeKind::Modified,
    };
    Ok(FileChange { path, kind, modes: (old.mode, new.mode), digest, content })
}

fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    text::from_utf16(bytes).map_or(Cow::Borrowed(bytes), |text| Cow::Owned(text.into_bytes()))
}

/// The hunks as text, and their exact bytes without line numbers.
fn hunks(old: &[u8], new: &[u8]) -> Result<(Vec<Hunk>, Vec<u8>), git2::Error> {
    let (mut hunks, mut exact) = (Vec::<Hunk>::new(), Vec::new());
    let mut patch = Patch::from_buffers(old, None, new, None, Some(&mut options()))?;
    patch.print(&mut |_, hunk, line| {
        let (origin, bytes) = (line.origin(), line.content());
        match (origin, hunk, hunks.last_mut()) {
            ('H', Some(hunk), _) => {
                exact.extend(b"@\n");
                let header = text::escape(hunk.header());
                let function = header.splitn(3, "@@").nth(2).unwrap_or_default().trim().to_owned();
                let (old_start, new_start) = (hunk.old_start(), hunk.new_start());
                hunks.push(Hunk { old_start, new_start, function, text: String::new() });
            }
            ('+' | '-' | ' ', _, Some(hunk)) => {
                exact.extend(format!("{origin}{}:", bytes.len()).bytes());
                exact.extend(bytes);
                let shown = text::escape(bytes.strip_suffix(b"\n").unwrap_or(bytes));
                // A lone carriage return would start what looks like a line of its own.
                let shown = shown.strip_suffix('\r').unwrap_or(&shown).replace('\r', "\\r");
                hunk.text.extend([origin.encode_utf8(&mut [0; 4]), shown.as_str(), "\n"]);
            }
            _ => {}
        }
        true
    })?;
    Ok((hunks, exact))
}

/// An image, a font, audio or video: the content must be one, and the name must say so too.
fn is_media(path: &RepoPath, bytes: &[u8]) -> bool {
    use infer::MatcherType::{Audio, Font, Image, Video};
    const ENDINGS: [&str; 28] = [
        "png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "bmp", "ico", "tif", "tiff", "psd",
        "ttf", "otf", "woff", "woff2", "mp3", "m4a", "aac", "wav", "flac", "ogg", "opus", "mp4",
        "mov", "webm", "mkv", "avi",
    ];
    let ending = path.as_path().extension().unwrap_or_default();
    ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
        && infer::get(bytes)
            .is_some_and(|kind| matches!(kind.matcher_type(), Image | Font | Audio | Video))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::draft::FileMode::Plain;
    use crate::git::author::tests::{Checkout, gone, put};

    #[tokio::test]
    async fn code_that_is_renamed_into_an_image_needs_a_person() {
        let code: String = (0..200).map(|n| format!("check(user, {n})\n")).collect();
        let image = format!("GIF89a{}\n{code}", "\0".repeat(60));
        for (from, before, why) in [
            ("auth.py", code.clone(), Unread::Binary),
            ("old.gif", format!("{image}more\n"), Unread::Media),
        ] {
            let checkout = Checkout::with(&[(from, &before)]);
            let edits = vec![gone(from), put("logo.gif", Plain, image.as_str())];
            let head = checkout.repo.author(checkout.how(), edits).await.unwrap();

            let change = checkout.repo.diff(&checkout.tip("HEAD"), &head).await.unwrap();

            let [file] = &change.files[..] else { panic!("it is one rename") };
            assert!(matches!(file.content, Content::Unread(found) if found == why), "{from}");
        }
    }
}
