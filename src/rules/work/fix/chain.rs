//! Follows rallygate's own commits. Each one is drafted, then recorded in the journal, and only
//! then pushed, so that a run that is killed loses none.

use jiff::Timestamp;

use crate::domain::ids::{Branch, Oid, RunId};
use crate::domain::record::{Drafted, Entry, Purpose, PushResult, Pushed, Record};
use crate::policy::{AgentSpec, Globs, Policy};
use crate::rules::input::{Input, JournalView, Rally, leases, stored_ids};
use crate::rules::review::attempts;
use crate::rules::work::job::{FixOrder, FixTask, Job, JobOrder};
use crate::rules::work::{briefs, job};

/// Our commits whose push has no recorded result yet, oldest first. Each is the parent of the next.
pub struct Chain<'a> {
    input: &'a Input<'a>,
    pub drafts: Vec<&'a Drafted>,
    /// Unpushed commits that do not continue the chain, because a competing run made them on
    /// another parent.
    strays: Vec<&'a Drafted>,
}

/// Moves `branch` from `expected` to the last of `drafts`. If `expected` is `None`, it creates the
/// branch.
#[derive(Clone, Debug)]
pub struct Push {
    pub branch: Branch,
    pub expected: Option<Oid>,
    pub drafts: Vec<Drafted>,
}

/// Each drafted commit, with the result of its push if that is recorded.
pub fn fates<'a>(
    journal: &'a JournalView<'a>,
) -> impl DoubleEndedIterator<Item = (&'a Drafted, Option<&'a PushResult>)> {
    journal.drafts().map(move |draft| {
        let pushed =
            journal.pushes().find(|it| it.line > draft.line && it.commits.contains(&draft.commit));
        (draft.it, pushed.map(|it| &it.it.landing))
    })
}

pub fn landed<'a>(journal: &'a JournalView<'a>) -> impl Iterator<Item = &'a Drafted> {
    fates(journal).filter(|(_, fate)| *fate == Some(&PushResult::Landed)).map(|(draft, _)| draft)
}

impl<'a> Chain<'a> {
    pub fn of(input: &'a Input<'a>) -> Option<Self> {
        let mut chain = Self { input, drafts: Vec::new(), strays: Vec::new() };
        for (draft, _) in fates(&input.journal).filter(|(_, fate)| fate.is_none()) {
            let follows = chain.drafts.last().is_none_or(|last| last.commit == draft.parent);
            if follows { &mut chain.drafts } else { &mut chain.strays }.push(draft);
        }
        (!chain.drafts.is_empty()).then_some(chain)
    }

    pub fn tip(&self) -> &'a Oid {
        &self.drafts[self.drafts.len() - 1].commit
    }

    /// Where the branch must be for the push to succeed. `None` for an issue, whose branch must not
    /// exist yet.
    fn expected(&self) -> Option<&'a Oid> {
        self.input.is_change().then_some(&self.drafts[0].parent)
    }

    /// The branch's tip, if someone else has moved it: that is, if it is at neither end of the
    /// chain.
    pub fn foreign_tip(&self) -> Option<&'a Oid> {
        self.branch_tip().filter(|tip| Some(*tip) != self.expected() && *tip != self.tip())
    }

    fn branch_tip(&self) -> Option<&'a Oid> {
        let input = self.input;
        if input.is_change() { Some(&input.pull.head) } else { input.branch_tip.as_ref() }
    }

    /// The record of the push's result, if that can be told without pushing: the commits are
    /// already on the branch, someone else pushed first, or they were lost.
    pub fn outcome(&self) -> Option<Record> {
        let input = self.input;
        // A run that still holds the lease may be pushing them right now.
        let holder = input.identity().and_then(|identity| leases::holder(input, identity));
        let is_alive =
            |run: &RunId| *run == input.run.id || holder.is_some_and(|it| it.run == *run);
        let is_lost = |draft: &&Drafted| draft.patch.is_none() && !is_alive(&draft.run);
        let (drafts, landing) = match self.foreign_tip() {
            _ if self.branch_tip() == Some(self.tip()) => (&self.drafts, PushResult::Landed),
            Some(_) if input.lookups.landed.as_ref() == Some(self.tip()) => {
                (&self.drafts, PushResult::Landed)
            }
            Some(_) => (&self.drafts, PushResult::Overtaken),
            None if !self.strays.is_empty() => (&self.strays, PushResult::Overtaken),
            None if self.drafts.iter().any(is_lost) => (&self.drafts, PushResult::Lost),
            None => return None,
        };
        Some(pushed(drafts.iter().copied(), landing, input.now))
    }

    pub fn push(&self) -> Option<Push> {
        Some(Push {
            branch: self.input.pull.branch.clone()?,
            expected: self.expected().cloned(),
            drafts: self.drafts.iter().copied().cloned().collect(),
        })
    }
}

/// The record of a push's result. Its id is the same no matter which run writes it.
pub fn pushed<'a>(
    drafts: impl IntoIterator<Item = &'a Drafted>,
    landing: PushResult,
    now: Timestamp,
) -> Record {
    let (commits, runs): (Vec<Oid>, Vec<&str>) =
        drafts.into_iter().map(|it| (it.commit.clone(), it.run.as_ref())).unzip();
    let cause: Vec<&str> = commits.iter().map(AsRef::as_ref).chain(runs).collect();
    Record::new(&cause, now, Entry::Pushed(Pushed { commits: commits.clone(), landing }))
}

/// The paths that no commit of ours may touch.
pub fn barred(policy: &Policy) -> Vec<Globs> {
    let restricted = policy.restrictions.iter().map(|rule| rule.paths.clone());
    std::iter::once(policy.fix.protected.clone()).chain(restricted).collect()
}

/// The job that makes the next commit.
pub fn job(rally: &Rally<'_>, agent: &AgentSpec, purpose: Purpose, task: FixTask) -> Job {
    let (chain, id) =
        (Chain::of(rally.input), stored_ids::commit_job(&rally.input.pull.head, &purpose));
    let order = FixOrder {
        parent: chain.as_ref().map_or(&rally.change.head, Chain::tip).clone(),
        unpushed: chain.iter().flat_map(|it| &it.drafts).copied().cloned().collect(),
        barred: barred(rally.policy),
        checks: rally.policy.fix.checks.clone(),
        committer: rally.input.committer(),
        retries: rally.policy.fix.retries,
        follows: rally.input.origin.is_some()
            || landed(rally.journal).any(|it| matches!(it.purpose, Purpose::Findings { .. })),
        purpose,
        task,
        diff: briefs::diff(rally, None, attempts::prompt_bytes(rally, agent) / 2),
    };
    Job::new(rally, agent, id, job::background(rally), JobOrder::Fix(Box::new(order)))
}
