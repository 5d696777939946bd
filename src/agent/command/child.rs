//! Runs a command or a CLI in a folder that holds the files under review, and describes failures.

use std::io;
use std::sync::Arc;

use crate::agent::tree::export::{Source, export};
use crate::agent::tree::{Ignores, Overlay};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::text;
use crate::process::{self, Confinement, Error, Finished, Launch, Scratch};

const QUOTED_LINES: usize = 12;
const QUOTED_CHARS: usize = 800;

/// The folder of an earlier run, or else a new one.
pub fn scratch(earlier: Option<Arc<Scratch>>) -> Result<Arc<Scratch>, Failure> {
    earlier.map_or_else(|| Scratch::new().map(Arc::new).map_err(|error| unwritable(&error)), Ok)
}

/// A scratch folder whose working folder holds `tree` without its agent settings, and nothing else.
pub async fn stage(tree: &Overlay, earlier: Option<Arc<Scratch>>) -> Result<Arc<Scratch>, Failure> {
    let scratch = scratch(earlier)?;
    export(tree, Source::Change, &Ignores::default(), &scratch, scratch.work()).await?;
    Ok(scratch)
}

/// Removes a scratch folder without holding up the other seats.
pub async fn clear(scratch: Arc<Scratch>) {
    if let Err(error) = tokio::task::spawn_blocking(move || drop(scratch)).await {
        tracing::warn!("cannot remove a scratch folder: {error}");
    }
}

pub fn unwritable(error: &io::Error) -> Failure {
    let message =
        format!("cannot write to the temporary folder: {error}; free some space or set TMPDIR");
    Failure::new(FailureKind::Unavailable, message)
}

pub async fn run(name: &str, scratch: &Scratch, launch: Launch) -> Result<Finished, Failure> {
    process::run(scratch, launch).await.map_err(|error| {
        let (kind, hint) = match error {
            Error::TooMuchOutput { .. } => (FailureKind::AnswerTooLarge, "; make it print less"),
            Error::NotStarted(_) => (
                FailureKind::Unready,
                "; check its `#!` line, and that its interpreter is on PATH or in the agent's `read` list",
            ),
            Error::Supervision(_) => (FailureKind::Unavailable, ""),
        };
        Failure::new(kind, format!("`{name}` {error}{hint}"))
    })
}

/// How a child ended, with the last lines of its stderr.
pub fn ending(name: &str, finished: &Finished) -> String {
    let said = text::escape(&finished.stderr);
    let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
    let cut = last.chars().count().saturating_sub(QUOTED_CHARS);
    let tail: String = last.chars().skip(cut).collect();
    let is_denied = tail.contains("Permission denied") || tail.contains("EACCES");
    let hint = if is_denied && process::confinement() != Confinement::Unavailable {
        " (it is confined: add the folders that it needs to the agent's `read` list)"
    } else {
        ""
    };
    match (tail.is_empty(), cut) {
        (true, _) => format!("`{name}` {}", finished.end),
        (_, 0) => format!("`{name}` {}{hint}: {tail}", finished.end),
        _ => format!("`{name}` {}{hint}: …{tail}", finished.end),
    }
}
