//! Runs one job: builds its brief, calls its agent, and turns the result into a record.

use std::sync::{Arc, PoisonError};

use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::code::SharedSurroundings;
use super::implementer::ImplementerSession;
use super::workers::{Workers, add_usage, job_failure};
use crate::agent::{self, Activity, Workspace};
use crate::domain::finding::{Axis, Failure, Ruling};
use crate::domain::ids::Oid;
use crate::domain::record::{Record, Ruled};
use crate::engine::pin;
use crate::engine::quotes::QuoteFinder;
use crate::render;
use crate::rules::review::rulings;
use crate::rules::work::{Ended, Job, JobAnswer, JobOrder, JudgeOrder, answer, briefs};

/// How many calls to one agent may run at the same time.
const CALLS_PER_AGENT: usize = 8;

impl Workers {
    /// Runs a job, and returns the record of its answer or failure. `call_number` keeps the ids of
    /// one run's records for one subject distinct.
    pub(in crate::engine) async fn work(
        self: Arc<Self>,
        mut job: Job,
        trusted: Oid,
        call_number: usize,
        implementer_session: Arc<ImplementerSession>,
        subject_name: String,
    ) -> Record {
        let slots = {
            let mut all = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
            all.entry(job.agent.name.clone())
                .or_insert_with(|| Arc::new(Semaphore::new(CALLS_PER_AGENT)))
                .clone()
        };
        let surroundings = self.surroundings_for(&job);
        let _slot = slots.acquire().await;
        let label = format!("{subject_name} {}", render::job_label(&job));
        let (shown, started, mut activity) =
            (self.progress.begin(&label), Instant::now(), Activity::default());
        let result =
            self.ask(&mut job, &trusted, &implementer_session, &surroundings, &mut activity).await;
        drop(shown);

        let ended =
            Ended { result, usage: activity.usage, lost: activity.lost, time: started.elapsed() };
        let entry = answer::entry(&job, &self.run, ended, &self.secrets_of(&job));
        tracing::info!(
            "{label}: {} ({:.1} s)",
            render::records::outcome(&entry),
            started.elapsed().as_secs_f32()
        );
        Record::new(
            &[job.id.as_ref(), self.run.as_ref(), &call_number.to_string()],
            self.forge.now(),
            entry,
        )
    }

    async fn ask(
        &self,
        job: &mut Job,
        trusted: &Oid,
        implementer_session: &ImplementerSession,
        surroundings: &SharedSurroundings,
        activity: &mut Activity,
    ) -> Result<JobAnswer, Failure> {
        let workspace = self.workspace(job, job.commit(), trusted);
        let agent = || self.agents.get(&job.agent);
        match &job.order {
            JobOrder::Fix(order) => self
                .fix(job, order, trusted, implementer_session, activity)
                .await
                .map(JobAnswer::Commit),
            JobOrder::Triage(order) => {
                let source = match &order.note.place {
                    Some((path, _)) => {
                        pin::text_of(&*workspace.head, path).await.map_err(job_failure)?
                    }
                    None => None,
                };
                let brief =
                    briefs::triage(job, order, source.as_deref(), self.linked_issues(job).await?);
                let advice = add_usage(
                    agent::triage(&*agent()?, &job.agent, &brief, &workspace).await,
                    activity,
                )?;
                Ok(JobAnswer::Advice(order.key.clone(), advice))
            }
            JobOrder::Review(order) => {
                let issues = if order.of.axis == Axis::Spec {
                    self.linked_issues(job).await?
                } else {
                    Vec::new()
                };
                let context = self.review_context(job, order, surroundings).await;
                let (context, grounds) = context.map_err(job_failure)?;
                let context_bytes = context.bytes();
                let brief = briefs::review(job, order, context, issues);
                // If the prompt proves too large, the next is sized by this.
                job.size = job.prompt_bytes.min(job.size + context_bytes);
                let report = add_usage(
                    agent::review(&*agent()?, &job.agent, &brief, &workspace).await,
                    activity,
                )?;
                Ok(JobAnswer::Review(report, order.of.clone(), grounds))
            }
            JobOrder::Judge(order) => {
                let code = self.case_code(job, order).await.map_err(job_failure)?;
                let (issues, waived) = (self.linked_issues(job).await?, self.precedents().await?);
                let brief = briefs::judge(job, order, code, issues, waived);
                let rulings = add_usage(
                    agent::judge(&*agent()?, &job.agent, &brief, &workspace).await,
                    activity,
                )?;
                check_evidence(job, order, &workspace, rulings).await.map(JobAnswer::Rulings)
            }
        }
    }
}

/// Checks whether the code that each ruling cites exists.
async fn check_evidence(
    job: &Job,
    order: &JudgeOrder,
    workspace: &Workspace,
    rulings: Vec<Ruling>,
) -> Result<Vec<Ruled>, Failure> {
    let (mut checked, mut quotes) =
        (Vec::new(), QuoteFinder::new(&*workspace.head, &job.pinned.change));
    for ruling in rulings {
        let Some(pending) = order.cases.iter().find(|pending| pending.case.id == ruling.finding)
        else {
            continue;
        };
        let evidence_found = match &ruling.evidence {
            Some(cited) => {
                let place = quotes.place(cited).await;
                rulings::is_evidence(cited, &place.map_err(job_failure)?)
            }
            None => false,
        };
        checked.push(Ruled {
            ruling,
            evidence_found,
            sightings: pending.sightings,
            reply: pending.reply,
            is_disputed: pending.is_disputed,
        });
    }
    Ok(checked)
}
