//! What the jobs of one run share: the agents, the code, and lookups that are made only once.

use std::collections::{BTreeMap, btree_map};
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, Semaphore};

use super::implementer::ImplementerSession;
use crate::agent::{Activity, Agents, Attempt, Workspace};
use crate::context::Surroundings;
use crate::domain::brief::Precedent;
use crate::domain::digest::Digest;
use crate::domain::facts::Issue;
use crate::domain::fault::Fault;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::{AgentName, Number, Oid, RunId};
use crate::domain::secrets::Secrets;
use crate::domain::text;
use crate::engine::branches::Branches;
use crate::engine::observe::Observer;
use crate::engine::pin;
use crate::engine::source::Source;
use crate::forge::Observe;
use crate::journal::{self, JournalReader};
use crate::rules::work::{Job, briefs, precedents};

/// Shows that work is under way.
pub trait Progress: Send + Sync {
    /// Shows `label` until the returned value is dropped.
    fn begin(&self, label: &str) -> Box<dyn Send>;
}

/// Makes the agent calls of one run, for all of its subjects.
pub struct Workers {
    pub(super) forge: Arc<dyn Observe>,
    pub(super) journals: Arc<dyn JournalReader>,
    pub(super) source: Arc<dyn Source>,
    pub(super) agents: Arc<dyn Agents>,
    pub(in crate::engine) branches: Arc<dyn Branches>,
    pub(super) progress: Arc<dyn Progress>,
    pub(in crate::engine) secrets: Secrets,
    pub(super) run: RunId,
    pub(super) slots: Mutex<BTreeMap<AgentName, Arc<Semaphore>>>,
    pub(super) implementer_sessions: Mutex<BTreeMap<Number, Arc<ImplementerSession>>>,
    pub(super) issues: tokio::sync::Mutex<BTreeMap<Number, Option<Issue>>>,
    pub(super) precedents: OnceCell<Vec<Precedent>>,
    pub(super) surroundings: Mutex<BTreeMap<Digest, Arc<OnceCell<Surroundings>>>>,
}

impl Workers {
    pub fn new(
        observer: &Observer,
        branches: Arc<dyn Branches>,
        progress: Arc<dyn Progress>,
        secrets: Secrets,
    ) -> Self {
        Self {
            forge: observer.forge.clone(),
            journals: observer.journals.clone(),
            source: observer.source.clone(),
            agents: observer.agents.clone(),
            run: observer.run.id.clone(),
            slots: Mutex::default(),
            implementer_sessions: Mutex::default(),
            issues: tokio::sync::Mutex::default(),
            precedents: OnceCell::new(),
            surroundings: Mutex::default(),
            branches,
            progress,
            secrets,
        }
    }

    pub(super) fn secrets_of(&self, job: &Job) -> Secrets {
        self.secrets.and(|name| job.agent.has_secret_in(name))
    }

    /// Makes a message from a forge or another service fit for the journal: short, and without
    /// secrets.
    pub(in crate::engine) fn clean(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.scrub(&mut text);
        text::clip(text.trim(), 500).into_owned()
    }

    /// What a job may see of one commit.
    pub(super) fn workspace(&self, job: &Job, commit: &Oid, trusted: &Oid) -> Workspace {
        let [head, base, trusted] = [commit, &job.pinned.change.base, trusted]
            .map(|commit| pin::files_without(&*self.source, commit, &job.hidden));
        Workspace { head, base, trusted }
    }

    /// The recent waivers on other changes. They are read once in a run, from the journal branch as
    /// it was last fetched.
    pub(super) async fn precedents(&self) -> Result<&[Precedent], Failure> {
        let read = async || {
            let mut all = Vec::new();
            let sources =
                Vec::from_iter(precedents::sources(&self.journals.subjects().await?).cloned());
            self.journals.prefetch(&sources).await?;
            for subject in &sources {
                let journal = journal::decode(self.journals.load(subject).await?.as_ref());
                all.extend(precedents::of(&journal, self.forge.now()));
            }
            Ok(all)
        };
        Ok(self.precedents.get_or_try_init(read).await.map_err(job_failure)?)
    }

    pub(super) async fn linked_issues(&self, job: &Job) -> Result<Vec<Issue>, Failure> {
        let (mut known, mut issues) = (self.issues.lock().await, Vec::new());
        for number in briefs::linked_issues(&job.background.description) {
            if let btree_map::Entry::Vacant(slot) = known.entry(number) {
                slot.insert(self.forge.issue(number).await.map_err(job_failure)?);
            }
            issues.extend(known.get(&number).cloned().flatten());
        }
        Ok(issues)
    }
}

/// Adds an attempt's tokens and lost abilities to `activity`, and returns its result.
pub(super) fn add_usage<T>(attempt: Attempt<T>, activity: &mut Activity) -> Result<T, Failure> {
    activity.usage += attempt.activity.usage;
    activity.lost = attempt.activity.lost;
    attempt.result
}

/// Turns a fault of ours, such as an unreadable file, into the failure of the job.
pub(super) fn job_failure(fault: Fault) -> Failure {
    Failure::new(FailureKind::Unavailable, fault.with_hint())
}
