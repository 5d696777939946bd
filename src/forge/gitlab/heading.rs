//! The heading of a fallback note: a plain note that we post when GitLab refuses to put a thread
//! on a line of the diff.

use crate::domain::facts::{DiffLine, NewThread};

/// The first line of a fallback note.
const FALLBACK_MARKER: &str = "<!-- rallygate:unanchored -->\n";

/// The heading that names the file and the line which the thread was meant for.
pub fn heading(thread: &NewThread) -> String {
    let (path, line) = match thread.line {
        DiffLine::Added { new } | DiffLine::Context { new, .. } => {
            (&thread.path, format!("line {new}"))
        }
        DiffLine::Removed { old } => (&thread.old_path, format!("removed line {old}")),
    };
    format!("{FALLBACK_MARKER}In `{}`, {line}:\n\n", path.to_string().replace('`', "\\140"))
}

/// The length in bytes of the heading at the start of `body`, if it has one.
pub fn heading_length(body: &str) -> Option<usize> {
    let (_, text) = body.strip_prefix(FALLBACK_MARKER)?.split_once("\n\n")?;
    Some(body.len() - text.len())
}
