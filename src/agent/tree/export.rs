//! Writes a commit's files to a folder, so that no name or link in it leads outside.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, Write as _};
use std::os::unix::fs::{OpenOptionsExt as _, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::disk::{is_same, mode_on_disk, on_disk};
use super::errors::{failure, unreadable_tree};
use super::ignores::Ignores;
use super::overlay::Overlay;
use super::scan::{Expected, prune};
use crate::domain::checkout::{is_refused_by_git, is_setting};
use crate::domain::draft::FileMode;
use crate::domain::finding::Failure;
use crate::domain::path::RepoPath;
use crate::git::{Entry, EntryKind};
use crate::process::Scratch;

/// Limits on an export, since a few small git objects can describe a tree that fills any disk.
const MOST_FILES: usize = 1_000_000;
const MOST_BYTES: u64 = 8 << 30;

/// Which files are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// All but agent settings and instruction files.
    Change,
    Whole,
}

/// Makes `root`, a folder of `scratch`, hold `files`. A file that is already right is not touched, so
/// that builds stay incremental. Other files are removed, unless `spared` ignores them.
pub async fn export(
    files: &Overlay,
    source: Source,
    spared: &Ignores,
    scratch: &Arc<Scratch>,
    root: PathBuf,
) -> Result<(), Failure> {
    let mut writer = Writer::new(root.clone());
    if !is_unused(&root) {
        let mut entries = files.list().await.map_err(unreadable_tree)?;
        entries.retain(|it| it.kind != EntryKind::Submodule && is_exported(&it.path, source));
        let (expected, spared) =
            (Expected::new(entries.into_iter().map(|it| it.path)), spared.clone());
        let pruning = on_disk(move || {
            prune(&root, &expected, &spared)
                .map_err(|error| failure(format!("cannot clear the last run's files: {error}")))
        });
        writer.kept = pruning.await?;
    }
    let writer = Arc::new(Mutex::new(Ok(writer)));
    let (shared, scratch) = (Arc::clone(&writer), Arc::downgrade(scratch));
    let visit = move |entry: &Entry, bytes: &[u8]| {
        // The walk goes on after its caller is dropped, and must not bring the folder back.
        let Some(_in_use) = scratch.upgrade() else { return false };
        let mut state = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = state.as_mut().ok().and_then(|to| to.add(entry, bytes).err()) {
            *state = Err(failure);
        }
        state.is_ok()
    };
    let choose = move |entry: &Entry| is_exported(&entry.path, source);
    let walked = files.walk(choose, visit).await;
    walked.map_err(|fault| failure(format!("cannot export the files: {fault}")))?;
    let state = writer.lock().unwrap_or_else(PoisonError::into_inner);
    state.as_ref().map_err(Failure::clone)?.finish()
}

fn is_unused(folder: &Path) -> bool {
    match fs::read_dir(folder) {
        Ok(mut entries) => !folder.is_symlink() && entries.next().is_none(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

pub(super) fn is_exported(path: &RepoPath, source: Source) -> bool {
    if is_refused_by_git(path) {
        tracing::warn!("{path} is not exported: git refuses to check out such a path");
        return false;
    }
    source == Source::Whole || !is_setting(path)
}

struct Writer {
    root: PathBuf,
    /// Symbolic links and their targets. They are made last, so that nothing is written through one.
    links: Vec<(RepoPath, RepoPath)>,
    /// The regular files that an earlier export or its child left.
    kept: BTreeSet<RepoPath>,
    files: usize,
    bytes: u64,
}

impl Writer {
    fn new(root: PathBuf) -> Self {
        Self { root, links: Vec::new(), kept: BTreeSet::new(), files: 0, bytes: 0 }
    }

    fn add(&mut self, entry: &Entry, bytes: &[u8]) -> Result<(), Failure> {
        self.files += 1;
        self.bytes += bytes.len() as u64;
        if self.files > MOST_FILES || self.bytes > MOST_BYTES {
            let limit = format!("{MOST_FILES} files or {} GiB", MOST_BYTES >> 30);
            return Err(failure(format!("cannot export a tree of more than {limit}")));
        }
        self.write(entry, bytes).map_err(|error| unwritten(&entry.path, &error))
    }

    fn write(&mut self, entry: &Entry, bytes: &[u8]) -> io::Result<()> {
        let path = self.root.join(entry.path.as_path());
        if self.kept.remove(&entry.path) {
            if is_same(&path, &path.symlink_metadata()?, entry, bytes) {
                return Ok(());
            }
            fs::remove_file(&path)?;
        }
        fs::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        let mode = match mode_on_disk(entry, bytes) {
            FileMode::Link => {
                self.links.push((entry.path.clone(), RepoPath::from_bytes(bytes)));
                return Ok(());
            }
            FileMode::Executable => 0o755,
            FileMode::Plain => 0o644,
        };
        OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(bytes)
    }

    fn finish(&self) -> Result<(), Failure> {
        self.links.iter().try_for_each(|(link, target)| {
            let made = symlink(target.as_path(), self.root.join(link.as_path()));
            made.map_err(|error| unwritten(link, &error))
        })
    }
}

fn unwritten(path: &RepoPath, error: &io::Error) -> Failure {
    failure(match error.kind() {
        io::ErrorKind::AlreadyExists | io::ErrorKind::NotADirectory => {
            format!("cannot export {path}: another path has the same name here; rename one")
        }
        _ => format!("cannot export {path}: {error}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RepoPath {
        RepoPath::from_bytes(text)
    }

    #[test]
    fn paths_that_git_would_refuse_are_never_exported() {
        for bad in
            ["../x", "a/../../x", "/etc/x", "a//b", ".git/config", "a/.GiT/x", ".g\u{200c}it/x"]
        {
            assert!(!is_exported(&path(bad), Source::Whole), "{bad}");
        }
        assert!(is_exported(&path("a/.github/..x"), Source::Change));
    }

    #[test]
    fn agent_settings_are_left_out_of_a_change_however_they_are_spelt() {
        for planted in
            ["a/b/.Claude/settings.json", "Agents.MD", "x/.mcp.j\u{17f}on", "opencode.jsonc"]
        {
            assert!(!is_exported(&path(planted), Source::Change), "{planted}");
            assert!(is_exported(&path(planted), Source::Whole), "{planted}");
        }
    }

    #[test]
    fn nothing_is_written_through_a_link_that_shares_a_folders_name() {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = Writer::new(folder.path().to_owned());
        let link = |name| Entry { path: path(name), kind: EntryKind::Symlink };
        writer.add(&link("a/up"), b"..").unwrap();
        writer.add(&link("a/up/out"), b"../..").unwrap();

        let failure = writer.finish().unwrap_err();

        assert!(failure.message.starts_with("cannot export a/up: another path"), "{failure}");
        assert!(folder.path().join("out").symlink_metadata().is_err());
    }
}
