//! The review of a document, which lives on an issue: how that issue asks for it.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::domain::facts::Issue;
use crate::domain::ids::{RoleName, Slug};
use crate::domain::record::{DocumentRequest, Entry, Record};
use crate::rules::input::Input;

/// On each issue that a document's review lives on.
pub const LABEL: &str = "rallygate";

const OPENING: &str = "<!-- rallygate-review ";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b':');

/// The hidden line by which an issue asks these roles to review the document at `of`.
pub fn marker(slug: &Slug, of: &str, roles: &[RoleName]) -> String {
    let words = [slug.as_ref(), of].into_iter().chain(roles.iter().map(AsRef::as_ref));
    let words: Vec<String> =
        words.map(|word| utf8_percent_encode(word, ESCAPED).to_string()).collect();
    format!("{OPENING}{} -->", words.join(" "))
}

/// The review that an issue asks for, if any. The caller must check that its author may ask.
pub fn read(issue: &Issue) -> Option<(Slug, DocumentRequest)> {
    let line = issue.body.lines().rev().find_map(|line| line.trim().strip_prefix(OPENING))?;
    let words = line.strip_suffix(" -->")?.split(' ');
    let mut words = words.map(|word| percent_decode_str(word).decode_utf8_lossy().into_owned());
    let (slug, of) = (Slug::parse(&words.next()?)?, words.next()?);
    let asked = DocumentRequest {
        title: issue.title.clone(),
        of,
        by: issue.author.clone(),
        roles: words.map(RoleName::new).collect(),
        issue: Some(issue.number),
    };
    Some((slug, asked))
}

/// The first record of a document's journal.
pub fn opening(asked: DocumentRequest, now: Timestamp) -> Record {
    Record::new(&[], now, Entry::DocumentRequest(asked))
}

/// The record of the issue's request, if the journal lacks it.
pub fn unrecorded(input: &Input<'_>) -> Option<Record> {
    if input.journal.document_request().is_some() {
        return None;
    }
    let (_, asked) = read(input.issue.as_ref()?)?;
    Some(opening(asked, input.now))
}
