//! Where on the journal branch each subject's files are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::ids::{Digest, Oid, Subject};
use crate::domain::path::RepoPath;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The list of the archived pull requests.
pub fn index() -> RepoPath {
    RepoPath::parse("archived.txt")
}

/// It has the same name in the archive.
pub fn folder(subject: &Subject) -> RepoPath {
    RepoPath::parse(&folder_name(subject))
}

fn folder_name(subject: &Subject) -> String {
    match subject {
        Subject::Pull(number) => format!("pulls/{:02}/{number}", number.0 % 100),
        Subject::Branch(branch) => {
            let (shard, name) = (Digest::of([branch.as_ref()]), branch.as_ref());
            format!("branches/{shard:.2}/{}", utf8_percent_encode(name, ESCAPED))
        }
    }
}

pub fn journal(subject: &Subject) -> RepoPath {
    RepoPath::parse(&format!("{}/journal.jsonl", folder_name(subject)))
}

pub fn set_aside(subject: &Subject, blob: &Oid) -> RepoPath {
    RepoPath::parse(&format!("{}/set-aside-{blob:.12}.jsonl", folder_name(subject)))
}

/// The subject whose journal is at `path`.
pub fn subject(path: &RepoPath) -> Option<Subject> {
    let name = path.as_utf8()?.split('/').nth(2)?;
    let branch = percent_encoding::percent_decode_str(name).decode_utf8().ok()?;
    let pull = name.parse().ok().map(|number| Subject::Pull(crate::domain::ids::Number(number)));
    let candidates =
        pull.into_iter().chain([Subject::Branch(crate::domain::ids::Branch::new(branch))]);
    candidates.into_iter().find(|subject| journal(subject) == *path)
}
