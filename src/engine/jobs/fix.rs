//! Makes one commit: an implementer's draft, inspected and checked, a bounded number of times.

use std::sync::{Arc, PoisonError};

use jiff::Timestamp;
use tokio::sync::Mutex;

use super::{Workers, ours, spend};
use crate::agent::{Checker, Implementer, Workspace};
use crate::domain::draft::{Draft, DraftProblem, FileEdit, FileMode};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::ids::{AgentName, Branch, Oid};
use crate::domain::path::RepoPath;
use crate::domain::record::Drafted;
use crate::engine::branches;
use crate::git::{Authoring, EntryKind};
use crate::render::commits;
use crate::rules::work::fix::{edits, issue};
use crate::rules::work::{FixOrder, FixTask, Job, answer, briefs};

/// One subject's implementer and checks, for the length of a run. One job has them at a time.
#[derive(Default)]
pub struct ImplementerSession(Mutex<Tools>);

type Commands = Vec<Vec<String>>;

#[derive(Default)]
struct Tools {
    implementer: Option<(AgentName, Box<dyn Implementer>)>,
    /// With the commands that it runs.
    checker: Option<(Commands, Box<dyn Checker>)>,
}

/// What one job's drafts are measured against.
struct DraftContext<'a> {
    job: &'a Job,
    order: &'a FixOrder,
    trusted: &'a Oid,
    start: Workspace,
}

impl Workers {
    /// The implementer of an issue goes on with its pull request. Any other subject has its `own`.
    pub(in crate::engine) fn implementer_session(
        &self,
        branch: Option<&Branch>,
        own: &Arc<ImplementerSession>,
    ) -> Arc<ImplementerSession> {
        let Some(issue) = branch.and_then(issue::issue_of) else { return own.clone() };
        let mut implementer_sessions =
            self.implementer_sessions.lock().unwrap_or_else(PoisonError::into_inner);
        implementer_sessions.entry(issue).or_default().clone()
    }

    pub(super) async fn fix(
        &self,
        job: &Job,
        order: &FixOrder,
        trusted: &Oid,
        implementer_session: &ImplementerSession,
        usage: &mut Usage,
    ) -> Result<Drafted, Failure> {
        let Tools { implementer, checker } = &mut *implementer_session.0.lock().await;
        branches::restore(&*self.branches, &order.unpushed, &self.run).await.map_err(ours)?;
        let scope = DraftContext {
            job,
            order,
            trusted,
            start: self.workspace(job, &order.parent, trusted),
        };
        checker.take_if(|(commands, _)| *commands != order.checks.commands);
        let (_, checker) = checker.get_or_insert_with(|| {
            (order.checks.commands.clone(), self.agents.checker(&order.checks))
        });
        if let FixTask::Remember(rule) = &order.task {
            let draft = remembered(&scope.start, rule).await?;
            return self
                .inspect(&scope, draft, &mut **checker)
                .await?
                .map_err(|it| commits::refusal(&it));
        }

        let (_, implementer) =
            match implementer.take().filter(|(name, _)| *name == job.agent.name) {
                Some(known) => implementer.insert(known),
                None => implementer
                    .insert((job.agent.name.clone(), self.agents.implementer(&job.agent)?)),
            };
        let remembers = implementer.remembers();
        let brief = briefs::fix(job, order, self.linked_issues(job).await?, remembers);
        let mut draft = spend(implementer.implement(&brief, &scope.start).await, usage)?;
        let mut retries = order.retries;
        loop {
            match self.inspect(&scope, draft, &mut **checker).await? {
                Ok(drafted) => {
                    return Ok(Drafted { replaced: order.follows && !remembers, ..drafted });
                }
                Err(objection) if retries == 0 => return Err(commits::refusal(&objection)),
                Err(objection) => {
                    tracing::info!(
                        "back to {}: {}",
                        job.agent.name,
                        commits::objection(&objection)
                    );
                    retries -= 1;
                    draft = spend(implementer.mend(&objection).await, usage)?;
                }
            }
        }
    }

    /// The inner error is for the implementer to mend.
    async fn inspect(
        &self,
        scope: &DraftContext<'_>,
        draft: Draft,
        checker: &mut dyn Checker,
    ) -> Result<Result<Drafted, DraftProblem>, Failure> {
        let (order, secrets) = (scope.order, self.secrets_of(scope.job));
        let mut summary = draft.summary.trim().to_owned();
        answer::clean(&mut summary, &secrets);
        if draft.edits.is_empty() {
            return Err(Failure::new(FailureKind::NoChange, summary));
        }
        let barred = edits::barred_edits(order, &draft);
        if !barred.is_empty() {
            return Ok(Err(DraftProblem::Barred(barred)));
        }
        for FileEdit { path, content } in &draft.edits {
            let Some((_, new)) = content else { continue };
            // The old file is read only if the new one holds a secret at all.
            if edits::adds_a_secret(&secrets, &[], new) {
                let old = scope.start.head.read(path).await.map_err(ours)?;
                if edits::adds_a_secret(&secrets, &old.map(|it| it.bytes).unwrap_or_default(), new)
                {
                    let message = format!("it wrote a secret into {path}");
                    return Err(Failure::new(FailureKind::BarredEdit, message));
                }
            }
        }
        let (message, now) = (commits::message(order, &summary), self.forge.now());
        let dated = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let how = Authoring { parent: order.parent.clone(), message: message.clone(), at: dated };
        let (commit, patch) = self.branches.author(how, draft.edits).await.map_err(ours)?;
        if let Some(mut objection) =
            checker.check(&self.workspace(scope.job, &commit, scope.trusted)).await?
        {
            if let DraftProblem::Check { output, .. } = &mut objection {
                // It may be published, and a variable such as a database's URL may hold a password.
                secrets.and(|name| order.checks.env.iter().any(|it| it == name)).scrub(output);
            }
            return Ok(Err(objection));
        }
        Ok(Ok(Drafted {
            by: None,
            run: self.run.clone(),
            purpose: order.purpose.clone(),
            parent: order.parent.clone(),
            replaced: false,
            commit,
            message,
            dated,
            patch,
            summary,
        }))
    }
}

/// Where the guidance is a link to a file beside it, the rule goes into that file.
async fn remembered(start: &Workspace, rule: &str) -> Result<Draft, Failure> {
    let mut path = RepoPath::parse(edits::GUIDANCE);
    let mut blob = start.head.read(&path).await.map_err(ours)?;
    if let Some(link) = blob.take_if(|blob| blob.kind == EntryKind::Symlink) {
        path = RepoPath::parse(&String::from_utf8_lossy(&link.bytes));
        blob =
            start.head.read(&path).await.map_err(ours)?.filter(|it| it.kind != EntryKind::Symlink);
        if blob.is_none() {
            return Err(Failure::new(
                FailureKind::BarredEdit,
                format!("{} links to no file", edits::GUIDANCE),
            ));
        }
    }
    let bytes = edits::remembering(&blob.map(|blob| blob.bytes).unwrap_or_default(), rule)
        .ok_or_else(|| {
            Failure::new(FailureKind::NoChange, format!("{path} has this rule already"))
        })?;
    let summary = format!("{path}: {rule}");
    Ok(Draft { summary, edits: vec![FileEdit { path, content: Some((FileMode::Plain, bytes)) }] })
}
