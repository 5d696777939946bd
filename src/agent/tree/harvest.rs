//! Finds what a child did to an export, by comparing the disk with what was written to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::export::{Source, is_exported, mode_on_disk};
use super::overlay::within_limits;
use super::scan::{Expected, scan};
use super::{Ignores, Overlay, failure, on_disk, unlisted};
use crate::domain::checkout::is_refused_by_git;
use crate::domain::draft::{FileEdit, FileMode};
use crate::domain::finding::Failure;
use crate::domain::path::RepoPath;
use crate::git::Entry;

/// Adds to `tree` all that differs under `root`, where it was exported as a change.
pub async fn harvest(tree: &mut Overlay, ignores: &Ignores, root: PathBuf) -> Result<(), Failure> {
    // A tracked file is never build output, whether it was exported or withheld.
    let tracked = Expected::new(tree.list().await.map_err(unlisted)?.into_iter().map(|it| it.path));
    let ignores = ignores.clone();
    let disk = on_disk(move || Disk::scan(root, &tracked, &ignores)).await?;

    let disk = Arc::new(Mutex::new(disk));
    let shared = Arc::clone(&disk);
    let compare = move |entry: &Entry, bytes: &[u8]| {
        shared.lock().unwrap_or_else(PoisonError::into_inner).compare(entry, bytes);
        // Alone with the disk means that the call was dropped.
        Arc::strong_count(&shared) > 1
    };
    tree.walk(|entry| is_exported(&entry.path, Source::Change), compare).await.map_err(unlisted)?;

    let edits = on_disk(move || disk.lock().unwrap_or_else(PoisonError::into_inner).edits());
    for FileEdit { path, content } in edits.await? {
        tree.set(path, content).await?;
    }
    Ok(())
}

struct Disk {
    root: PathBuf,
    /// The files that are not known to be as they were exported.
    found: BTreeMap<RepoPath, Metadata>,
    gone: BTreeSet<RepoPath>,
}

impl Disk {
    fn scan(root: PathBuf, tracked: &Expected, ignores: &Ignores) -> Result<Self, Failure> {
        let mut found = BTreeMap::new();
        let scanned = scan(&root, |path, metadata| {
            let counts =
                !is_refused_by_git(path) && !tracked.is_output(path, metadata.is_dir(), ignores);
            if counts && !metadata.is_dir() {
                found.insert(path.clone(), metadata.clone());
            }
            Ok(counts)
        });
        scanned.map_err(|error| unread("its folder", &error))?;
        Ok(Self { root, found, gone: BTreeSet::new() })
    }

    /// A file that cannot be read stays among the found, and fails when its turn comes.
    fn compare(&mut self, entry: &Entry, bytes: &[u8]) {
        let Some(metadata) = self.found.get(&entry.path) else {
            self.gone.insert(entry.path.clone());
            return;
        };
        if is_same(&self.root.join(entry.path.as_path()), metadata, entry, bytes) {
            self.found.remove(&entry.path);
        }
    }

    fn edits(&self) -> Result<Vec<FileEdit>, Failure> {
        let deletion = |path: &RepoPath| FileEdit { path: path.clone(), content: None };
        let (mut edits, mut total) = (self.gone.iter().map(deletion).collect::<Vec<_>>(), 0);
        for (path, metadata) in &self.found {
            let mode = mode(metadata).ok_or_else(|| {
                failure(format!(
                    "the implementer left {path}, a pipe, socket or device, which git cannot \
                     hold; list it in .gitignore"
                ))
            })?;
            let size = usize::try_from(metadata.len()).unwrap_or(usize::MAX);
            within_limits(path, size, total, edits.len() + 1)?;
            total += size;
            let bytes = content(&self.root.join(path.as_path()), mode);
            let bytes = bytes.map_err(|error| unread(&path.to_string(), &error))?;
            edits.push(FileEdit { path: path.clone(), content: Some((mode, bytes)) });
        }
        Ok(edits)
    }
}

/// Whether the file at `place` is what an export of `entry` makes.
pub(super) fn is_same(place: &Path, metadata: &Metadata, entry: &Entry, bytes: &[u8]) -> bool {
    let exported = mode_on_disk(entry, bytes);
    mode(metadata) == Some(exported)
        && metadata.len() == bytes.len() as u64
        && content(place, exported).is_ok_and(|content| content == bytes)
}

fn mode(metadata: &Metadata) -> Option<FileMode> {
    match metadata.file_type() {
        kind if kind.is_symlink() => Some(FileMode::Link),
        kind if !kind.is_file() => None,
        _ if metadata.permissions().mode() & 0o100 != 0 => Some(FileMode::Executable),
        _ => Some(FileMode::Plain),
    }
}

fn content(place: &Path, mode: FileMode) -> io::Result<Vec<u8>> {
    match mode {
        FileMode::Link => Ok(fs::read_link(place)?.into_os_string().into_vec()),
        FileMode::Plain | FileMode::Executable => fs::read(place),
    }
}

fn unread(what: &str, error: &io::Error) -> Failure {
    failure(format!("cannot read {what} after the implementer's work: {error}; ask for it again"))
}
