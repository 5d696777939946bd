//! Reads the forge, the journal and the code into a snapshot. It can write nothing.

mod front;
mod issues;
mod lookups;
mod owed;
mod read;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub use owed::Debts;

use super::pin::{self, PolicyFile};
use super::source::Source;
use super::{Outcome, staging};
use crate::agent::Agents;
use crate::domain::facts::{Access, Pull, PullState};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::merge::Check;
use crate::domain::people::Group;
use crate::domain::record::{Asked, Record};
use crate::forge::{Observe, local};
use crate::git::Refs;
use crate::journal::{Shelf, Version};
use crate::policy::codeowners::CodeOwners;
use crate::policy::{Overrides, Policy};
use crate::render::Action;
use crate::rules::budget::Spending;
use crate::rules::{self, Gate, Mode, Pinned, Places, Run, Sibling, Snapshot, Step};

/// The pauses while the forge's API and its git references disagree about a head, as after a push.
const POLLS: [u64; 9] = [200, 300, 500, 500, 1000, 1500, 2000, 3000, 3000];

pub struct Observer {
    pub forge: Arc<dyn Observe>,
    pub shelf: Arc<dyn Shelf>,
    pub source: Arc<dyn Source>,
    pub agents: Arc<dyn Agents>,
    pub run: Run,
    given_policy: Option<Result<Arc<Policy>>>,
    /// The default branch's policy, and the commit that it was read from.
    last_policy: Mutex<Option<(Oid, Result<Arc<Policy>>)>>,
    overrides: Overrides,
    /// What each journal, by its blob, has spent in this month.
    spending: Mutex<HashMap<Oid, Spending>>,
}

/// What one run remembers of one subject, so that it asks for nothing twice.
#[derive(Default)]
pub(super) struct Memory {
    /// As last read, even if the rest of that observation failed.
    pub pull: Option<Pull>,
    pub policy: Option<Arc<Policy>>,
    /// With the head, the target's tip and the default branch's that it was made from.
    pinned: Option<([Oid; 3], Arc<Pinned>)>,
    places: Places,
    access: Vec<(Login, Access)>,
    members: BTreeMap<Group, Result<Vec<Login>>>,
    /// With the default branch's commit that it was read from.
    owners: Option<(Oid, Option<Arc<CodeOwners>>)>,
    /// Of commits other than the head.
    checks: BTreeMap<Oid, Vec<Check>>,
    /// The request behind a document's review.
    asked: Option<Asked>,
    /// Nothing will be planned, so the statuses that are posted do not matter.
    is_report: bool,
    /// The pull request's last move, if that came with the pull request itself.
    moved_at: Option<Option<jiff::Timestamp>>,
    /// The journal as we last left it, while we know that no thread of ours exists.
    pub threadless: Option<Version>,
}

pub(super) struct Observation {
    pub snapshot: Snapshot,
    pub version: Version,
    /// How many of the snapshot's records are in the journal.
    pub stored: usize,
    /// The default branch's commit.
    pub trusted: Oid,
    refs: Refs,
}

impl Observer {
    pub fn new(
        forge: Arc<dyn Observe>,
        shelf: Arc<dyn Shelf>,
        source: Arc<dyn Source>,
        agents: Arc<dyn Agents>,
        run: Run,
        policy: Option<PolicyFile>,
    ) -> Self {
        let given_policy = policy.map(|file| Policy::parse(&file.name, &file.bytes).map(Arc::new));
        Self {
            forge,
            shelf,
            source,
            agents,
            run,
            given_policy,
            last_policy: Mutex::default(),
            overrides: Overrides::default(),
            spending: Mutex::default(),
        }
    }

    pub fn with_policy(self, policy: Policy) -> Self {
        Self { given_policy: Some(Ok(Arc::new(policy))), ..self }
    }

    /// Fails if the policy cannot take them. A broken policy is left to each subject's gate.
    pub async fn with_overrides(mut self, overrides: Overrides) -> Result<Self> {
        if overrides != Overrides::default() {
            if let Ok(policy) = self.policy(&self.shelf.sync().await?).await? {
                Policy::clone(&policy).with(&overrides)?;
            }
            self.overrides = overrides;
        }
        Ok(self)
    }

