//! Who holds the lease, which is the right to call agents and to post, and who held it before.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::folded::Input;
use super::journal_view::JournalView;
use super::row::Row;
use crate::domain::digest::Identity;
use crate::domain::ids::RunId;
use crate::domain::record::{Lease, Record};

/// How long a write takes to show on the forge, with a margin for the clocks of two runs.
const SHOWS_WITHIN: SignedDuration = SignedDuration::from_secs(8);
/// How long after a takeover a post by the previous holder may still turn up: 30 s for the new lease
/// to be stored, 30 s in which the old run trusts what it read, and 30 s for its request.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(90 + SHOWS_WITHIN.as_secs());

/// A record that is dated further ahead than this was made by a wrong clock. Waiting for its time
/// could take hours, so it holds nobody up.
const MOST_CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

fn is_from_the_future(input: &Input<'_>, record: &Record) -> bool {
    record.at.duration_since(input.now) > MOST_CLOCK_SKEW
}

/// A run's last lease, unless it has released it.
pub fn unreleased<'a>(journal: &JournalView<'a>, run: &RunId) -> Option<Row<'a, Lease>> {
    let last = journal.leases().rfind(|lease| lease.run == *run)?;
    release_of(journal, last).is_none().then_some(last)
}

fn release_of<'a>(journal: &JournalView<'a>, lease: Row<'_, Lease>) -> Option<Row<'a, RunId>> {
    journal.releases().find(|release| release.line > lease.line && *release.it == lease.run)
}

/// The lease in force for this version of the change. A lease for another version does not count.
pub fn holder<'a>(input: &Input<'a>, identity: &Identity) -> Option<Row<'a, Lease>> {
    unreleased(&input.journal, &input.journal.leases().next_back()?.run).filter(|it| {
        it.until > input.now && it.identity == *identity && !is_from_the_future(input, it.record)
    })
}

/// Another run that has held the lease, and whose last writes this snapshot may lack.
pub struct PreviousHolder {
    /// The line on which it lost or released its lease, if it has.
    pub ended_on: Option<usize>,
    /// When all its writes have surely shown.
    pub shown_at: Timestamp,
    pub has_released: bool,
}

pub fn previous_holders(input: &Input<'_>) -> Vec<PreviousHolder> {
    let journal = &input.journal;
    let after = |time: Timestamp, span| time.saturating_add(span).unwrap_or(Timestamp::MAX);
    let mut runs = HashSet::from([&input.run.id]);
    let (mut holders, mut next) = (Vec::new(), None::<Row<'_, Lease>>);
    for lease in journal.leases().rev() {
        if runs.insert(&lease.it.run) {
            let release = release_of(journal, lease);
            let shown_at = match (release, next) {
                (Some(release), _) => after(release.record.at, SHOWS_WITHIN),
                (None, Some(takeover)) => lease.until.min(after(takeover.record.at, IN_FLIGHT)),
                (None, None) => lease.until,
            };
            let ends = [next.map(|it| it.line), release.map(|it| it.line)];
            let ended_on = ends.into_iter().flatten().min();
            if !is_from_the_future(input, release.map_or(lease.record, |it| it.record)) {
                holders.push(PreviousHolder {
                    ended_on,
                    shown_at,
                    has_released: release.is_some(),
                });
            }
        }
        next = Some(lease);
    }
    holders.retain(|holder| holder.shown_at > input.read_at);
    holders
}

/// Whether another run, which has not released its lease, may still write.
pub fn is_contested(input: &Input<'_>) -> bool {
    previous_holders(input).iter().any(|holder| !holder.has_released)
}

/// When to read again in order to see all that other runs have written.
pub fn all_shown_at(input: &Input<'_>) -> Option<Timestamp> {
    previous_holders(input).iter().map(|holder| holder.shown_at).max()
}
