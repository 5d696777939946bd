//! Reads the forge, the journal and the code into a snapshot. It can write nothing.

mod issues;
mod lookups;
mod month;
mod owed;
mod policy;
mod read;
mod reports;
mod view;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::pin::PolicyFile;
use super::source::Source;
use crate::agent::Agents;
use crate::domain::facts::{Access, Pull, PullState};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::merge::Check;
use crate::domain::people::Group;
use crate::domain::record::{Asked, Record};
use crate::forge::Observe;
use crate::git::{Refs, tip_of};
use crate::journal::{JournalReader, Version};
use crate::policy::codeowners::CodeOwners;
use crate::policy::{Overrides, Policy};
use crate::rules::input::{Mode, Pinned, Places, Run, Sibling, Snapshot};
use crate::rules::verdict::Assessment;

pub use owed::PendingApprovals;

/// The pauses while the forge's API and its git references disagree about a head, as after a push.
const POLLS: [u64; 9] = [200, 300, 500, 500, 1000, 1500, 2000, 3000, 3000];

pub struct Observer {
    pub forge: Arc<dyn Observe>,
    pub journals: Arc<dyn JournalReader>,
    pub source: Arc<dyn Source>,
    pub agents: Arc<dyn Agents>,
    pub run: Run,
    given_policy: Option<Result<Arc<Policy>>>,
    /// The default branch's policy, and the commit that it was read from.
    last_policy: Mutex<Option<(Oid, Result<Arc<Policy>>)>>,
    overrides: Overrides,
    shares: tokio::sync::Mutex<month::Shares>,
}

/// What one run remembers of one subject, so that it asks for nothing twice.
#[derive(Default)]
pub(super) struct ObserveCache {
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
    was_last_merge_checked: Option<bool>,
    /// The request behind a document's review.
    asked: Option<Asked>,
    /// Nothing will be planned, so the statuses that are posted do not matter.
    is_report: bool,
    /// The pull request's moves, if they came with the pull request itself.
    moves: Option<Vec<jiff::Timestamp>>,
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
        journals: Arc<dyn JournalReader>,
        source: Arc<dyn Source>,
        agents: Arc<dyn Agents>,
        run: Run,
        policy: Option<PolicyFile>,
    ) -> Self {
        let given_policy = policy.map(|file| Policy::parse(&file.name, &file.bytes).map(Arc::new));
        Self {
            forge,
            journals,
            source,
            agents,
            run,
            given_policy,
            last_policy: Mutex::default(),
            overrides: Overrides::default(),
            shares: tokio::sync::Mutex::default(),
        }
    }

    /// `facts` are this run's answers and posts, which may not be in the journal yet.
    pub(super) async fn observe(
        &self,
        subject: &Subject,
        facts: &[Record],
        cache: &mut ObserveCache,
    ) -> Result<Observation> {
        let mut seen = self.alone(subject, facts, cache).await?;
        if matches!(subject, Subject::Pull(_)) && seen.snapshot.pull.state != PullState::Merged {
            seen.snapshot.siblings = self.siblings(&seen.snapshot.pull, &seen.refs).await?;
        }
        Ok(seen)
    }

    async fn siblings(&self, pull: &Pull, refs: &Refs) -> Result<Vec<Sibling>> {
        let prefix = self.forge.abilities().pull_refs;
        let named = |reference: &str| {
            let number = reference.strip_prefix(prefix)?.strip_suffix("/head")?.parse().ok()?;
            Some(Subject::Pull(Number(number))).filter(|other| *other != pull.subject)
        };
        let is_sibling = |other: &Pull| other.state == PullState::Open && other.head == pull.head;
        let mut siblings = Vec::new();
        // The references name every pull request with this head, open or not, at no cost.
        for (reference, tip) in refs {
            let Some(subject) = named(reference).filter(|_| *tip == pull.head) else { continue };
            match self.forge.pull(&subject).await {
                Ok(found) if is_sibling(&found) => {}
                Err(fault) if fault.code != Code::NotFound => return Err(fault),
                _ => continue,
            }
            let snapshot = self.as_recorded(&subject).await?;
            if is_sibling(&snapshot.pull) {
                let Assessment { context, own_state, .. } = Assessment::of_snapshot(&snapshot);
                siblings.push(Sibling { subject, context, state: own_state });
            }
        }
        Ok(siblings)
    }

    /// Another pull request, whatever keys this run has.
    pub(super) async fn as_recorded(&self, subject: &Subject) -> Result<Snapshot> {
        let mut snapshot = self.alone(subject, &[], &mut ObserveCache::default()).await?.snapshot;
        snapshot.run.mode = Mode::Look;
        Ok(snapshot)
    }

    async fn alone(
        &self,
        subject: &Subject,
        facts: &[Record],
        cache: &mut ObserveCache,
    ) -> Result<Observation> {
        let mut pauses = POLLS.into_iter();
        loop {
            if let Some(mut seen) = self.read(subject, cache).await? {
                let journal = &mut seen.snapshot.journal;
                let is_new =
                    |fact: &&Record| journal.records.iter().all(|record| record.id != fact.id);
                let new: Vec<Record> = facts.iter().filter(is_new).cloned().collect();
                journal.records.extend(new);
                self.look_up(&mut seen.snapshot, cache).await?;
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
}

fn branch_tip(refs: &Refs, branch: &Branch) -> Result<(String, Oid)> {
    let tip = tip_of(refs, branch).ok_or_else(|| {
        let message = format!("the repository has no branch `{branch}`");
        Fault::new(
            Code::NotFound,
            message,
            "restore the branch, or change the pull request's target",
        )
    })?;
    Ok((format!("refs/heads/{branch}"), tip.clone()))
}
