//! Which pull requests a sweep reads, in what order, and which it archives.

use std::time::Duration;

use jiff::Timestamp;

use crate::domain::digest::{Digest, ListingDigest};
use crate::domain::facts::{Listing, Pull, PullState};
use crate::domain::ids::Subject;
use crate::domain::record::{Entry, Journal};
use crate::policy::Policy;
use crate::policy::codeowners::CodeOwners;
use crate::rules::input::{JournalView, budget};
use crate::rules::publish::GateView;
use crate::rules::verdict::Blocker;
use crate::rules::work::fix::FixState;

/// How many settled pull requests a sweep reads anyway, because some changes on a forge do not
/// alter a pull request's update time.
const REREADS_PER_SWEEP: usize = 3;
/// Writing to the archive means downloading it, so subjects are archived in batches, about this
/// many times in each `archive_after` period. With 30 days, that is once a day.
const ARCHIVE_BATCHES: u32 = 30;

/// One of several runners that share a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// This runner's number, from 1.
    pub index: u64,
    pub count: std::num::NonZeroU64,
}

impl Shard {
    pub fn holds(self, subject: &Subject) -> bool {
        let number = match subject {
            Subject::Pull(number) | Subject::Issue(number) => number.0,
            named => named.to_string().bytes().map(u64::from).sum(),
        };
        number % self.count + 1 == self.index
    }
}

/// An open pull request, as a sweep sees it.
pub struct OpenPull {
    subject: Subject,
    updated_at: Timestamp,
    is_settled: bool,
}

impl OpenPull {
    /// `on_target` is the digest of the target's files that its review relies on, if it has grounds
    /// and their names have gained no use there.
    pub fn new(
        listing: &Listing,
        journal: &Journal,
        policy: Option<&Policy>,
        owners: Option<&CodeOwners>,
        on_target: Option<&Digest>,
        now: Timestamp,
    ) -> Self {
        let is_settled = policy.is_some_and(|policy| {
            is_settled(journal, &stamp(listing, policy, owners, on_target), now)
        });
        Self { subject: listing.subject.clone(), updated_at: listing.updated_at, is_settled }
    }
}

/// The digest of everything that a sweep knows about a pull request without reading it, and of the
/// policy, CODEOWNERS and the files that its review relies on. If it changes, the pull request needs a run.
pub(super) fn stamp(
    listing: &Listing,
    policy: &Policy,
    owners: Option<&CodeOwners>,
    on_target: Option<&Digest>,
) -> ListingDigest {
    let updated_at = listing.updated_at.as_millisecond().to_string();
    // A run's flags can ask for more than the policy does.
    let flags = policy.flags();
    let fields: [&str; 5] = [
        listing.head.as_ref(),
        listing.target.as_ref(),
        &updated_at,
        policy.digest.as_ref(),
        &flags,
    ];
    let optional = [owners.map(|it| it.digest.as_ref()), on_target.map(AsRef::as_ref)];
    ListingDigest::of(fields.into_iter().chain(optional.into_iter().flatten()))
}

/// Whether the last run left nothing owed, and nothing that a sweep can see has changed since.
fn is_settled(journal: &Journal, stamp: &ListingDigest, now: Timestamp) -> bool {
    let last = journal.records.last().map(|last| &last.entry);
    journal.damage.is_none()
        && matches!(last, Some(Entry::Settled(it)) if it.stamp == *stamp && it.until.is_none_or(|until| now < until))
}

/// Whether a run stopped in the middle of its work on an issue. Such an issue may have no label by
/// which a sweep would find it.
pub fn is_interrupted(journal: &Journal) -> bool {
    let is_settled =
        matches!(journal.records.last().map(|last| &last.entry), Some(Entry::Settled(_)));
    !is_settled
        && journal.damage.is_none()
        && End::of(journal) == End::Unrecorded
        && JournalView::of(journal).opened_pull().is_none()
}

/// What a sweep does with the open pull requests.
#[derive(Debug, Default)]
pub struct SweepChoice {
    /// Those that may be owed something, the longest-waiting first.
    pub owed: Vec<Subject>,
    /// The settled ones whose turn it is to be read anyway.
    pub reread: Vec<Subject>,
    pub skipped: Vec<Subject>,
}

pub fn choose(rows: Vec<OpenPull>, now: Timestamp) -> SweepChoice {
    let (settled, mut owed): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_settled);
    owed.sort_by(|a, b| (a.updated_at, &a.subject).cmp(&(b.updated_at, &b.subject)));
    let mut reread: Vec<Subject> = settled.into_iter().map(|row| row.subject).collect();
    reread.sort();
    rotate(&mut reread, now);
    let mut skipped = reread.split_off(REREADS_PER_SWEEP.min(reread.len()));
    skipped.sort();
    SweepChoice { owed: owed.into_iter().map(|row| row.subject).collect(), reread, skipped }
}

/// Those that [`choose`] has read anyway, if it finds them all settled.
pub fn likely_rereads(listings: &[Listing], now: Timestamp) -> Vec<&Listing> {
    let mut all = Vec::from_iter(listings);
    all.sort_by_key(|listing| &listing.subject);
    rotate(&mut all, now);
    all.truncate(REREADS_PER_SWEEP);
    all
}

