//! Who may call agents and post: one run at a time for each pull request.

use std::cell::Cell;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::ledger::{Ledger, Row};
use super::snapshot::Snapshot;
use crate::domain::ids::{Identity, RunId};
use crate::domain::record::{Entry, Lease, Record};

/// For when the policy cannot be read.
const LENGTH: Duration = Duration::from_secs(5 * 60);
/// How long a write takes to show, with a margin for the clocks of two runs.
const SHOWS: SignedDuration = SignedDuration::from_secs(8);
/// From the date of a lease until a post by the run that it supersedes has surely shown: 30 s for
/// the lease to land, 30 s in which that run trusts what it read, and 30 s for its request.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(90 + SHOWS.as_secs());

/// A run's last lease, unless it has released it.
fn unreleased<'a>(ledger: Ledger<'a>, run: &RunId) -> Option<Row<'a, Lease>> {
    let last = ledger.leases().rfind(|lease| lease.run == *run)?;
    let releases = |record: &Record| matches!(&record.entry, Entry::Release(by) if by == run);
    (!ledger.0[last.line..].iter().any(releases)).then_some(last)
}

/// The lease in force for this identity. One for another identity is superseded.
pub fn holder<'a>(snapshot: &'a Snapshot, identity: &Identity) -> Option<Row<'a, Lease>> {
    let ledger = snapshot.ledger();
    unreleased(ledger, &ledger.leases().next_back()?.run)
        .filter(|it| it.until > snapshot.now && it.identity == *identity)
}

fn length(snapshot: &Snapshot) -> Duration {
    snapshot.policy.as_ref().map_or(LENGTH, |policy| policy.lease)
}

pub fn take(snapshot: &Snapshot, identity: &Identity) -> Record {
    let until = snapshot.now.saturating_add(length(snapshot)).unwrap_or(Timestamp::MAX);
    snapshot.decide(Entry::Lease(Lease {
        run: snapshot.run.id.clone(),
        identity: identity.clone(),
        until,
    }))
}

/// When a third of the lease has passed.
pub fn renew_at(snapshot: &Snapshot, lease: &Lease) -> Timestamp {
    lease.until.saturating_sub(length(snapshot) * 2 / 3).unwrap_or(Timestamp::MIN)
}

/// The release that a run owes before it ends, if it owes one.
pub fn parting(records: &[Record], run: &RunId, now: Timestamp) -> Option<Record> {
    let lease = unreleased(Ledger(records), run)?;
    Some(Record::new(&[lease.record.id.as_ref()], now, Entry::Release(run.clone())))
}

/// A record that keeps sweeps from skipping a pull request on which this run has failed.
pub fn unsettle(records: &[Record], run: &RunId, now: Timestamp) -> Option<Record> {
    let last = records.last().filter(|last| matches!(last.entry, Entry::Settled(_)))?;
    Some(Record::new(&[last.id.as_ref()], now, Entry::Release(run.clone())))
}

/// Another run, whose last writes this snapshot may lack.
struct PreviousHolder {
    /// Where it lost its lease or let go of it, if it has.
    line: Option<usize>,
    /// When its writes have surely shown.
    until: Timestamp,
    has_left: bool,
}

fn previous_holders(snapshot: &Snapshot) -> impl Iterator<Item = PreviousHolder> {
    let ledger = snapshot.ledger();
    let after = |time: Timestamp, span| time.saturating_add(span).unwrap_or(Timestamp::MAX);
    let theirs = ledger.leases().filter(|lease| lease.run != snapshot.run.id);
    let all = theirs.filter_map(move |old| {
        let mut later = ledger.leases().filter(|lease| lease.line > old.line);
        let next = later.next();
        if next.into_iter().chain(later).any(|lease| lease.run == old.run) {
            return None;
        }
        let mut rest = ledger.0.iter().enumerate().skip(old.line);
        let release =
            rest.find(|(_, it)| matches!(&it.entry, Entry::Release(by) if *by == old.run));
        let until = match release {
            Some((_, release)) => after(release.at, SHOWS),
            None => next.map_or(old.until, |new| old.until.min(after(new.record.at, IN_FLIGHT))),
        };
        let line = next.map(|new| new.line).into_iter().chain(release.map(|(line, _)| line)).min();
        Some(PreviousHolder { line, until, has_left: release.is_some() })
    });
    all.filter(|previous| previous.until > snapshot.read_at)
}

/// Whether a run that has not let go of its lease may still write.
pub fn is_contested(snapshot: &Snapshot) -> bool {
    previous_holders(snapshot).any(|previous| !previous.has_left)
}

/// When to read again, to see all that other runs have written.
pub fn all_shown_at(snapshot: &Snapshot) -> Option<Timestamp> {
    previous_holders(snapshot).map(|previous| previous.until).max()
}

/// Holds back a new post for as long as another run may have made the same one unseen.
#[derive(Default)]
pub struct Quiet {
    /// For each such run, the line at which its lease ended, and when its posts have surely shown.
    windows: Vec<(usize, Timestamp)>,
    held_until: Cell<Option<Timestamp>>,
}

impl Quiet {
    pub fn of(snapshot: &Snapshot) -> Self {
        let windows = previous_holders(snapshot).filter_map(|it| Some((it.line?, it.until)));
        Self { windows: windows.collect(), held_until: Cell::new(None) }
    }

    /// Whether a post may be made whose cause was recorded on this line.
    pub fn allows(&self, cause: usize) -> bool {
        let holding = self.windows.iter().filter(|(line, _)| cause < *line);
        let until = holding.map(|(_, until)| *until).max();
        self.held_until.set(self.held_until.get().into_iter().chain(until).min());
        until.is_none()
    }

    /// When something that was held back may be posted.
    pub fn ends_at(&self) -> Option<Timestamp> {
        self.held_until.get()
    }
}
