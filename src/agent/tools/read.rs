//! The tool that shows a file's lines.

use serde::Deserialize;

use super::output::{Lines, ToolOutput};
use super::paths::{LINK, inside};
use crate::agent::tree::Overlay;
use crate::domain::code::{self, Code};
use crate::domain::text;
use crate::git::EntryKind;

/// Keeps a minified line from using up the whole result.
const LINE_CHARS: usize = 2000;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    start_line: Option<usize>,
    end_line: Option<usize>,
}

pub async fn run(
    files: &Overlay,
    arguments: Arguments,
    mut lines: Lines,
) -> Result<ToolOutput, String> {
    let path = inside(&arguments.path)?;
    // One answer for all of these, so that it does not tell whether a hidden path exists.
    let absent = "no file can be read there: the path is absent, a folder, withheld, or leads \
                  through a symbolic link";
    if path.as_bytes().is_empty() {
        return Err(absent.into());
    }
    let (kind, bytes) = files.read(&path).await.map_err(|fault| fault.message)?.ok_or(absent)?;
    match kind {
        EntryKind::Symlink => return Err(LINK.into()),
        EntryKind::Submodule => return Err("this is a submodule, whose files are not here".into()),
        _ if !Code::new(&bytes).is_readable() => return Err("this file is binary".into()),
        EntryKind::File | EntryKind::Executable => {}
    }

    let content = code::show(&bytes);
    let total = content.lines().count();
    let first = arguments.start_line.unwrap_or(1).max(1);
    let last = arguments.end_line.filter(|last| *last > 0).unwrap_or(total).min(total);
    let wanted = (1..=last).zip(content.lines()).skip(first - 1);
    let shown = wanted.take_while(|(number, line)| {
        lines.push(&format!("{number:>5}   {}", text::clip(line, LINE_CHARS)))
    });
    let note = match shown.last() {
        None => format!("No lines in that range. The file has {total}."),
        Some((end, _)) if end < last => {
            format!("Lines {first} to {end} of {total}. The next start_line is {}.", end + 1)
        }
        Some((end, _)) => format!("Lines {first} to {end} of {total}."),
    };
    Ok(ToolOutput { lines, note })
}