/// Puts those first whose turn it is. The starting point advances by the golden ratio each minute,
/// which spreads the turns evenly, however often the sweep runs.
pub(super) fn rotate<T>(all: &mut [T], now: Timestamp) {
    let turn = (now.as_second() / 60).unsigned_abs().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let start = (u128::from(turn) * all.len() as u128) >> 64;
    all.rotate_left(start as usize);
}

impl SweepChoice {
    /// The order in which a sweep reads: open pull requests that may be owed something, then
    /// interrupted issues, then closes that no run has recorded, and the routine rereads last.
    pub fn order(&self, interrupted: &[Subject], closed: &[Subject]) -> Vec<Subject> {
        [&self.owed, interrupted, closed, &self.reread].concat()
    }
}

/// The subjects that have work to do because of how this one was served, and that get no event of
/// their own.
pub fn follow_ups(pull: &Pull, siblings: &[Subject], gate: &GateView) -> Vec<Subject> {
    match gate.fix.as_ref().map(|fix| &fix.state) {
        // A closed pull request no longer holds back those that share its head.
        _ if pull.state == PullState::Closed => siblings.to_vec(),
        // Our token may start no CI on the pull request that it opened for an issue.
        Some(FixState::Opened(number)) => vec![Subject::Pull(*number)],
        _ => Vec::new(),
    }
}

/// How a pull request that has a journal, and is not among the open ones, came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The journal recorded its close or merge at this time.
    At(Timestamp),
    /// No run has dealt with it yet.
    Unrecorded,
    /// No run can record it: the pull request was deleted, or its journal is damaged.
    Unrecordable,
}

impl End {
    pub fn of(journal: &Journal) -> Self {
        let last = JournalView::of(journal).gates().next_back();
        let end = last.filter(|last| journal.damage.is_none() && last.pull != PullState::Open);
        end.map_or(Self::Unrecorded, |end| Self::At(end.record.at))
    }

    /// Whether the pull request has ended but its journal is damaged, so that no run can record
    /// that.
    pub fn is_unrecordable(state: PullState, gate: &GateView) -> bool {
        state != PullState::Open && gate.blockers.iter().any(|it| matches!(it, Blocker::Damaged(_)))
    }

    fn is_older_than(self, age: Option<Duration>, now: Timestamp) -> bool {
        match self {
            Self::At(at) => age.is_some_and(|age| at.checked_add(age).is_ok_and(|due| due < now)),
            Self::Unrecorded => false,
            Self::Unrecordable => true,
        }
    }
}

/// How long an ended subject stays on the journal branch. With a monthly budget, everything that
/// ended this month stays, because the month's spending is summed from that branch alone.
pub fn archive_after(policy: &Policy, now: Timestamp) -> Duration {
    let this_month = now.duration_since(budget::month_start(now)).unsigned_abs();
    policy.archive_after.max(if policy.budget.is_monthly() { this_month } else { Duration::ZERO })
}

/// The subjects to archive now. Nothing is archived until one is overdue, and then all that are due
/// go together. `after` is `None` while the policy is broken.
pub fn to_archive<T>(ended: Vec<(T, End)>, after: Option<Duration>, now: Timestamp) -> Vec<T> {
    let overdue = after.map(|after| after + after / ARCHIVE_BATCHES);
    let is_any_overdue = ended.iter().any(|(_, end)| end.is_older_than(overdue, now));
    let due = ended.into_iter().filter(|(_, end)| is_any_overdue && end.is_older_than(after, now));
    due.map(|(it, _)| it).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::domain::ids::Number;

    const HOUR: i64 = 3600;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + second).unwrap()
    }

    #[test]
    fn the_reread_comes_round_to_every_pull_request_on_any_usual_schedule() {
        let row =
            |n| OpenPull { subject: Subject::Pull(Number(n)), updated_at: at(0), is_settled: true };
        for period in [60, 300, 600, 900, 1800, HOUR, 6 * HOUR, 24 * HOUR] {
            let sweeps = (0..100).map(|n| choose((1..=100).map(row).collect(), at(n * period)));
            let read: BTreeSet<Subject> = sweeps.flat_map(|choice| choice.reread).collect();
            assert_eq!(read.len(), 100, "every {period} s");
        }
    }

    #[test]
    fn what_falls_due_within_a_day_is_archived_together() {
        let ended =
            || vec![(1, End::At(at(0))), (2, End::At(at(20 * HOUR))), (3, End::At(at(30 * HOUR)))];
        let month = Some(Duration::from_secs(720 * 3600));

        assert_eq!(to_archive(ended(), month, at(743 * HOUR)), [0; 0]);
        assert_eq!(to_archive(ended(), month, at(745 * HOUR)), [1, 2]);
    }

    #[test]
    fn without_a_policy_only_what_can_never_be_recorded_is_archived() {
        let ended = vec![(1, End::At(at(0))), (2, End::Unrecorded), (3, End::Unrecordable)];

        assert_eq!(to_archive(ended, None, at(9000 * HOUR)), [3]);
    }
}
