//! What an agent has read for a seat, and which parts of the diff it still has to read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{attempts, setup};
use crate::domain::condensed::CondensedKind;
use crate::domain::digest::{FileDigest, JobId, SetupDigest};
use crate::domain::finding::{Axis, FailureKind};
use crate::domain::grounds::Difference;
use crate::domain::path::RepoPath;
use crate::domain::record::{Receipt, Review};
use crate::policy::AgentSpec;
use crate::rules::input::FileList;
use crate::rules::input::{Part, Rally, Row, Scope, stored_ids, units};

/// The spec axis leaves a longer list of packages to the standards axis.
const SPEC_LOCK_BYTES: usize = 4000;

/// One review call that is owed.
#[derive(Clone, Debug)]
pub struct OwedPart {
    pub job: JobId,
    pub axis: Axis,
    pub setup: SetupDigest,
    pub part: Part,
    /// Which of the axis's parts this is, from 1.
    pub index: usize,
    pub reading: Arc<Reading>,
    /// For a recheck, what it is about. Otherwise empty.
    pub differences: Vec<Arc<Difference>>,
}

impl OwedPart {
    pub fn is_recheck(&self) -> bool {
        !self.differences.is_empty()
    }
}

/// All that one agent must read on one axis.
#[derive(Debug)]
pub struct Reading {
    /// Indices into the change's files.
    pub files: Vec<usize>,
    /// All the files of its seat, including those that it need not read again.
    pub scope: Arc<Scope>,
    /// How many parts they make.
    pub parts: usize,
    /// Whether files are left out because the agent has read them before, as they are now.
    pub is_follow_up: bool,
    /// Files that the change touched when the agent last read it, and no longer does.
    pub withdrawn: Vec<RepoPath>,
}

/// The record that an agent has read all of `scope` in this rally, on every axis.
pub fn receipt<'a>(
    rally: &Rally<'a>,
    agent: &AgentSpec,
    scope: &Scope,
) -> Option<Row<'a, Receipt>> {
    let setups = setup::all(rally, agent);
    rally.journal.receipts().rfind(|it| {
        it.agent == agent.name
            && (&it.identity, it.round, &it.scope) == (rally.identity, rally.round, &scope.digest)
            && setups.iter().all(|setup| it.setups.contains(setup))
    })
}

/// For a seat that reads only some files: its receipt from an earlier version of the change, in
/// which those files were just as they are now.
pub fn earlier_receipt<'a>(
    rally: &Rally<'a>,
    agent: &AgentSpec,
    scope: &Scope,
) -> Option<Row<'a, Receipt>> {
    if scope.digest == rally.readable.digest || rally.round > 0 || agent.is_linter() {
        return None;
    }
    let setups = setup::all(rally, agent);
    rally.journal.receipts().rfind(|it| {
        it.agent == agent.name
            && it.scope == scope.digest
            && setups.iter().all(|setup| it.setups.contains(setup))
    })
}

/// An agent's answers that count for this rally, rechecks apart. If it was to post its own comment
/// and did not, the answers up to then are void.
pub fn answers<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> Vec<Row<'a, Review>> {
    let unpublished = rally.journal.failures().rfind(|it| {
        it.by.agent == agent.name
            && it.identity == *rally.identity
            && it.failure.kind == FailureKind::Unpublished
    });
    let setups = setup::all(rally, agent);
    let counts = |it: &Row<'_, Review>| {
        it.by.agent == agent.name
            && (&it.of.identity, it.of.round) == (rally.identity, rally.round)
            && setups.contains(&it.of.setup)
            && !it.of.is_recheck
            && unpublished.is_none_or(|failure| it.line > failure.line)
    };
    rally.journal.reviews().filter(counts).collect()
}

/// The parts of `scope`, on every axis, that no answer of this agent covers.
pub fn owed(rally: &Rally<'_>, agent: &AgentSpec, scope: &Arc<Scope>) -> Vec<OwedPart> {
    let (mut answers, part_bytes) = (answers(rally, agent), attempts::part_bytes(rally, agent));
    // A condensed file may be cut into other units on another base, and release 0.1 condensed none.
    if rally.change.files.iter().any(|file| file.condensed.is_some()) {
        answers.retain(|it| it.grounds.as_ref().is_some_and(|it| it.target == rally.change.base));
    }
    let mut owed = Vec::new();
    for &axis in setup::axes(rally, agent) {
        let setup = setup::of_axis(rally, agent, axis);
        let read_before = read_before(rally, agent, &setup).map(FileList::all);
        let changed =
            read_before.as_ref().map(|it| changed_since(rally, scope, it)).unwrap_or_default();
        // If no file is new, the change has lost one, and what remains must stand without it.
        let is_follow_up = !changed.is_empty();
        let files = if is_follow_up { changed } else { scope.files.clone() };
        let is_leading = setup::leading_axis(rally, agent) == Some(axis);
        let files = if is_leading { files } else { without_long_locks(rally, files) };
        let parts = rally.pinned.units.pack(rally.change, &files, part_bytes);
        let earlier_paths = read_before.into_iter().flat_map(BTreeMap::into_keys);
        let withdrawn =
            earlier_paths.filter(|path| rally.change.file(path).is_none()).cloned().collect();
        let reading = Arc::new(Reading {
            files,
            scope: scope.clone(),
            parts: parts.len(),
            is_follow_up,
            withdrawn,
        });

        let answered: Vec<_> = answers.iter().filter(|review| review.of.setup == setup).collect();
        for (index, part) in (1..).zip(parts) {
            let read = answered.iter().flat_map(|review| &review.it.of.units);
            if answered.is_empty() || !units::covers(read, &part.units) {
                let job = stored_ids::review_job(
                    &agent.name,
                    rally.identity,
                    rally.round,
                    &setup,
                    part_bytes,
                    &part.units,
                );
                let (setup, reading) = (setup.clone(), reading.clone());
                owed.push(OwedPart {
                    job,
                    axis,
                    setup,
                    part,
                    index,
                    reading,
                    differences: Vec::new(),
                });
            }
        }
    }
    owed
}

/// Leaves out the long lock files, unless no other file would be left.
fn without_long_locks(rally: &Rally<'_>, files: Vec<usize>) -> Vec<usize> {
    let is_long_lock = |at: usize| {
        rally.change.files[at]
            .condensed
            .as_ref()
            .is_some_and(|it| it.kind == CondensedKind::LockFile)
            && rally.pinned.units.bytes_of(at) > SPEC_LOCK_BYTES
    };
    let others: Vec<usize> = files.iter().copied().filter(|at| !is_long_lock(*at)).collect();
    if others.is_empty() { files } else { others }
}

/// The files of the last earlier version that this agent read under the same setup. `None` where it
/// must read everything: a linter always does, and so does any agent after `/rally review`.
fn read_before<'a>(
    rally: &Rally<'a>,
    agent: &AgentSpec,
    setup: &SetupDigest,
) -> Option<&'a FileList<'a>> {
    if rally.round > 0 || agent.is_linter() {
        return None;
    }
    let receipt = rally.journal.receipts().rfind(|it| {
        it.agent == agent.name && it.identity != *rally.identity && it.setups.contains(setup)
    })?;
    rally.journal.files_of(&receipt.scope)
}

fn changed_since(
    rally: &Rally<'_>,
    scope: &Scope,
    read_before: &BTreeMap<&RepoPath, &FileDigest>,
) -> Vec<usize> {
    let has_changed = |at: &usize| {
        let file = &rally.change.files[*at];
        read_before.get(&file.path) != Some(&&file.digest)
    };
    scope.files.iter().copied().filter(has_changed).collect()
}
