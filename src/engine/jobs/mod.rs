//! Executes jobs: one agent call each, whose answer or failure becomes a record.

mod fix;

use std::collections::{BTreeMap, btree_map};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OnceCell, Semaphore};
use tokio::time::Instant;

use super::branches::Branches;
use super::pin;
use super::source::Source;
use crate::agent::{self, Agents, Attempt, Workspace};
use crate::domain::brief::Precedent;
use crate::domain::facts::Issue;
use crate::domain::fault::Fault;
use crate::domain::finding::{Axis, Failure, FailureKind, Ruling, Usage};
use crate::domain::ids::{AgentName, Number, Oid, RunId};
use crate::domain::record::{Record, Ruled};
use crate::domain::secrets::Secrets;
use crate::domain::text;
use crate::forge::Observe;
use crate::journal::{self, JournalReader};
use crate::render;
use crate::rules::review::rulings;
use crate::rules::work::{Ended, Job, JobAnswer, JobOrder, JudgeOrder, answer, briefs, precedents};

pub use fix::ImplementerSession;

/// The calls that one agent has under way at once.
const CALLS_PER_AGENT: usize = 8;

/// Shows that work is under way.
pub trait Progress: Send + Sync {
    /// The work is shown until the result is dropped.
    fn begin(&self, label: &str) -> Box<dyn Send>;
}

pub struct Workers {
    forge: Arc<dyn Observe>,
    journals: Arc<dyn JournalReader>,
    source: Arc<dyn Source>,
    agents: Arc<dyn Agents>,
    pub(super) branches: Arc<dyn Branches>,
    progress: Arc<dyn Progress>,
    pub(super) secrets: Secrets,
    run: RunId,
    slots: Mutex<BTreeMap<AgentName, Arc<Semaphore>>>,
    implementer_sessions: Mutex<BTreeMap<Number, Arc<ImplementerSession>>>,
    issues: tokio::sync::Mutex<BTreeMap<Number, Option<Issue>>>,
    precedents: OnceCell<Vec<Precedent>>,
}

