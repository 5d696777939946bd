//! Lists and cleans up what a child has left in a folder, without following a link.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use super::ignores::{Ignores, folders_above};
use crate::domain::checkout::is_refused_by_git;
use crate::domain::path::RepoPath;

/// The files of an export, and the folders above them.
pub struct Expected {
    pub files: BTreeSet<RepoPath>,
    pub folders: BTreeSet<RepoPath>,
}

impl Expected {
    pub fn new(files: impl IntoIterator<Item = RepoPath>) -> Self {
        let files: BTreeSet<RepoPath> = files.into_iter().collect();
        Self { folders: files.iter().flat_map(folders_above).collect(), files }
    }

    /// Whether a path is build output: ignored, and neither an exported file nor a folder above one.
    pub fn is_output(&self, path: &RepoPath, is_folder: bool, ignores: &Ignores) -> bool {
        !self.files.contains(path)
            && !self.folders.contains(path)
            && ignores.ignore(path, is_folder)
    }
}

/// Shows `visit` all that is below `root`, and enters the folders for which it says so.
pub fn scan(
    root: &Path,
    mut visit: impl FnMut(&RepoPath, &Metadata) -> io::Result<bool>,
) -> io::Result<()> {
    let mut folders = vec![Vec::new()];
    while let Some(prefix) = folders.pop() {
        let folder = root.join(RepoPath::from_bytes(prefix.as_slice()).as_path());
        unlock(folder.components().as_path())?;
        for entry in fs::read_dir(&folder)?.collect::<io::Result<Vec<_>>>()? {
            let path = RepoPath::from_bytes([&prefix, entry.file_name().as_bytes()].concat());
            let metadata = entry.metadata()?;
            if visit(&path, &metadata)? && metadata.is_dir() {
                folders.push([path.as_bytes(), b"/"].concat());
            }
        }
    }
    Ok(())
}

/// A child may have taken a folder's permissions away, or put a link in its place.
fn unlock(folder: &Path) -> io::Result<()> {
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    match metadata.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700)),
    }
}

/// Removes all but the expected regular files, which it returns, and what `spared` ignores.
pub fn prune(root: &Path, expected: &Expected, spared: &Ignores) -> io::Result<BTreeSet<RepoPath>> {
    let (mut kept, mut stray_folders) = (BTreeSet::new(), Vec::new());
    fs::create_dir_all(root)?;
    scan(root, |path, metadata| {
        let (place, is_folder) = (root.join(path.as_path()), metadata.is_dir());
        let is_git = is_refused_by_git(path);
        if !is_git && expected.is_output(path, is_folder, spared) {
            return Ok(false);
        }
        if is_folder && (is_git || expected.files.contains(path)) {
            return crate::process::remove_folder(&place).map(|()| false);
        }
        if is_folder {
            stray_folders.extend((!expected.folders.contains(path)).then_some(place));
        } else if metadata.is_file() && expected.files.contains(path) {
            kept.insert(path.clone());
        } else {
            fs::remove_file(place)?;
        }
        Ok(is_folder)
    })?;
    remove_empty(&stray_folders)?;
    Ok(kept)
}

/// Removes all below `root` but the regular files that `is_kept` picks.
pub fn keep_only(root: &Path, is_kept: impl Fn(&str) -> bool) -> io::Result<()> {
    let mut folders = Vec::new();
    scan(root, |path, metadata| {
        let place = root.join(path.as_path());
        if metadata.is_dir() {
            folders.push(place);
        } else if !(metadata.is_file() && path.as_utf8().is_some_and(&is_kept)) {
            fs::remove_file(place)?;
        }
        Ok(true)
    })?;
    remove_empty(&folders)
}

/// `folders` has each folder before those inside it.
fn remove_empty(folders: &[PathBuf]) -> io::Result<()> {
    folders.iter().rev().try_for_each(|folder| match fs::remove_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
        removed => removed,
    })
}
