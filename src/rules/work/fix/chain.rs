//! The one path of every commit that rallygate makes: drafted, recorded, and then pushed.

use jiff::Timestamp;

use crate::domain::ids::{Branch, Oid, RunId};
use crate::domain::record::{Drafted, Entry, Purpose, PushResult, Pushed, Record};
use crate::policy::{AgentSpec, Globs, Policy};
use crate::rules::input::{Input, JournalView, Rally, leases, stored_ids};
use crate::rules::review::attempts;
use crate::rules::work::job::{FixOrder, FixTask, Job, JobOrder};
use crate::rules::work::{briefs, job};

/// The commits whose push has no record, oldest first. Each is the parent of the next.
pub struct Chain<'a> {
    input: &'a Input<'a>,
    pub drafts: Vec<&'a Drafted>,
    /// Others without a record, which runs that raced made on another parent.
    strays: Vec<&'a Drafted>,
}

/// Moves `branch` from `expected` to the last of `drafts`. Without `expected`, it makes the branch.
#[derive(Clone, Debug)]
pub struct Push {
    pub branch: Branch,
    pub expected: Option<Oid>,
    pub drafts: Vec<Drafted>,
}

/// Each draft with what became of it, if that is recorded.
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

    /// Where the branch must be. An issue's must not exist.
    fn expected(&self) -> Option<&'a Oid> {
        self.input.is_change().then_some(&self.drafts[0].parent)
    }

    /// The branch's commit, if that is neither where the chain starts nor where it ends.
    pub fn stranger(&self) -> Option<&'a Oid> {
        self.at().filter(|at| Some(*at) != self.expected() && *at != self.tip())
    }

    fn at(&self) -> Option<&'a Oid> {
        let input = self.input;
        if input.is_change() { Some(&input.pull.head) } else { input.branch_tip.as_ref() }
    }

    /// The record of what became of them, where that is plain without a push.
    pub fn outcome(&self) -> Option<Record> {
        let input = self.input;
        // A run that still holds the lease may be pushing them right now.
        let holder = input.identity().and_then(|identity| leases::holder(input, identity));
        let is_alive =
            |run: &RunId| *run == input.run.id || holder.is_some_and(|it| it.run == *run);
        let is_lost = |draft: &&Drafted| draft.patch.is_none() && !is_alive(&draft.run);
        let (drafts, landing) = match self.stranger() {
            _ if self.at() == Some(self.tip()) => (&self.drafts, PushResult::Landed),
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

/// The same record, whichever run learns what became of these commits.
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

/// What no commit of ours may touch.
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
        retries: rally.policy.fix.retries,
        follows: rally.input.origin.is_some()
            || landed(rally.journal).any(|it| matches!(it.purpose, Purpose::Findings { .. })),
        purpose,
        task,
        diff: briefs::diff(rally, None, attempts::prompt_bytes(rally, agent) / 2),
    };
    Job::new(rally, agent, id, job::background(rally), JobOrder::Fix(Box::new(order)))
}
