//! Statistics over many journals: what each reviewer found and cost, and how long changes waited.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::domain::facts::{PullState, State};
use crate::domain::finding::Decision;
use crate::domain::ids::{AgentName, FindingId};
use crate::domain::money::Money;
use crate::domain::record::{Entry, Journal, TaskKind, Verb};
use crate::policy::Policy;
use crate::rules::input::{FindingHistory, JournalView, Spending};

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub changes: usize,
    /// For each approved change, the time from its first run to its first APPROVED. Shortest first.
    pub waits: Vec<Duration>,
    pub overrides: usize,
    pub waivers: usize,
    pub skips: usize,
    /// Changes that were merged at a head that had not passed. They do not count as approved.
    pub unapproved_merges: usize,
    pub reviewers: BTreeMap<AgentName, ReviewerStats>,
    /// What judges, implementers and triage spent.
    pub other: Spending,
}

/// A finding and its duplicates count as one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewerStats {
    pub raised: usize,
    pub accepted: usize,
    pub fixed: usize,
    /// Accepted, and raised by no other reviewer.
    pub alone: usize,
    pub failures: usize,
    pub time: Duration,
    pub spent: Spending,
}

impl ReviewerStats {
    /// `None` without a price, or without an accepted finding.
    pub fn cost_per_accepted(&self) -> Option<Money> {
        self.spent.cost()?.0.checked_div(self.accepted as u64).map(Money)
    }

    pub fn time_per_accepted(&self) -> Option<Duration> {
        self.time.checked_div(self.accepted.try_into().ok()?)
    }
}

impl Stats {
    pub fn add(&mut self, journal: &Journal, policy: Option<&Policy>) {
        let journal = &JournalView::of(journal);
        self.add_calls(journal, policy);
        self.add_findings(journal);
        let Some(first) = journal.gates().next() else { return };
        self.changes += 1;
        if journal.gates().any(|it| it.pull == PullState::Merged && it.state != State::Approved) {
            self.unapproved_merges += 1;
        } else if let Some(passed) = journal.gates().find(|gate| gate.state == State::Approved) {
            let wait =
                passed.record.at.duration_since(first.record.at).try_into().unwrap_or_default();
            self.waits.insert(self.waits.partition_point(|other| *other < wait), wait);
        }
        self.overrides +=
            journal.granted().filter(|it| matches!(it.verb, Verb::Override { .. })).count();
        self.waivers +=
            journal.granted().filter(|it| matches!(it.verb, Verb::Waive { .. })).count();
        self.skips += usize::from(journal.gates().any(|gate| gate.skipped.is_some()));
    }

    fn add_calls(&mut self, journal: &JournalView<'_>, policy: Option<&Policy>) {
        for (entry, by) in
            journal.records.iter().filter_map(|it| Some((&it.entry, it.entry.call()?)))
        {
            let call = Spending::of_call(by, policy);
            let has_failed =
                matches!(entry, Entry::Failed(failed) if failed.task_kind == TaskKind::Review);
            if has_failed || matches!(entry, Entry::Review(_)) {
                let reviewer = self.reviewers.entry(by.agent.clone()).or_default();
                reviewer.failures += usize::from(has_failed);
                reviewer.time = reviewer.time.saturating_add(by.time);
                reviewer.spent = reviewer.spent + call;
            } else {
                self.other = self.other + call;
            }
        }
    }

    fn add_findings(&mut self, journal: &JournalView<'_>) {
        let mut groups: BTreeMap<FindingId, (&FindingHistory<'_>, BTreeSet<&AgentName>)> =
            BTreeMap::new();
        for history in &journal.findings {
            let original = original(journal, history);
            let finders = history.sightings.iter().map(|seen| &seen.review.it.by.agent);
            groups.entry(original.id).or_insert((original, BTreeSet::new())).1.extend(finders);
        }
        for (history, finders) in groups.into_values() {
            let Fate { is_accepted, is_fixed } = fate(journal, history);
            for finder in &finders {
                let reviewer = self.reviewers.entry((*finder).clone()).or_default();
                reviewer.raised += 1;
                reviewer.accepted += usize::from(is_accepted);
                reviewer.fixed += usize::from(is_accepted && is_fixed);
                reviewer.alone += usize::from(is_accepted && finders.len() == 1);
            }
        }
    }

    /// The given percentile of [`Self::waits`].
    pub fn wait(&self, percent: usize) -> Option<Duration> {
        self.waits.get((self.waits.len() * percent).div_ceil(100).checked_sub(1)?).copied()
    }

    pub fn total(&self) -> Spending {
        self.reviewers.values().map(|it| it.spent).sum::<Spending>() + self.other
    }
}

/// The finding at the end of a chain of duplicates.
fn original<'a>(
    journal: &'a JournalView<'a>,
    history: &'a FindingHistory<'a>,
) -> &'a FindingHistory<'a> {
    let chain = std::iter::successors(Some(history), |it| journal.original_of(it));
    chain.take(journal.findings.len()).last().unwrap_or(history)
}

/// What became of a finding.
struct Fate {
    is_accepted: bool,
    is_fixed: bool,
}

fn fate(journal: &JournalView<'_>, history: &FindingHistory<'_>) -> Fate {
    match history.rulings.last().map(|it| it.ruled) {
        Some(last) => {
            let is_accepted = match last.ruling.decision {
                Decision::Accepted | Decision::Fixed => true,
                Decision::Rejected => !last.evidence_found,
                Decision::Deferred | Decision::Duplicate(_) => false,
            };
            Fate { is_accepted, is_fixed: last.ruling.decision == Decision::Fixed }
        }
        // Without a judge, a finding counts as accepted unless it was waived. It counts as fixed
        // once its seat has reviewed a new version of the file and not reported it again.
        None => {
            let last = history.last();
            let mut later = journal
                .receipts()
                .filter(|it| it.line > last.review.line && it.agent == last.review.by.agent);
            let is_gone = later.any(|it| {
                let file =
                    journal.files_of(&it.scope).and_then(|files| files.get(&last.claim.at.path));
                !history.is_seen_at(&it.identity) && file != last.sighting.file.as_ref()
            });
            Fate { is_accepted: history.waivers.is_empty(), is_fixed: is_gone }
        }
    }
}
