//! Reads the forge, the journal and the code into a snapshot. It can write nothing.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::pin::{self, PolicyFile};
use super::source::Source;
use super::{Outcome, session};
use crate::agent::Agents;
use crate::domain::facts::{Access, Pull, PullState};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::record::Record;
use crate::forge::{Observe, local};
use crate::git::Refs;
use crate::journal::{self, Shelf, Version};
use crate::policy::Policy;
use crate::render::Action;
use crate::rules::{Gate, Guarded, Mode, Pinned, Places, Run, Sibling, Snapshot, Step, needs};

/// The pauses while the forge's API and its git references disagree about a head, as after a push.
const POLLS: [u64; 4] = [500, 2500, 4000, 5000];

pub struct Observer {
    pub forge: Arc<dyn Observe>,
    pub shelf: Arc<dyn Shelf>,
    pub source: Arc<dyn Source>,
    pub agents: Arc<dyn Agents>,
    pub run: Run,
    given_policy: Option<Result<Arc<Policy>>>,
    /// The default branch's policy, and the commit that it was read from.
    last_policy: Mutex<Option<(Oid, Result<Arc<Policy>>)>>,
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
        Self { forge, shelf, source, agents, run, given_policy, last_policy: Mutex::default() }
    }

    pub fn with_policy(self, policy: Policy) -> Self {
        Self { given_policy: Some(Ok(Arc::new(policy))), ..self }
    }

    /// The gate as it stands.
    pub async fn look(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        match self.observe(subject, &[], &mut Memory::default()).await {
            Ok(seen) => outcome.see(&seen.snapshot, Gate::of(&seen.snapshot)),
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }

    /// What a run would do first.
    pub async fn rehearse(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        let observed = self.observe(subject, &[], &mut Memory::default()).await;
        let staged = observed.and_then(|mut seen| Ok((session::stage(&mut seen.snapshot)?, seen)));
        match staged {
            Ok((plan, seen)) => {
                let records = &seen.snapshot.journal.records[seen.stored..];
                outcome.actions.extend((!records.is_empty()).then(|| Action::records(records)));
                outcome.actions.extend(plan.steps.iter().filter_map(|step| match step {
                    Step::Job(job) => Some(Action::job(job)),
                    Step::Ensure(effect) => Some(Action::effect(effect)),
                    Step::Guarded(Guarded::SetAside { .. }) => Some(Action::reset()),
                    Step::Append(_) => None,
                }));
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
        let same_head = seen
            .refs
            .iter()
            .filter(|(_, tip)| **tip == pull.head && pull.state != PullState::Merged);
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

    /// `None` if the head moved while we read.
    async fn read(&self, subject: &Subject, memory: &mut Memory) -> Result<Option<Observation>> {
        let read_at = self.forge.now();
        // Comments come before the journal: a summary must never be newer than the journal beside it.
        let (pull, comments) =
            tokio::join!(self.forge.pull(subject), self.forge.conversation(subject));
        let pull = memory.pull.insert(pull?).clone();
        let comments = comments?.comments;
        let (statuses, refs) =
            tokio::try_join!(self.forge.statuses(&pull.slot), self.shelf.sync())?;
        let file = self.shelf.load(subject).await?;
        let (journal, version) = (journal::decode(file.as_ref()), file.map(|file| file.blob));

        let trusted = branch_tip(&refs, &self.forge.repository().default_branch)?;
        let mut wanted = vec![trusted.clone()];
        if pull.state == PullState::Open {
            wanted.push(branch_tip(&refs, &pull.target)?);
            if let Subject::Pull(number) = subject {
                // Never by the branch's name: a fork's may be anything, or gone.
                let reference = format!("{}{number}/head", self.forge.abilities().pull_refs);
                if refs.get(&reference) != Some(&pull.head) {
                    return Ok(None);
                }
                wanted.push((reference, pull.head.clone()));
            }
        }
        if !self.source.obtain(&wanted).await? {
            return Ok(None);
        }
        let policy = self.policy_at(&trusted.1).await?;
        memory.policy = policy.clone().ok();
        let pinned = match wanted.get(1) {
            Some((_, target)) => Some(
                self.pin([pull.head.clone(), target.clone(), trusted.1.clone()], memory).await?,
            ),
            None => None,
        };

        if !needs::threads(&journal) {
            memory.threadless = Some(version.clone());
        }
        let has_threads = pinned.is_some() && memory.threadless.as_ref() != Some(&version);
        let threads = if has_threads { self.forge.threads(subject).await? } else { Vec::new() };
        let agents = policy.iter().flat_map(|policy| &policy.agents);
        let unready = agents
            .filter_map(|spec| Some((spec.name.clone(), self.agents.get(spec).err()?)))
            .collect();
        let stored = journal.records.len();
        let snapshot = Snapshot {
            now: self.forge.now(),
            read_at,
            run: self.run.clone(),
            abilities: self.forge.abilities(),
            repository: self.forge.repository().clone(),
            policy,
            pull,
            pinned,
            journal,
            comments,
            threads,
            statuses,
            unready,
            access: Vec::new(),
            places: Places::default(),
            earlier: BTreeMap::new(),
            siblings: Vec::new(),
            abandoned: BTreeSet::new(),
        };
        Ok(Some(Observation { snapshot, version, stored, trusted: trusted.1, refs }))
    }

    /// The policy of the default branch as `refs` has it. The inner error is the policy's own.
    pub async fn policy(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        if self.given_policy.is_none() {
            self.source.obtain(std::slice::from_ref(&trusted)).await?;
        }
        self.policy_at(&trusted.1).await
    }

    /// The same, for a run that may need no other commit.
    pub(super) async fn policy_alone(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        if let Some(policy) = &self.given_policy {
            return Ok(policy.clone());
        }
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        Ok(pin::policy(&*self.source.glance(trusted).await?).await?.map(Arc::new))
    }

    async fn policy_at(&self, trusted: &Oid) -> Result<Result<Arc<Policy>>> {
        let last = || self.last_policy.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            last().clone().filter(|(commit, _)| commit == trusted).map(|(_, policy)| policy);
        if let Some(policy) = self.given_policy.clone().or(known) {
            return Ok(policy);
        }
        let policy = pin::policy(&*pin::all_files(&*self.source, trusted)).await?.map(Arc::new);
        *last() = Some((trusted.clone(), policy.clone()));
        Ok(policy)
    }

    async fn pin(&self, commits: [Oid; 3], memory: &mut Memory) -> Result<Arc<Pinned>> {
        if let Some((_, pinned)) = memory.pinned.as_ref().filter(|(known, _)| *known == commits) {
            return Ok(pinned.clone());
        }
        let [head, target, trusted] = &commits;
        let change = self.source.change(target, head).await?;
        let pinned =
            Arc::new(pin::pinned(&*self.source, memory.policy.as_deref(), trusted, change).await?);
        (memory.pinned, memory.places) = (Some((commits, pinned.clone())), Places::default());
        Ok(pinned)
    }

    /// Adds what the rules say they need.
    async fn look_up(&self, snapshot: &mut Snapshot, memory: &mut Memory) -> Result<()> {
        for login in needs::logins(snapshot) {
            if memory.access.iter().all(|(known, _)| *known != login) {
                let access = self.forge.access(&login).await?;
                memory.access.push((login, access));
            }
        }
        snapshot.access.clone_from(&memory.access);
        let Some(pinned) = snapshot.pinned.clone() else { return Ok(()) };
        let head = pin::all_files(&*self.source, &pinned.change.head);
        for cited in needs::citations(snapshot) {
            if let Entry::Vacant(slot) = memory.places.0.entry(cited) {
                let place = pin::place(&*head, &pinned.change, slot.key()).await?;
                slot.insert(place);
            }
        }
        snapshot.places = memory.places.clone();
        for pin in needs::earlier(snapshot) {
            // A force-push may have taken the commit away. Then all lines of a changed file are new.
            match self.source.obtain(&[(pin.head.to_string(), pin.head.clone())]).await {
                Ok(true) => {
                    let change = self.source.change(&pin.base, &pin.head).await?;
                    snapshot.earlier.insert(pin.identity, Arc::new(change));
                }
                Ok(false) => {}
                Err(fault) => tracing::debug!("an earlier head is gone: {fault}"),
            }
        }
        Ok(())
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