impl Workers {
    pub fn new(
        observer: &super::Observer,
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
            branches,
            progress,
            secrets,
        }
    }

    /// `attempt` tells apart the calls that one run makes for one subject.
    pub(super) async fn work(
        self: Arc<Self>,
        job: Job,
        trusted: Oid,
        attempt: usize,
        implementer_session: Arc<ImplementerSession>,
        name: String,
    ) -> Record {
        let slots = {
            let mut all = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            all.entry(job.agent.name.clone())
                .or_insert_with(|| Arc::new(Semaphore::new(CALLS_PER_AGENT)))
                .clone()
        };
        let _slot = slots.acquire().await;
        let label = format!("{name} {}", render::job_label(&job));
        let (shown, started, mut usage) =
            (self.progress.begin(&label), Instant::now(), Usage::default());
        let result = self.ask(&job, &trusted, &implementer_session, &mut usage).await;
        drop(shown);

        let ended = Ended { result, usage, time: started.elapsed() };
        let entry = answer::entry(&job, &self.run, ended, &self.secrets_of(&job));
        tracing::info!(
            "{label}: {} ({:.1} s)",
            render::records::outcome(&entry),
            started.elapsed().as_secs_f32()
        );
        Record::new(
            &[job.id.as_ref(), self.run.as_ref(), &attempt.to_string()],
            self.forge.now(),
            entry,
        )
    }

    fn secrets_of(&self, job: &Job) -> Secrets {
        self.secrets.and(|name| job.agent.key_env() == Some(name))
    }

    /// Someone else's words, fit for the journal.
    pub(super) fn clean(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.scrub(&mut text);
        text::clip(text.trim(), 500).into_owned()
    }

    /// What a job may see of one commit.
    fn workspace(&self, job: &Job, commit: &Oid, trusted: &Oid) -> Workspace {
        let hidden = job.hidden.clone();
        let hidden = Arc::new(move |path: &_| hidden.iter().any(|globs| globs.matches(path)));
        Workspace {
            head: self.source.files(commit, hidden.clone()),
            trusted: self.source.files(trusted, hidden),
        }
    }

    async fn ask(
        &self,
        job: &Job,
        trusted: &Oid,
        implementer_session: &ImplementerSession,
        usage: &mut Usage,
    ) -> Result<JobAnswer, Failure> {
        let workspace = self.workspace(job, &job.pinned.change.head, trusted);
        let agent = || self.agents.get(&job.agent);
        match &job.order {
            JobOrder::Fix(order) => self
                .fix(job, order, trusted, implementer_session, usage)
                .await
                .map(JobAnswer::Commit),
            JobOrder::Triage(order) => {
                let source = match &order.note.place {
                    Some((path, _)) => pin::text_of(&*workspace.head, path).await.map_err(ours)?,
                    None => None,
                };
                let brief =
                    briefs::triage(job, order, source.as_deref(), self.linked_issues(job).await?);
                let advice =
                    spend(agent::triage(&*agent()?, &job.agent, &brief, &workspace).await, usage)?;
                Ok(JobAnswer::Advice(order.key.clone(), advice))
            }
            JobOrder::Review(order) => {
                let issues = if order.of.axis == Axis::Spec {
                    self.linked_issues(job).await?
                } else {
                    Vec::new()
                };
                let brief = briefs::review(job, order, issues);
                let report =
                    spend(agent::review(&*agent()?, &job.agent, &brief, &workspace).await, usage)?;
                Ok(JobAnswer::Review(report, order.of.clone()))
            }
            JobOrder::Judge(order) => {
                let mut sources = Vec::new();
                for pending in &order.cases {
                    sources.push(
                        pin::text_of(&*workspace.head, &pending.place.path).await.map_err(ours)?,
                    );
                }
                let (issues, waived) = (self.linked_issues(job).await?, self.precedents().await?);
                let brief = briefs::judge(job, order, &sources, issues, waived);
                let rulings =
                    spend(agent::judge(&*agent()?, &job.agent, &brief, &workspace).await, usage)?;
                check_evidence(job, order, &workspace, rulings).await.map(JobAnswer::Rulings)
            }
        }
    }

    /// Read once a run, from the journal branch as it was fetched.
    async fn precedents(&self) -> Result<&[Precedent], Failure> {
        let read = async || {
            let mut all = Vec::new();
            for subject in precedents::sources(&self.journals.subjects().await?) {
                let journal = journal::decode(self.journals.load(subject).await?.as_ref());
                all.extend(precedents::of(&journal, self.forge.now()));
            }
            Ok(all)
        };
        Ok(self.precedents.get_or_try_init(read).await.map_err(ours)?)
    }

    async fn linked_issues(&self, job: &Job) -> Result<Vec<Issue>, Failure> {
        let (mut known, mut issues) = (self.issues.lock().await, Vec::new());
        for number in briefs::linked_issues(&job.background.description) {
            if let btree_map::Entry::Vacant(slot) = known.entry(number) {
                slot.insert(self.forge.issue(number).await.map_err(ours)?);
            }
            issues.extend(known.get(&number).cloned().flatten());
        }
        Ok(issues)
    }
}

fn spend<T>(attempt: Attempt<T>, usage: &mut Usage) -> Result<T, Failure> {
    *usage += attempt.usage;
    attempt.result
}

/// A job that could not be prepared has failed like any other.
fn ours(fault: Fault) -> Failure {
    Failure::new(FailureKind::Unavailable, fault.with_hint())
}

async fn check_evidence(
    job: &Job,
    order: &JudgeOrder,
    workspace: &Workspace,
    rulings: Vec<Ruling>,
) -> Result<Vec<Ruled>, Failure> {
    let mut checked = Vec::new();
    for ruling in rulings {
        let Some(pending) = order.cases.iter().find(|pending| pending.case.id == ruling.finding)
        else {
            continue;
        };
        let evidence_found = match &ruling.evidence {
            Some(cited) => {
                let place = pin::place(&*workspace.head, &job.pinned.change, cited).await;
                rulings::is_evidence(cited, &place.map_err(ours)?)
            }
            None => false,
        };
        checked.push(Ruled {
            ruling,
            evidence_found,
            sightings: pending.sightings,
            reply: pending.reply,
        });
    }
    Ok(checked)
}
