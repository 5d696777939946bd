//! Where on the journal branch each subject's files are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::digest::Digest;
use crate::domain::ids::{Branch, Number, Oid, Slug, Subject};
use crate::domain::path::RepoPath;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The list of the archived pull requests.
pub fn index() -> RepoPath {
    RepoPath::parse("archived.txt")
}

/// The subject's folder, on the journal branch and in the archive alike.
pub fn folder(subject: &Subject) -> RepoPath {
    RepoPath::parse(&folder_name(subject))
}

fn folder_name(subject: &Subject) -> String {
    match subject {
        Subject::Pull(number) => format!("pulls/{:02}/{number}", number.0 % 100),
        Subject::Issue(number) => format!("issues/{:02}/{number}", number.0 % 100),
        Subject::Branch(branch) => named("branches", branch.as_ref()),
        Subject::Document(slug) => named("documents", slug.as_ref()),
    }
}

fn named(parent: &str, name: &str) -> String {
    format!("{parent}/{:.2}/{}", Digest::of([name]), utf8_percent_encode(name, ESCAPED))
}

pub fn journal(subject: &Subject) -> RepoPath {
    RepoPath::parse(&format!("{}/journal.jsonl", folder_name(subject)))
}

/// Where a reset keeps the old journal, whose content is `blob`.
pub fn set_aside(subject: &Subject, blob: &Oid) -> RepoPath {
    RepoPath::parse(&format!("{}/set-aside-{blob:.12}.jsonl", folder_name(subject)))
}

/// The subject whose journal is at `path`.
pub fn subject(path: &RepoPath) -> Option<Subject> {
    let name = path.as_utf8()?.split('/').nth(2)?;
    let name = percent_encoding::percent_decode_str(name).decode_utf8().ok()?;
    let numbered = name.parse().ok().map(Number).map(|it| [Subject::Pull(it), Subject::Issue(it)]);
    let named = [Subject::Branch(Branch::new(&*name)), Subject::Document(Slug::new(&*name))];
    numbered.into_iter().flatten().chain(named).find(|subject| journal(subject) == *path)
}
