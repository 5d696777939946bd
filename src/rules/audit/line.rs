//! A branch's first-parent line, newest first, and which of its commits each pull request brought.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::domain::history::{Commit, MergedPull};
use crate::domain::ids::Oid;

/// The merged pull requests, by the last commit that each put on its target.
pub type PullsByCommit = HashMap<Oid, Vec<MergedPull>>;

pub struct Line<'a> {
    pub commits: &'a [Commit],
    pub pulls: &'a PullsByCommit,
}

/// What tells a pull request's commits from those below them.
pub enum OwnCommits {
    /// The target moved forward to its head, from this commit.
    After(Oid),
    /// These were on its branch, newest first. Copies of them may have landed.
    Like(Vec<Commit>),
    Unknown,
}

impl<'a> Line<'a> {
    /// The pull requests whose last commit is at this position.
    pub fn ending_at(&self, at: usize) -> &'a [MergedPull] {
        let pulls = self.commits.get(at).and_then(|commit| self.pulls.get(&commit.id));
        pulls.map_or(&[], Vec::as_slice)
    }

    /// The commits below `at` that could be this pull request's too: up to another's last commit.
    /// A merge commit brings all of its pull request at once.
    pub fn candidates_below(
        &self,
        at: usize,
        pull: &MergedPull,
    ) -> impl Iterator<Item = &'a Commit> {
        let is_merge_commit = self.commits[at].merged.is_some() && self.commits[at].id != pull.head;
        let below = (at + 1..self.commits.len()).take_while(move |at| {
            !is_merge_commit
                && self.ending_at(*at).iter().all(|other| other.subject == pull.subject)
        });
        below.map(|at| &self.commits[at])
    }

    /// How many commits, from `at` down, this pull request brought.
    pub fn span(&self, at: usize, pull: &MergedPull, own: &OwnCommits) -> usize {
        let below = self.candidates_below(at, pull);
        1 + match own {
            OwnCommits::After(base) if self.commits[at..].iter().any(|it| it.id == *base) => {
                let is_above_base =
                    |commit: &&Commit| commit.id != *base && self.commits[at].id != *base;
                below.take_while(is_above_base).count()
            }
            OwnCommits::Like(originals) => {
                // A rebase keeps their order, but drops merges and what has become empty.
                let mut originals = originals.iter();
                let mut is_copy =
                    |it: &Commit| originals.any(|own| own.likeness() == it.likeness());
                if is_copy(&self.commits[at]) {
                    below.take_while(|it| is_copy(it)).count()
                } else {
                    0
                }
            }
            OwnCommits::After(_) | OwnCommits::Unknown => 0,
        }
    }

    /// How many of the newest commits landed since then. One with an older date counts too if it
    /// is above such a commit.
    pub fn count_since(&self, since: Timestamp) -> usize {
        let landed_at = |at: usize| {
            self.ending_at(at).iter().find_map(|it| it.merged_at).unwrap_or(self.commits[at].at)
        };
        (0..self.commits.len()).rfind(|at| landed_at(*at) >= since).map_or(0, |oldest| oldest + 1)
    }
}

/// How many of the newest commits came under the gate: those above the one that added the policy
/// file, or all from the first that is dated after the first record, if those are more.
pub fn count_gated(
    commits: &[Commit],
    added_policy: Option<&Oid>,
    first_record: Option<Timestamp>,
) -> usize {
    let by_policy = commits.iter().position(|commit| Some(&commit.id) == added_policy);
    let by_date =
        commits.iter().rposition(|commit| first_record.is_some_and(|first| commit.at > first));
    by_policy.unwrap_or(0).max(by_date.map_or(0, |oldest| oldest + 1))
}
