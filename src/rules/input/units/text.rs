//! Writes out one file's diff for a prompt.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use super::pieces::Piece;
use crate::domain::change::{ChangeKind, FileChange, Hunk};
use crate::domain::condensed::CondensedKind;
use crate::domain::facts::DiffLine;

/// One file's pieces and extra lines, in order. A hunk starts wherever lines are left out.
pub fn lines<'a>(
    file: &FileChange,
    pieces: impl Iterator<Item = Piece<'a>>,
    extra: &BTreeMap<u32, String>,
) -> String {
    let (mut text, mut extra) = (String::new(), extra.iter().peekable());
    // The number that the next line has if nothing is left out before it.
    let (mut next, mut hunk) = (None, None::<&Hunk>);
    let mut add =
        |function: &str, position: Option<u32>, number: Option<u32>, marker: char, line: &str| {
            // Writing to a string cannot fail.
            if next.is_none() || position.is_some_and(|it| Some(it) != next) {
                let _ = writeln!(text, "@@ {function}");
            }
            next = number.map(|it| it + 1).or(position).or(next).or(Some(0));
            let _ = match number.filter(|_| file.condensed.is_none()) {
                Some(number) => writeln!(text, "{number:>5} {marker} {line}"),
                None => writeln!(text, "      {marker} {line}"),
            };
        };
    for piece in pieces {
        let (function, number) = (&piece.hunk.function, piece.at.new_number());
        let is_first = hunk.replace(piece.hunk).is_none_or(|last| !std::ptr::eq(last, piece.hunk));
        let position = is_first.then(|| number.unwrap_or(piece.hunk.new_start));
        while let Some((at, line)) = extra.next_if(|(at, _)| Some(**at) < position) {
            add(function, Some(*at), Some(*at), ' ', line);
        }
        let marker = match piece.at {
            DiffLine::Added { .. } => '+',
            DiffLine::Removed { .. } => '-',
            DiffLine::Context { .. } => ' ',
        };
        let more = if piece.continues { "[line continues] " } else { "" };
        add(function, position, number, marker, &format!("{more}{}", piece.text));
    }
    extra.for_each(|(at, line)| add("", Some(*at), Some(*at), ' ', line));
    text
}

pub fn heading(file: &FileChange, whole: bool) -> String {
    let mut notes = vec![match &file.kind {
        ChangeKind::Added => "added".to_owned(),
        ChangeKind::Deleted => "deleted".to_owned(),
        ChangeKind::Modified => "modified".to_owned(),
        ChangeKind::Renamed { from } => format!("renamed from {from}"),
    }];
    match file.modes {
        (old, new) if old != new && old != 0 && new != 0 => {
            notes.push(format!("mode {old:o} to {new:o}"))
        }
        (0, 0o100_755) => notes.push("executable".into()),
        _ => {}
    }
    if file.modes.1 == 0o120_000 {
        notes.push("a symbolic link to the path shown".into());
    }
    notes.extend(file.condensed.as_ref().map(|it| match it.kind {
        CondensedKind::LockFile => {
            "a lock file, shown as the packages that change and then its other content; to report on a \
             package, quote its name alone"
                .into()
        }
        CondensedKind::Notebook => "a notebook, shown without its outputs and attachments".into(),
    }));
    if !whole {
        notes.push("the rest of its diff is in other parts".into());
    }
    format!("=== {} ({})\n", file.path, notes.join(", "))
}
