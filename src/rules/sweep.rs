//! Which pull requests a sweep reads, and in what order.

use jiff::Timestamp;

use super::ledger::Ledger;
use crate::domain::facts::{Listing, PullState};
use crate::domain::ids::{Digest, Subject};
use crate::domain::record::{Entry, Page};
use crate::policy::Policy;

/// How many settled pull requests a sweep reads anyway, since some changes move no update time.
const REREAD: usize = 4;

/// One of several runners that share a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1.
    pub index: u64,
    pub count: std::num::NonZeroU64,
}

impl Shard {
    pub fn holds(self, subject: &Subject) -> bool {
        let number = match subject {
            Subject::Pull(number) => number.0,
            Subject::Branch(branch) => branch.as_ref().bytes().map(u64::from).sum(),
        };
        number % self.count + 1 == self.index
    }
}

/// An open pull request, as a sweep sees it.
pub struct Row {
    subject: Subject,
    updated_at: Timestamp,
    is_settled: bool,
}

impl Row {
    pub fn new(listing: &Listing, journal: &Page, policy: Option<&Policy>) -> Self {
        let is_settled = policy.is_some_and(|policy| is_settled(journal, &stamp(listing, policy)));
        Self { subject: listing.subject.clone(), updated_at: listing.updated_at, is_settled }
    }
}

/// All that a sweep can see of a pull request without reading it.
pub(super) fn stamp(listing: &Listing, policy: &Policy) -> Digest {
    let updated_at = listing.updated_at.as_millisecond().to_string();
    Digest::of([
        listing.head.as_ref(),
        listing.target.as_ref(),
        &updated_at,
        policy.digest.as_ref(),
    ])
}

/// Whether the last run left nothing owed, and nothing that a sweep can see has changed since.
pub(super) fn is_settled(journal: &Page, stamp: &Digest) -> bool {
    let last = journal.records.last().map(|last| &last.entry);
    journal.damage.is_none() && matches!(last, Some(Entry::Settled(it)) if it == stamp)
}

/// Those that may be owed something, the longest-waiting first, and then a slice of the rest.
pub fn choose(rows: Vec<Row>, now: Timestamp) -> Vec<Subject> {
    let (mut settled, mut owed): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.is_settled);
    owed.sort_by(|a, b| (a.updated_at, &a.subject).cmp(&(b.updated_at, &b.subject)));
    settled.sort_by(|a, b| a.subject.cmp(&b.subject));
    // Steps of the golden ratio go round evenly, whatever the schedule's period is.
    let turn = now.as_second().unsigned_abs().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let start = (u128::from(turn) * settled.len() as u128) >> 64;
    settled.rotate_left(start as usize);
    owed.into_iter().chain(settled.into_iter().take(REREAD)).map(|row| row.subject).collect()
}

/// When the journal recorded that its pull request was closed or merged, if it still says so.
pub fn ended_at(journal: &Page) -> Option<Timestamp> {
    let last = Ledger(&journal.records).gates().next_back()?;
    (last.pull != PullState::Open).then_some(last.record.at)
}
