//! Finds what a child did to an export, by comparing the disk with what was written to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::disk::{content, is_same, mode, on_disk};
use super::errors::{failure, unreadable_tree};
use super::export::{Source, is_exported};
use super::ignores::Ignores;
use super::overlay::{Overlay, within_limits};
use super::scan::{Expected, scan};
use crate::domain::checkout::is_refused_by_git;
use crate::domain::draft::FileEdit;
use crate::domain::finding::Failure;
use crate::domain::path::RepoPath;
use crate::git::Entry;

/// Adds to `tree` all that differs under `root`, where it was exported as a change.
pub async fn collect_edits(
    tree: &mut Overlay,
    ignores: &Ignores,
    root: PathBuf,
) -> Result<(), Failure> {
    // A tracked file is never build output, whether it was exported or withheld.
    let tracked =
        Expected::new(tree.list().await.map_err(unreadable_tree)?.into_iter().map(|it| it.path));
    let ignores = ignores.clone();
    let disk = on_disk(move || Disk::scan(root, &tracked, &ignores)).await?;

    let disk = Arc::new(Mutex::new(disk));
    let shared = Arc::clone(&disk);
    let compare = move |entry: &Entry, bytes: &[u8]| {
        shared.lock().unwrap_or_else(PoisonError::into_inner).compare(entry, bytes);
        // Stop if ours is the only reference left: the caller was cancelled.
        Arc::strong_count(&shared) > 1
    };
    tree.walk(|entry| is_exported(&entry.path, Source::Change), compare)
        .await
        .map_err(unreadable_tree)?;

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

    /// A file that cannot be read counts as changed, so that `edits` reports the error.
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

fn unread(what: &str, error: &io::Error) -> Failure {
    failure(format!("cannot read {what} after the implementer's work: {error}; ask for it again"))
}
