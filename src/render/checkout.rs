//! What `review` says about a user's own checkout.

use super::grammar::count;
use crate::domain::path::RepoPath;

const MOST_NAMED: usize = 100;

pub const ANSWERS_REUSED: &str =
    "Nothing has changed since an earlier review, so no agent was asked. `--fresh` asks anew.\n";

/// Names the untracked files that are sent, and the untracked repositories that are not.
pub fn untracked(files: &[RepoPath], repositories: &[RepoPath]) -> Vec<String> {
    let mut lines = Vec::new();
    if !files.is_empty() {
        let all = count(files.len(), "untracked file");
        lines.push(format!("Sending {all}; `--staged` or `--committed` would not:"));
        lines.extend(files.iter().take(MOST_NAMED).map(|path| format!("  {path}")));
    }
    if files.len() > MOST_NAMED {
        lines.push(format!("  and {} more, which `git status` lists", files.len() - MOST_NAMED));
    }
    lines.extend(repositories.iter().map(|it| format!("Left out: {it}, a repository of its own.")));
    lines
}
