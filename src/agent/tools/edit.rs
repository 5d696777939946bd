//! The tools that write, change and delete a file.

use serde::Deserialize;

use super::output::{Lines, ToolOutput};
use super::paths::{LINK, inside};
use crate::agent::tree::{Ignores, Overlay, Patterns, folders_above};
use crate::domain::checkout::{is_refused_by_git, is_setting};
use crate::domain::draft::FileMode;
use crate::domain::path::RepoPath;
use crate::git::EntryKind;

/// The longest file name and path that common file systems accept.
const NAME_BYTES: usize = 255;
const PATH_BYTES: usize = 1024;

/// Where no new file may be made.
pub struct WriteLimits {
    pub ignores: Ignores,
    /// A path that matches these may look absent only because it is hidden from the agent.
    pub barred: Patterns,
}

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: String,
    executable: Option<bool>,
}

#[derive(Deserialize)]
pub struct Replace {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

#[derive(Deserialize)]
pub struct Delete {
    path: String,
}

pub async fn write(
    tree: &mut Overlay,
    limits: &WriteLimits,
    arguments: Write,
) -> Result<ToolOutput, String> {
    let (path, kind) = target(tree, &arguments.path).await?;
    match kind {
        None if limits.barred.cover(&path) => return Err("this path is barred to you".into()),
        None if limits.ignores.ignore(&path, false) => {
            return Err(".gitignore ignores this path, so it would never be committed".into());
        }
        Some(EntryKind::Symlink) => return Err(LINK.into()),
        _ => {}
    }
    let mode = mode(arguments.executable.unwrap_or(kind == Some(EntryKind::Executable)));
    let done = format!("Wrote {path}.");
    save(tree, path, Some((mode, arguments.content.into_bytes())), done).await
}

pub async fn replace(tree: &mut Overlay, arguments: Replace) -> Result<ToolOutput, String> {
    let Replace { path, mut old, mut new, all } = arguments;
    let (path, _) = target(tree, &path).await?;
    let (kind, bytes) = tree.read(&path).await.map_err(|fault| fault.message)?.ok_or(ABSENT)?;
    if kind == EntryKind::Symlink {
        return Err(LINK.into());
    }
    let text = String::from_utf8(bytes).map_err(|_| "this file is not UTF-8 text")?;
    if old.is_empty() {
        return Err("`old` is empty; to make a file, use write".into());
    }
    // `read` does not show line endings, so a model cannot know of them.
    let is_crlf =
        text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    if (is_crlf || !text.contains(&old)) && !old.contains('\r') && !new.contains('\r') {
        (old, new) = (old.replace('\n', "\r\n"), new.replace('\n', "\r\n"));
    }
    let count = match text.matches(&old).count() {
        0 => return Err("`old` is not in the file; copy it exactly, without line numbers".into()),
        count @ 2.. if all != Some(true) => {
            return Err(format!("`old` is in the file {count} times; add lines, or set `all`"));
        }
        count => count,
    };
    if count.saturating_mul(new.len()) > crate::domain::limits::FILE_BYTES {
        return Err("the file would be larger than the limit".into());
    }
    let content = (mode(kind == EntryKind::Executable), text.replace(&old, &new).into_bytes());
    let done = format!("Edited {path}. Places changed: {count}.");
    save(tree, path, Some(content), done).await
}

pub async fn delete(tree: &mut Overlay, arguments: Delete) -> Result<ToolOutput, String> {
    let (path, kind) = target(tree, &arguments.path).await?;
    kind.ok_or(ABSENT)?;
    let done = format!("Deleted {path}.");
    save(tree, path, None, done).await
}

const ABSENT: &str = "there is no file there: the path is absent or withheld";

/// A path at which a file may be, and what is there now.
async fn target(tree: &Overlay, path: &str) -> Result<(RepoPath, Option<EntryKind>), String> {
    let path = inside(path)?;
    let is_odd = |name: &[u8]| name.len() > NAME_BYTES || name.contains(&0);
    if is_refused_by_git(&path)
        || path.as_bytes().len() > PATH_BYTES
        || path.components().any(is_odd)
    {
        return Err("git cannot hold a file at this path".into());
    }
    if is_setting(&path) {
        return Err("agent settings and instruction files are not yours to edit".into());
    }
    let entries = tree.list().await.map_err(|fault| fault.message)?;
    let kind_at = |path: &RepoPath| {
        entries.binary_search_by(|entry| entry.path.cmp(path)).ok().map(|at| entries[at].kind)
    };
    if folders_above(&path).any(|folder| kind_at(&folder).is_some()) {
        return Err("the path leads through a file, a symbolic link or a submodule".into());
    }
    let below = [path.as_bytes(), b"/"].concat();
    if entries.iter().any(|entry| entry.path.as_bytes().starts_with(&below)) {
        return Err("this is a folder; name one file".into());
    }
    match kind_at(&path) {
        Some(EntryKind::Submodule) => Err("this is a submodule, which cannot be edited".into()),
        kind => Ok((path, kind)),
    }
}

fn mode(is_executable: bool) -> FileMode {
    if is_executable { FileMode::Executable } else { FileMode::Plain }
}

async fn save(
    tree: &mut Overlay,
    path: RepoPath,
    content: Option<(FileMode, Vec<u8>)>,
    note: String,
) -> Result<ToolOutput, String> {
    tree.set(path, content).await.map_err(|failure| failure.message)?;
    Ok(ToolOutput { lines: Lines::default(), note })
}
