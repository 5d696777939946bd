//! Taking, renewing and releasing the lease, which lets one run at a time call agents and post.

use std::time::Duration;

use jiff::Timestamp;

use crate::domain::digest::Identity;
use crate::domain::ids::RunId;
use crate::domain::record::{Entry, Journal, Lease, Record};
use crate::rules::input::{Input, JournalView, Snapshot, leases};

/// For when the policy cannot be read.
const DEFAULT_LENGTH: Duration = Duration::from_secs(5 * 60);

fn length(snapshot: &Snapshot) -> Duration {
    snapshot.valid_policy().map_or(DEFAULT_LENGTH, |policy| policy.lease)
}

/// Whether another run holds the lease for this version of the change.
pub(super) fn is_anothers(input: &Input<'_>, identity: &Identity) -> bool {
    leases::holder(input, identity).is_some_and(|lease| lease.run != input.run.id)
}

/// The record that takes the lease, or renews it.
pub(super) fn take(snapshot: &Snapshot, identity: &Identity) -> Record {
    let until = snapshot.now.saturating_add(length(snapshot)).unwrap_or(Timestamp::MAX);
    snapshot.decide(Entry::Lease(Lease {
        run: snapshot.run.id.clone(),
        identity: identity.clone(),
        until,
    }))
}

/// When a third of the lease has passed.
pub(super) fn renew_at(snapshot: &Snapshot, lease: &Lease) -> Timestamp {
    lease.until.saturating_sub(length(snapshot) * 2 / 3).unwrap_or(Timestamp::MIN)
}

/// The release that a run owes before it ends, if it holds a lease.
pub fn release_record(journal: &JournalView<'_>, run: &RunId, now: Timestamp) -> Option<Record> {
    let lease = leases::unreleased(journal, run)?;
    Some(Record::new(&[lease.record.id.as_ref()], now, Entry::Release(run.clone())))
}

/// What a run stores as it leaves: its answers and posts that the journal lacks, and its release.
pub fn leaving_records(
    journal: &Journal,
    facts: &[Record],
    run: &RunId,
    now: Timestamp,
    has_failed: bool,
) -> Vec<Record> {
    let is_new = |fact: &&Record| journal.records.iter().all(|record| record.id != fact.id);
    let mut records: Vec<Record> = facts.iter().filter(is_new).cloned().collect();
    records.extend(release_record(&JournalView::of(journal), run, now));
    // Sweeps skip a subject whose last record is `settled`. After a failure they must not.
    if let Some(last @ Record { entry: Entry::Settled(_), .. }) = journal.records.last()
        && has_failed
        && records.is_empty()
    {
        records.push(Record::new(&[last.id.as_ref()], now, Entry::Release(run.clone())));
    }
    records
}
