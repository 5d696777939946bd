//! A review holds only while its grounds do. Where they have changed, the seat is asked again about
//! that alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::parts::{OwedPart, Reading};
use super::{attempts, setup};
use crate::domain::digest::FileDigest;
use crate::domain::grounds::{Difference, Ground};
use crate::domain::path::RepoPath;
use crate::domain::record::Review;
use crate::policy::AgentSpec;
use crate::rules::input::{JournalView, Rally, stored_ids};

/// The last record of each ground on which these reviews of these diffs relied.
pub fn relied_on<'a>(
    journal: &JournalView<'a>,
    files: &BTreeSet<&FileDigest>,
    counts: impl Fn(&Review) -> bool,
) -> Vec<(&'a Ground, &'a Review)> {
    let mut last = BTreeMap::new();
    for review in journal.reviews().map(|row| row.it).filter(|review| counts(review)) {
        let grounds = review.grounds.iter().flat_map(|grounds| &grounds.all);
        last.extend(
            grounds.filter(|it| files.contains(&it.file)).map(|it| (it.key(), (it, review))),
        );
    }
    last.into_values().collect()
}

/// The file of each claim that a recheck has made.
pub fn cited_paths<'a>(journal: &JournalView<'a>) -> impl Iterator<Item = &'a RepoPath> {
    let rechecks = journal.reviews().map(|row| row.it).filter(|review| review.of.is_recheck);
    rechecks.flat_map(|review| &review.report.claims).map(|claim| &claim.at.path)
}

/// The grounds of all that this agent has read of the change as it is now.
pub fn of_agent<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> Vec<(&'a Ground, &'a Review)> {
    let has_grounds = |review: &Review| {
        review.by.agent == agent.name
            && review.grounds.as_ref().is_some_and(|it| !it.all.is_empty())
    };
    if !rally.policy.recheck || !rally.journal.reviews().any(|row| has_grounds(row.it)) {
        return Vec::new();
    }
    let files = rally.readable.files.iter().map(|at| &rally.change.files[*at].digest).collect();
    let (setups, unsearched) = (setup::all(rally, agent), rally.unsearched());
    let counts = |review: &Review| has_grounds(review) && setups.contains(&review.of.setup);
    let mut grounds = relied_on(rally.journal, &files, counts);
    grounds.retain(|(ground, _)| !unsearched.iter().any(|globs| globs.matches(&ground.path)));
    grounds
}

/// The agent's grounds that it saw on other code than a merge would now give.
pub fn to_check<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> Vec<&'a Ground> {
    let is_current = |review: &Review| {
        review.of.head == rally.change.head
            && review.grounds.as_ref().map(|it| &it.target) == rally.input.target_tip.as_ref()
    };
    of_agent(rally, agent).into_iter().filter(|(_, it)| !is_current(it)).map(|it| it.0).collect()
}

/// How those grounds differ. `None` if one of them has not been checked.
pub(super) fn differences(rally: &Rally<'_>, agent: &AgentSpec) -> Option<Vec<Arc<Difference>>> {
    let checked = to_check(rally, agent).into_iter().map(|it| rally.input.lookups.grounds.get(it));
    Some(checked.collect::<Option<Vec<_>>>()?.into_iter().flatten().cloned().collect())
}

/// The next call about these differences: as many as fit in half a part, with the diff of the files
/// that relied on them. The others follow once it is answered.
pub(super) fn owed(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    differences: &[Arc<Difference>],
) -> Option<OwedPart> {
    let (axis, room) = (setup::leading_axis(rally, agent)?, attempts::part_bytes(rally, agent) / 2);
    let mut bytes = 0;
    let fitting = differences.iter().take_while(|it| {
        let is_first = bytes == 0;
        bytes += it.shown.len();
        is_first || bytes <= room
    });
    let differences: Vec<Arc<Difference>> = fitting.cloned().collect();
    differences.first()?;

    let digests: BTreeSet<&FileDigest> = differences.iter().map(|it| &it.now.file).collect();
    let has_relied = |at: &usize| digests.contains(&rally.change.files[*at].digest);
    let files: Vec<usize> = rally.readable.files.iter().copied().filter(has_relied).collect();
    let mut part = rally.pinned.units.pack(rally.change, &files, room).into_iter().next()?;
    part.bytes += differences.iter().map(|it| it.shown.len()).sum::<usize>();
    let setup = setup::of_axis(rally, agent, axis);
    let grounds = differences.iter().map(|it| &it.now);
    let job = stored_ids::recheck_job(&agent.name, rally.identity, &setup, room, grounds);
    let reading = Reading {
        files: Vec::new(),
        scope: rally.readable.clone(),
        parts: 1,
        is_follow_up: false,
        withdrawn: Vec::new(),
    };
    Some(OwedPart { job, axis, setup, part, index: 1, reading: Arc::new(reading), differences })
}
