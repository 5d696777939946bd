//! How a file of a commit looks on the disk.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use super::errors::failure;
use crate::domain::checkout::stays_inside;
use crate::domain::draft::FileMode;
use crate::domain::finding::Failure;
use crate::git::{Entry, EntryKind};

/// A link that could lead outside becomes a file that holds its target, as with git's
/// `core.symlinks=false`.
pub fn mode_on_disk(entry: &Entry, bytes: &[u8]) -> FileMode {
    match entry.kind {
        EntryKind::Symlink if stays_inside(&entry.path, bytes) => FileMode::Link,
        EntryKind::Executable => FileMode::Executable,
        EntryKind::File | EntryKind::Symlink | EntryKind::Submodule => FileMode::Plain,
    }
}

/// Whether the file at `place` is what an export of `entry` makes.
pub fn is_same(place: &Path, metadata: &Metadata, entry: &Entry, bytes: &[u8]) -> bool {
    let exported = mode_on_disk(entry, bytes);
    mode(metadata) == Some(exported)
        && metadata.len() == bytes.len() as u64
        && content(place, exported).is_ok_and(|content| content == bytes)
}

pub fn mode(metadata: &Metadata) -> Option<FileMode> {
    match metadata.file_type() {
        kind if kind.is_symlink() => Some(FileMode::Link),
        kind if !kind.is_file() => None,
        _ if metadata.permissions().mode() & 0o100 != 0 => Some(FileMode::Executable),
        _ => Some(FileMode::Plain),
    }
}

pub fn content(place: &Path, mode: FileMode) -> io::Result<Vec<u8>> {
    match mode {
        FileMode::Link => Ok(fs::read_link(place)?.into_os_string().into_vec()),
        FileMode::Plain | FileMode::Executable => fs::read(place),
    }
}

/// Does work on the disk without holding up the other agents.
pub async fn on_disk<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| failure(format!("work on the temporary folder stopped: {error}")))?
}
