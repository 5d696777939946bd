//! The review of a document: how its issue names it, and when it is settled.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::gate::Gate;
use super::snapshot::Snapshot;
use super::step::Effect;
use crate::domain::facts::{Issue, State};
use crate::domain::ids::{Digest, RoleName, Slug, Subject};
use crate::domain::record::{Asked, Entry, Record, Sealed};

/// On each issue that a document's review lives on.
pub const LABEL: &str = "rallygate";

const OPENING: &str = "<!-- rallygate-review ";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b':');

/// The hidden line by which an issue asks for a review.
pub fn marker(slug: &Slug, of: &str, roles: &[RoleName]) -> String {
    let words = [slug.as_ref(), of].into_iter().chain(roles.iter().map(AsRef::as_ref));
    let words: Vec<String> =
        words.map(|word| utf8_percent_encode(word, ESCAPED).to_string()).collect();
    format!("{OPENING}{} -->", words.join(" "))
}

/// What an issue asks for, if it asks for a review. Whether its author may is another matter.
pub fn read(issue: &Issue) -> Option<(Slug, Asked)> {
    let line = issue.body.lines().rev().find_map(|line| line.trim().strip_prefix(OPENING))?;
    let words = line.strip_suffix(" -->")?.split(' ');
    let mut words = words.map(|word| percent_decode_str(word).decode_utf8_lossy().into_owned());
    let (slug, of) = (Slug::parse(&words.next()?)?, words.next()?);
    let asked = Asked {
        title: issue.title.clone(),
        of,
        by: issue.author.clone(),
        roles: words.map(RoleName::new).collect(),
        issue: Some(issue.number),
    };
    Some((slug, asked))
}

pub fn opening(asked: Asked, now: jiff::Timestamp) -> Record {
    Record::new(&[], now, Entry::Asked(asked))
}

/// The record of the request, if the journal lacks it.
pub(super) fn ask(snapshot: &Snapshot) -> Option<Record> {
    let is_owed = matches!(snapshot.subject, Subject::Document(_))
        && snapshot.ledger().document_requests().next().is_none();
    let (_, asked) = read(snapshot.issue.as_ref().filter(|_| is_owed)?)?;
    Some(opening(asked, snapshot.now))
}

pub(super) fn seal(snapshot: &Snapshot, gate: &Gate) -> Option<Record> {
    let ledger = snapshot.ledger();
    let is_due = ledger.document_requests().next().is_some() && ledger.seals().next().is_none();
    (is_due && gate.state == State::Approved).then(|| {
        let roles = gate.tally.roles.iter().map(|it| it.role.name.clone()).collect();
        let mut approvers = gate.tally.approvers();
        approvers.extend(gate.overridden().map(|intent| intent.actor.clone()));
        Record::new(&[], snapshot.now, Entry::Sealed(Sealed { roles, approvers }))
    })
}

/// A settled review's issue is closed, once.
pub(super) fn close(snapshot: &Snapshot) -> Option<Effect> {
    let (ledger, effect) = (snapshot.ledger(), Digest::of(["close"]));
    let is_due = ledger.seals().next().is_some() && ledger.posts().all(|it| it.effect != effect);
    let issue = snapshot.issue.as_ref().filter(|issue| issue.open && is_due)?;
    Some(Effect::CloseIssue { effect, issue: issue.number })
}
