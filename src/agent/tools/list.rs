//! The tool that shows what a folder holds.

use serde::Deserialize;

use super::output::{Lines, ToolOutput};
use super::paths::Scope;
use crate::agent::tree::Overlay;
use crate::domain::path::RepoPath;
use crate::git::{Entry, EntryKind};

#[derive(Deserialize)]
pub struct Arguments {
    path: Option<String>,
}

pub async fn run(
    files: &Overlay,
    arguments: Arguments,
    mut lines: Lines,
) -> Result<ToolOutput, String> {
    let scope = Scope::new(arguments.path.as_deref())?;
    let entries = files.list().await.map_err(|fault| fault.message)?;
    let within = entries.iter().filter(|entry| scope.holds(&entry.path));
    let mut names: Vec<String> = within.map(|entry| name(entry, &scope)).collect();
    names.dedup();
    let shown = names.iter().take_while(|name| lines.push(name)).count();
    let note = match names.len() - shown {
        _ if names.is_empty() => return Err("no file can be listed there".into()),
        0 => String::new(),
        more => format!("{more} more do not fit, which a narrower path would show."),
    };
    Ok(ToolOutput { lines, note })
}

/// The file itself, or the folder within the scope that holds it.
fn name(entry: &Entry, scope: &Scope) -> String {
    let path = entry.path.as_bytes();
    if let Some(rest) = scope.below(&entry.path)
        && let Some(slash) = rest.iter().position(|byte| *byte == b'/')
    {
        return RepoPath::from_bytes(&path[..=path.len() - rest.len() + slash]).to_string();
    }
    match entry.kind {
        EntryKind::Symlink => format!("{} (symbolic link)", entry.path),
        EntryKind::Submodule => format!("{} (submodule)", entry.path),
        EntryKind::File | EntryKind::Executable => entry.path.to_string(),
    }
}
