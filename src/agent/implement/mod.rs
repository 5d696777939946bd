//! One implementer's work, whatever kind of agent does it: ask, validate, and hand back the edits.

#[cfg(test)]
mod tests;

use async_trait::async_trait;

use super::attempt::{self, Question, Tries};
use super::interface::{Activity, Attempt, Implementer, Prompt, Workspace, unready};
use super::tools::WriteLimits;
use super::tree::{Ignores, Overlay, Patterns};
use super::{answer, prompt};
use crate::domain::brief::{FixBrief, Objective};
use crate::domain::checkout::is_setting;
use crate::domain::draft::{Draft, DraftProblem};
use crate::domain::finding::{Claim, Failure, FailureKind};
use crate::domain::ids::FindingId;
use crate::policy::{AgentSpec, Effort};

/// How one kind of agent holds a conversation.
#[async_trait]
pub trait EditSession: Send {
    /// The agent's final text. Its edits go into `tree`.
    async fn say(
        &mut self,
        message: &Message<'_>,
        tree: &mut Overlay,
        activity: &mut Activity,
    ) -> Result<String, Failure>;

    /// Whether the next message continues an earlier conversation.
    fn remembers(&self) -> bool;

    /// Makes the next message start a new conversation.
    fn forget(&mut self);

    /// Receives the `session` field of a valid answer, which a command uses to resume.
    fn answered(&mut self, _session: Option<String>) {}
}

/// What an implementer is told next.
pub struct Message<'a> {
    pub brief: &'a FixBrief,
    /// The whole prompt, which starts a new conversation.
    pub prompt: &'a Prompt,
    /// The shorter message that continues an existing conversation.
    pub follow_up: &'a str,
    pub schema: &'a serde_json::Value,
    pub workspace: &'a Workspace,
    pub limits: &'a WriteLimits,
    pub effort: Option<Effort>,
}

pub fn implementer(spec: &AgentSpec, session: impl EditSession + 'static) -> Box<dyn Implementer> {
    let session = Box::new(session);
    Box::new(Worker { spec: spec.clone(), session, job: None, earlier_findings: Vec::new() })
}

struct Worker {
    spec: AgentSpec,
    session: Box<dyn EditSession>,
    job: Option<Job>,
    /// The findings of its earlier jobs, in case the conversation is lost without warning.
    earlier_findings: Vec<(FindingId, Claim)>,
}

struct Job {
    brief: FixBrief,
    workspace: Workspace,
    tree: Overlay,
    limits: WriteLimits,
}

#[async_trait]
impl Implementer for Worker {
    async fn implement(&mut self, brief: &FixBrief, workspace: &Workspace) -> Attempt<Draft> {
        self.job = None;
        match Job::new(self.with_earlier(brief), workspace).await {
            Ok(job) => self.job = Some(job),
            Err(failure) => return Attempt { result: Err(failure), activity: Activity::default() },
        }
        self.work(None).await
    }

    async fn mend(&mut self, problem: &DraftProblem) -> Attempt<Draft> {
        self.work(Some(problem)).await
    }

    fn remembers(&self) -> bool {
        self.session.remembers()
    }
}

impl Worker {
    fn with_earlier(&mut self, brief: &FixBrief) -> FixBrief {
        let now = match &brief.objective {
            Objective::Findings(findings) => findings.as_slice(),
            Objective::Issue | Objective::Note { .. } => &[],
        };
        self.earlier_findings
            .retain(|(id, _)| !now.iter().chain(&brief.earlier).any(|(it, _)| it == id));
        self.earlier_findings.extend_from_slice(&brief.earlier);
        let earlier = self.earlier_findings.clone();
        self.earlier_findings.extend_from_slice(now);
        FixBrief { earlier, ..brief.clone() }
    }

    async fn work(&mut self, problem: Option<&DraftProblem>) -> Attempt<Draft> {
        let Self { spec, session, job: Some(job), .. } = self else {
            let failure = unready("there is no draft to mend");
            return Attempt { result: Err(failure), activity: Activity::default() };
        };
        let feedback = problem.map(|problem| {
            // An agent may be unable to restore a file, so this is done for it.
            let is_barred =
                |path: &_| matches!(problem, DraftProblem::Barred(it) if it.contains(path));
            let undone = job.tree.undo(|path| is_barred(path) || is_setting(path));
            let edited: Vec<_> = job.tree.edits().into_iter().map(|edit| edit.path).collect();
            prompt::feedback(problem, &undone, &edited)
        });
        let mut request =
            DraftRequest { session: session.as_mut(), job, feedback, effort: spec.asked_effort() };
        let Attempt { result, activity } =
            attempt::valid_answer(&mut request, spec, Tries::Two, answer::work).await;
        let result = result.map(|answer| {
            session.answered(answer.session);
            Draft { summary: answer.summary, edits: job.tree.edits() }
        });
        Attempt { result, activity }
    }
}

impl Job {
    async fn new(brief: FixBrief, workspace: &Workspace) -> Result<Self, Failure> {
        let ignores = Ignores::of(&*workspace.head).await?;
        let barred = Patterns::new(brief.barred.iter().map(String::as_str))?;
        let (tree, limits) = (Overlay::of(&workspace.head), WriteLimits { ignores, barred });
        Ok(Self { brief, workspace: workspace.clone(), tree, limits })
    }
}

/// One request for a draft.
struct DraftRequest<'a> {
    session: &'a mut dyn EditSession,
    job: &'a mut Job,
    /// Why the last draft was rejected.
    feedback: Option<String>,
    effort: Option<Effort>,
}

#[async_trait]
impl Question for DraftRequest<'_> {
    async fn ask(
        &mut self,
        error: Option<&str>,
        activity: &mut Activity,
    ) -> Result<String, Failure> {
        let Job { brief, workspace, tree, limits } = &mut *self.job;
        let prompt::ImplementPrompt { whole, follow_up } =
            prompt::implement(brief, self.feedback.as_deref(), error);
        let schema = answer::schema::implement();
        let message = Message {
            brief,
            prompt: &whole,
            follow_up: &follow_up,
            schema: &schema,
            workspace,
            limits,
            effort: self.effort,
        };
        let resumes = self.session.remembers();
        match self.session.say(&message, tree, activity).await {
            Err(failure) if resumes && failure.kind == FailureKind::PromptTooLarge => {
                tracing::warn!("the implementer starts a new conversation, because {failure}");
                self.session.forget();
                self.session.say(&message, tree, activity).await
            }
            said => said,
        }
    }
}
