//! Makes a change from two sets of files.

use std::collections::{BTreeMap, BTreeSet};

use similar::TextDiff;

use crate::domain::change::{Change, ChangeKind, Content, FileChange, Hunk, Unread};
use crate::domain::digest::FileDigest;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;

/// Each file's text, by its path.
pub type Files = BTreeMap<String, String>;

/// A file named `*.jar` is binary, and one named `*.png` is media.
pub fn change(base: &Files, files: &Files, head: Oid) -> Change {
    let paths: BTreeSet<&String> = base.keys().chain(files.keys()).collect();
    let changed = paths.into_iter().filter(|path| base.get(*path) != files.get(*path));
    let files = changed.map(|path| file(path, base.get(path), files.get(path))).collect();
    Change::new(Oid::from_bytes(&[0xba; 20]), head, files)
}

fn file(path: &str, old: Option<&String>, new: Option<&String>) -> FileChange {
    let hunks = hunks(old.map_or("", |it| it), new.map_or("", |it| it));
    FileChange {
        path: RepoPath::parse(path),
        kind: match (old, new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        },
        condensed: None,
        modes: (old.map_or(0, |_| 0o100_644), new.map_or(0, |_| 0o100_644)),
        digest: FileDigest::of(std::iter::once(path).chain(hunks.iter().map(|it| &*it.text))),
        content: match path.rsplit('.').next() {
            Some("jar") => Content::Unread(Unread::Binary),
            Some("png") => Content::Unread(Unread::Media),
            _ => Content::Text(hunks),
        },
    }
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let diff = TextDiff::from_lines(old, new);
    let hunk = |ops: &Vec<similar::DiffOp>| Hunk {
        old_start: ops[0].old_range().start as u32 + 1,
        new_start: ops[0].new_range().start as u32 + 1,
        function: String::new(),
        text: (ops.iter().flat_map(|op| diff.iter_changes(op)))
            .map(|line| format!("{}{}", line.tag(), line.value()))
            .collect(),
    };
    diff.grouped_ops(3).iter().map(hunk).collect()
}
