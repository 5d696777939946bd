//! The one path of every commit that rallygate makes: drafted, recorded, and then pushed.

use jiff::Timestamp;

use crate::domain::ids::{Digest, Oid, RunId};
use crate::domain::record::{Drafted, Entry, Purpose, PushResult, Pushed, Record};
use crate::policy::{AgentSpec, Globs, Policy};
use crate::rules::job::{FixOrder, Job, Task, Work};
use crate::rules::ledger::Ledger;
use crate::rules::rally::Rally;
use crate::rules::snapshot::Snapshot;
use crate::rules::step::Guarded;
use crate::rules::{attempts, briefs, lease};

/// The commits whose push has no record, oldest first. Each is the parent of the next.
pub struct Chain<'a> {
    snapshot: &'a Snapshot,
    pub drafts: Vec<&'a Drafted>,
    /// Others without a record, which runs that raced made on another parent.
    strays: Vec<&'a Drafted>,
}

/// Each draft with what became of it, if that is recorded.
pub(in crate::rules) fn fates(
    ledger: Ledger<'_>,
) -> impl DoubleEndedIterator<Item = (&Drafted, Option<&PushResult>)> {
    ledger.drafts().map(move |draft| {
        let pushed =
            ledger.pushes().find(|it| it.line > draft.line && it.commits.contains(&draft.commit));
        (draft.it, pushed.map(|it| &it.it.landing))
    })
}

pub(super) fn landed(ledger: Ledger<'_>) -> impl Iterator<Item = &Drafted> {
    fates(ledger).filter(|(_, fate)| *fate == Some(&PushResult::Landed)).map(|(draft, _)| draft)
}

impl<'a> Chain<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Option<Self> {
        let mut chain = Self { snapshot, drafts: Vec::new(), strays: Vec::new() };
        for (draft, _) in fates(snapshot.ledger()).filter(|(_, fate)| fate.is_none()) {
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
        self.snapshot.is_change().then_some(&self.drafts[0].parent)
    }

    /// The branch's commit, if that is neither where the chain starts nor where it ends.
    pub fn stranger(&self) -> Option<&'a Oid> {
        self.at().filter(|at| Some(*at) != self.expected() && *at != self.tip())
    }

    fn at(&self) -> Option<&'a Oid> {
        let snapshot = self.snapshot;
        if snapshot.is_change() { Some(&snapshot.pull.head) } else { snapshot.branch_tip.as_ref() }
    }

    /// The record of what became of them, where that is plain without a push.
    pub(in crate::rules) fn outcome(&self) -> Option<Record> {
        let snapshot = self.snapshot;
        // A run that still holds the lease may be pushing them right now.
        let holder = snapshot.identity().and_then(|identity| lease::holder(snapshot, identity));
        let is_alive =
            |run: &RunId| *run == snapshot.run.id || holder.is_some_and(|it| it.run == *run);
        let is_lost = |draft: &&Drafted| draft.patch.is_none() && !is_alive(&draft.run);
        let (drafts, landing) = match self.stranger() {
            _ if self.at() == Some(self.tip()) => (&self.drafts, PushResult::Landed),
            Some(_) if snapshot.found.has_landed => (&self.drafts, PushResult::Landed),
            Some(_) => (&self.drafts, PushResult::Overtaken),
            None if !self.strays.is_empty() => (&self.strays, PushResult::Overtaken),
            None if self.drafts.iter().any(is_lost) => (&self.drafts, PushResult::Lost),
            None => return None,
        };
        Some(pushed(drafts.iter().copied(), landing, snapshot.now))
    }

    pub(in crate::rules) fn push(&self) -> Option<Guarded> {
        Some(Guarded::Push {
            branch: self.snapshot.pull.branch.clone()?,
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
pub fn order(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    id: Digest,
    purpose: Purpose,
    task: Task,
) -> Job {
    let chain = Chain::of(rally.snapshot);
    let budget = attempts::budget(rally, agent);
    let (diff, background) = (briefs::diff(rally, None, budget / 2), rally.background());
    let order = FixOrder {
        parent: chain.as_ref().map_or(&rally.change.head, Chain::tip).clone(),
        unpushed: chain.iter().flat_map(|it| &it.drafts).copied().cloned().collect(),
        barred: barred(rally.policy),
        checks: rally.policy.fix.checks.clone(),
        retries: rally.policy.fix.retries,
        follows: rally.snapshot.origin.is_some()
            || landed(rally.ledger).any(|it| matches!(it.purpose, Purpose::Findings { .. })),
        purpose,
        task,
        diff,
    };
    Job {
        id,
        agent: agent.clone(),
        hidden: rally.hidden(),
        pinned: rally.pinned.clone(),
        size: (order.diff.len() + briefs::background_bytes(&background)).max(1),
        background,
        budget,
        work: Work::Fix(Box::new(order)),
    }
}