    /// The gate as it stands, with what people have said since the last run.
    pub async fn look(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        match self.snapshot(subject).await {
            Ok(snapshot) => outcome.see(&snapshot, Gate::of(&snapshot)),
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }

    pub async fn snapshot(&self, subject: &Subject) -> Result<Snapshot> {
        self.heard(subject, Memory::default()).await
    }

    /// A document's review, as it would be if it were asked for.
    pub async fn foresee(&self, subject: &Subject, asked: Asked) -> Result<Snapshot> {
        self.heard(subject, Memory { asked: Some(asked), ..Memory::default() }).await
    }

    async fn heard(&self, subject: &Subject, mut memory: Memory) -> Result<Snapshot> {
        memory.is_report = true;
        let mut snapshot = self.observe(subject, &[], &mut memory).await?.snapshot;
        staging::add(&mut snapshot, rules::heard)?;
        // A request may have brought roles, and their teams.
        self.look_up_people(&mut snapshot, &mut memory).await?;
        Ok(snapshot)
    }

    /// What a run would do first.
    pub async fn rehearse(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        let observed = self.observe(subject, &[], &mut Memory::default()).await;
        let staged = observed.and_then(|mut seen| Ok((staging::plan(&mut seen.snapshot)?, seen)));
        match staged {
            Ok((plan, seen)) => {
                let records = &seen.snapshot.journal.records[seen.stored..];
                outcome.actions.extend((!records.is_empty()).then(|| Action::records(records)));
                outcome.actions.extend(plan.steps.iter().filter_map(|step| match step {
                    Step::Job(job) => Some(Action::job(job)),
                    Step::Ensure(effect) => Some(Action::effect(effect)),
                    Step::Guarded(guarded) => Some(Action::guarded(guarded)),
                    Step::Append(_) => None,
                }));
                outcome.estimate = Some(plan.jobs().map(Spending::estimate).sum());
                outcome.see(&seen.snapshot, plan.gate);
            }
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }

    /// `facts` are this run's answers and posts, which may not be in the journal yet.
    pub(super) async fn observe(
        &self,
        subject: &Subject,
        facts: &[Record],
        memory: &mut Memory,
    ) -> Result<Observation> {
        let mut seen = self.alone(subject, facts, memory).await?;
        let (pull, prefix) = (&seen.snapshot.pull, self.forge.abilities().pull_refs);
        // The references name every pull request with this head, open or not, at no cost.
        let same_head = seen.refs.iter().filter(|(_, tip)| {
            **tip == pull.head
                && pull.state != PullState::Merged
                && matches!(subject, Subject::Pull(_))
        });
        let numbers = same_head
            .filter_map(|(name, _)| name.strip_prefix(prefix)?.strip_suffix("/head")?.parse().ok());
        let mut siblings = Vec::new();
        for other in
            numbers.map(|number| Subject::Pull(Number(number))).filter(|other| other != subject)
        {
            match self.forge.pull(&other).await {
                Ok(found) if found.state == PullState::Open && found.head == pull.head => {}
                Err(fault) if fault.code != Code::NotFound => return Err(fault),
                _ => continue,
            }
            let snapshot = self.as_recorded(&other).await?;
            let gate = Gate::of(&snapshot);
            let is_still =
                snapshot.pull.state == PullState::Open && snapshot.pull.head == pull.head;
            siblings.extend(is_still.then_some(Sibling {
                subject: other,
                context: gate.context,
                state: gate.own_state,
            }));
        }
        seen.snapshot.siblings = siblings;
        Ok(seen)
    }

    /// Another pull request, whatever keys this run has.
    pub(super) async fn as_recorded(&self, subject: &Subject) -> Result<Snapshot> {
        let mut snapshot = self.alone(subject, &[], &mut Memory::default()).await?.snapshot;
        snapshot.run.mode = Mode::Look;
        Ok(snapshot)
    }

    async fn alone(
        &self,
        subject: &Subject,
        facts: &[Record],
        memory: &mut Memory,
    ) -> Result<Observation> {
        let mut pauses = POLLS.into_iter();
        loop {
            if let Some(mut seen) = self.read(subject, memory).await? {
                let journal = &mut seen.snapshot.journal;
                let is_new =
                    |fact: &&Record| journal.records.iter().all(|record| record.id != fact.id);
                let new: Vec<Record> = facts.iter().filter(is_new).cloned().collect();
                journal.records.extend(new);
                self.look_up(&mut seen.snapshot, memory).await?;
                return Ok(seen);
            }
            let Some(pause) = pauses.next() else {
                let message = "the forge's reference for this pull request is not at the head that it reports";
                return Err(Fault::new(
                    Code::Unavailable,
                    message,
                    "run again once the push has settled",
                ));
            };
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    /// The policy of the default branch as `refs` has it. The inner error is the policy's own.
    pub async fn policy(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        if self.given_policy.is_none() {
            self.source.obtain(std::slice::from_ref(&trusted)).await?;
        }
        self.policy_at(&trusted.1).await
    }

    /// The default branch's commit, fetched.
    pub(super) async fn trusted(&self, refs: &Refs) -> Result<Oid> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        self.source.obtain(std::slice::from_ref(&trusted)).await?;
        Ok(trusted.1)
    }

    /// Like [`Self::policy`], for a run that may need no other commit.
    pub(super) async fn policy_alone(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        if let Some(policy) = &self.given_policy {
            return Ok(self.adjusted(policy.clone()));
        }
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        Ok(self.adjusted(pin::policy(&*self.source.glance(trusted).await?).await?.map(Arc::new)))
    }

    async fn policy_at(&self, trusted: &Oid) -> Result<Result<Arc<Policy>>> {
        let last = || self.last_policy.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            last().clone().filter(|(commit, _)| commit == trusted).map(|(_, policy)| policy);
        if let Some(policy) = self.given_policy.clone().or(known) {
            return Ok(self.adjusted(policy));
        }
        let policy = pin::policy(&*pin::all_files(&*self.source, trusted)).await?.map(Arc::new);
        *last() = Some((trusted.clone(), policy.clone()));
        Ok(self.adjusted(policy))
    }

    fn adjusted(&self, policy: Result<Arc<Policy>>) -> Result<Arc<Policy>> {
        match self.overrides == Overrides::default() {
            true => policy,
            false => Policy::clone(&*policy?).with(&self.overrides).map(Arc::new),
        }
    }
}

fn branch_tip(refs: &Refs, branch: &Branch) -> Result<(String, Oid)> {
    let tip = local::tip(refs, branch).ok_or_else(|| {
        let message = format!("the repository has no branch `{branch}`");
        Fault::new(
            Code::NotFound,
            message,
            "restore the branch, or change the pull request's target",
        )
    })?;
    Ok((format!("refs/heads/{branch}"), tip.clone()))
}
