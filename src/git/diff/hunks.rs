//! Compares two texts line by line.

use git2::{DiffOptions, Patch};

use crate::domain::change::Hunk;
use crate::domain::code::Code;
use crate::domain::text;

/// The unchanged lines that a hunk shows on each side of its edits.
pub const CONTEXT: usize = 3;

/// Every option that the user's git configuration could change is fixed, as identities are stored.
pub fn options() -> DiffOptions {
    let mut options = DiffOptions::new();
    options.force_text(true).context_lines(CONTEXT as u32).interhunk_lines(0);
    options.indent_heuristic(true).include_typechange(true).ignore_submodules(false);
    options
}

#[derive(Default)]
pub struct Hunks {
    /// As a reviewer sees them.
    pub shown: Vec<Hunk>,
    /// Their exact bytes, without line numbers. This goes into stored digests.
    pub exact: Vec<u8>,
}

pub fn between(old: &Code<'_>, new: &Code<'_>) -> Result<Hunks, git2::Error> {
    let Hunks { mut shown, mut exact } = Hunks::default();
    let among_lf_endings = old.has_lf_endings() || new.has_lf_endings();
    let mut patch = Patch::from_buffers(&old.bytes, None, &new.bytes, None, Some(&mut options()))?;
    patch.print(&mut |_, hunk, line| {
        let (origin, bytes) = (line.origin(), line.content());
        match (origin, hunk, shown.last_mut()) {
            ('H', Some(hunk), _) => {
                exact.extend(b"@\n");
                let header = text::escape(hunk.header());
                let function = header.splitn(3, "@@").nth(2).unwrap_or_default().trim();
                let function = function.replace('\r', "\\u{d}");
                let (old_start, new_start) = (hunk.old_start(), hunk.new_start());
                shown.push(Hunk { old_start, new_start, function, text: String::new() });
            }
            ('+' | '-' | ' ', _, Some(hunk)) => {
                exact.extend(format!("{origin}{}:", bytes.len()).bytes());
                exact.extend(bytes);
                let code = if origin == '-' { old } else { new };
                hunk.text.push(origin);
                hunk.text.push_str(&code.show_line(bytes, among_lf_endings));
                hunk.text.push('\n');
            }
            _ => {}
        }
        true
    })?;
    Ok(Hunks { shown, exact })
}
