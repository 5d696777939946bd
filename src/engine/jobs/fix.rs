//! Executes a fix job. The implementer's draft is inspected and checked, and goes back to it a
//! limited number of times until it can become a commit.

use std::sync::{Arc, PoisonError};

use jiff::Timestamp;

use super::implementer::{CachedChecker, ImplementerSession, Tools};
use super::workers::{Workers, add_usage, job_failure};
use crate::agent::{Activity, Checker, Workspace};
use crate::domain::draft::{Draft, DraftProblem, FileEdit, FileMode};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::domain::record::Drafted;
use crate::engine::branches;
use crate::git::{Authoring, EntryKind};
use crate::render::commits;
use crate::rules::input::guidance;
use crate::rules::work::fix::{edits, issue};
use crate::rules::work::{FixOrder, FixTask, Job, answer, briefs};

enum Inspection {
    Passed(Box<Drafted>),
    /// The draft has a problem that the implementer may be able to fix.
    Failed(DraftProblem),
}

/// What all the drafts of one job share.
struct DraftContext<'a> {
    job: &'a Job,
    order: &'a FixOrder,
    trusted: &'a Oid,
    start: Workspace,
}

impl Workers {
    /// The session to use for a subject whose source branch is `branch`. An issue and the pull
    /// request made for it share one, so that the same implementer carries on. Any other subject
    /// uses `own`.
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
        activity: &mut Activity,
    ) -> Result<Box<Drafted>, Failure> {
        let Tools { implementer, checker } = &mut *implementer_session.0.lock().await;
        branches::restore(&*self.branches, &order.unpushed, &self.run)
            .await
            .map_err(job_failure)?;
        let context = DraftContext {
            job,
            order,
            trusted,
            start: self.workspace(job, &order.parent, trusted),
        };
        checker.take_if(|cached| cached.commands != order.checks.commands);
        let CachedChecker { checker, .. } = checker.get_or_insert_with(|| CachedChecker {
            commands: order.checks.commands.clone(),
            checker: self.agents.checker(&order.checks),
        });
        if let FixTask::Remember(rule) = &order.task {
            let draft = draft_with_rule(&context.start, rule).await?;
            return match self.inspect(&context, draft, &mut **checker).await? {
                Inspection::Passed(drafted) => Ok(drafted),
                Inspection::Failed(problem) => Err(commits::failure(&problem)),
            };
        }

        let (_, implementer) =
            match implementer.take().filter(|(name, _)| *name == job.agent.name) {
                Some(known) => implementer.insert(known),
                None => implementer
                    .insert((job.agent.name.clone(), self.agents.implementer(&job.agent)?)),
            };
        let remembers = implementer.remembers();
        let brief = briefs::fix(job, order, self.linked_issues(job).await?, remembers);
        let mut draft = add_usage(implementer.implement(&brief, &context.start).await, activity)?;
        let mut retries = order.retries;
        loop {
            match self.inspect(&context, draft, &mut **checker).await? {
                Inspection::Passed(mut drafted) => {
                    drafted.replaced = order.follows && !remembers;
                    return Ok(drafted);
                }
                Inspection::Failed(problem) if retries == 0 => {
                    return Err(commits::failure(&problem));
                }
                Inspection::Failed(problem) => {
                    tracing::info!("back to {}: {}", job.agent.name, commits::problem(&problem));
                    retries -= 1;
                    draft = add_usage(implementer.mend(&problem).await, activity)?;
                }
            }
        }
    }

    /// Commits a draft and runs the checks on it. An error ends the job, with no further try.
    async fn inspect(
        &self,
        context: &DraftContext<'_>,
        draft: Draft,
        checker: &mut dyn Checker,
    ) -> Result<Inspection, Failure> {
        let (order, secrets) = (context.order, self.secrets_of(context.job));
        let mut summary = draft.summary.trim().to_owned();
        answer::clean(&mut summary, &secrets);
        if draft.edits.is_empty() {
            return Err(Failure::new(FailureKind::NoChange, summary));
        }
        let barred = edits::barred_edits(order, &draft);
        if !barred.is_empty() {
            return Ok(Inspection::Failed(DraftProblem::Barred(barred)));
        }
        for FileEdit { path, content } in &draft.edits {
            let Some((_, new)) = content else { continue };
            // The old file is read only if the new one holds a secret at all.
            if edits::adds_a_secret(&secrets, &[], new) {
                let old = context.start.head.read(path).await.map_err(job_failure)?;
                if edits::adds_a_secret(&secrets, &old.map(|it| it.bytes).unwrap_or_default(), new)
                {
                    let message = format!("it wrote a secret into {path}");
                    return Err(Failure::new(FailureKind::BarredEdit, message));
                }
            }
        }
        let message = order.committer.message(&commits::message(order, &summary));
        let (author, now) = (order.committer.author(), self.forge.now());
        let dated = Timestamp::from_second(now.as_second()).unwrap_or(now);
        let authoring = Authoring {
            parent: order.parent.clone(),
            message: message.clone(),
            at: dated,
            author: author.clone(),
        };
        let (commit, patch) =
            self.branches.author(authoring, draft.edits).await.map_err(job_failure)?;
        if let Some(mut problem) =
            checker.check(&self.workspace(context.job, &commit, context.trusted)).await?
        {
            if let DraftProblem::Check { output, .. } = &mut problem {
                // The output may be posted. Any variable that the checks get may hold a password,
                // as a database URL does.
                secrets.and(|name| order.checks.env.iter().any(|it| it == name)).scrub(output);
            }
            return Ok(Inspection::Failed(problem));
        }
        Ok(Inspection::Passed(Box::new(Drafted {
            by: None,
            run: self.run.clone(),
            purpose: order.purpose.clone(),
            parent: order.parent.clone(),
            replaced: false,
            commit,
            message,
            dated,
            author: Some(author),
            patch,
            summary,
        })))
    }
}

/// A draft that adds a rule to the guidance file. If that file is a symbolic link, the rule goes
/// into the file that it points to.
async fn draft_with_rule(start: &Workspace, rule: &str) -> Result<Draft, Failure> {
    let mut path = RepoPath::parse(edits::GUIDANCE);
    let mut blob = start.head.read(&path).await.map_err(job_failure)?;
    if let Some(link) = blob.take_if(|blob| blob.kind == EntryKind::Symlink) {
        let leads_nowhere = || {
            Failure::new(FailureKind::BarredEdit, format!("{} links to no file", edits::GUIDANCE))
        };
        path = guidance::resolve(&path, &link.bytes).ok_or_else(leads_nowhere)?;
        let target = start.head.read(&path).await.map_err(job_failure)?;
        blob = Some(target.filter(|it| it.kind != EntryKind::Symlink).ok_or_else(leads_nowhere)?);
    }
    let bytes = edits::remembering(&blob.map(|blob| blob.bytes).unwrap_or_default(), rule)
        .ok_or_else(|| {
            Failure::new(FailureKind::NoChange, format!("{path} has this rule already"))
        })?;
    let summary = format!("{path}: {rule}");
    Ok(Draft { summary, edits: vec![FileEdit { path, content: Some((FileMode::Plain, bytes)) }] })
}
