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
/// How long a post by a run that has lost its lease may still be on its way.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(35);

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

/// Holds back a new post for as long as a superseded run may be making the same one.
#[derive(Default)]
pub struct Quiet {
    /// The line at which the other run lost its lease, and when its posts have surely ended.
    window: Option<(usize, Timestamp)>,
    held_back: Cell<bool>,
}

impl Quiet {
    pub fn of(snapshot: &Snapshot) -> Self {
        let ledger = snapshot.ledger();
        let pairs = ledger.leases().zip(ledger.leases().skip(1));
        let lost = pairs.filter(|(old, new)| {
            old.run != new.run
                && old.run != snapshot.run.id
                && unreleased(ledger, &old.run).is_some_and(|it| it.line == old.line)
        });
        let windows = lost.map(|(old, new)| {
            (new.line, old.until.min(new.record.at.saturating_add(IN_FLIGHT).unwrap_or(old.until)))
        });
        let window = windows
            .filter(|(_, until)| *until > snapshot.now)
            .reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
        Self { window, held_back: Cell::new(false) }
    }

    /// Whether a post may be made whose cause was recorded on this line.
    pub fn allows(&self, cause: usize) -> bool {
        let is_held = self.window.is_some_and(|(line, _)| cause < line);
        self.held_back.set(self.held_back.get() || is_held);
        !is_held
    }

    /// When what was held back may be posted.
    pub fn ends_at(&self) -> Option<Timestamp> {
        self.window.filter(|_| self.held_back.get()).map(|(_, until)| until)
    }
}
