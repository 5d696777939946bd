//! Runs a command, and reads its JSON answer or its SARIF report.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::child;
use super::host::Host;
use super::program::CommandLine;
use super::request::Request;
use crate::agent::interface::{Activity, Agent, Call, Env, Task, Workspace, unready};
use crate::agent::sarif;
use crate::agent::tree::Overlay;
use crate::domain::brief::ReviewBrief;
use crate::domain::checkout::is_setting;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::Files;
use crate::policy::{AgentKind, AgentSpec, Output};
use crate::process::{Access, Capture, End, Finished, Launch, Scratch};

/// Makes a command agent from our environment. Fails with `Unready` if a part is missing.
pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(Command::new(spec, &Host::new(env))?))
}

pub struct Command {
    line: CommandLine,
    env: Env,
    access: Access,
    pub output: Output,
}

#[async_trait]
impl Agent for Command {
    async fn ask(&self, call: &Call<'_>, _: &mut Activity) -> Result<String, Failure> {
        match (self.output, call.task) {
            (Output::Json, _) => {
                let scratch = child::stage(&Overlay::of(&call.workspace.head), None).await?;
                let finished = self.run(&Request::of(call), call.workspace, &scratch).await;
                child::clear(scratch).await;
                self.answer(finished?)
            }
            (Output::Sarif, Task::Review(brief)) => self.review_by_linting(call, brief).await,
            (Output::Sarif, Task::Judge(_)) => Err(self.only_reviews("choose another judge")),
            (Output::Sarif, Task::Triage(_)) => {
                Err(self.only_reviews("name another agent in [triage]"))
            }
        }
    }
}

impl Command {
    pub fn new(spec: &AgentSpec, host: &Host<'_>) -> Result<Self, Failure> {
        let AgentKind::Command { program, args, env, read, output } = &spec.kind else {
            return Err(unready(format!("{} is not a command", spec.name)));
        };
        let line = CommandLine::new(program, args, host)?;
        Ok(Self {
            env: host.child_env(env.iter().map(String::as_str)),
            access: host.access(line.installed(), read, &spec.key_files),
            output: *output,
            line,
        })
    }

    pub fn only_reviews(&self, remedy: &str) -> Failure {
        unready(format!("`{}` prints SARIF, so it can only review; {remedy}", self.line.name))
    }

    pub async fn run(
        &self,
        request: &Request<'_>,
        workspace: &Workspace,
        scratch: &Arc<Scratch>,
    ) -> Result<Finished, Failure> {
        let mut access = self.access.clone();
        let (program, args) = self.line.stage(workspace, scratch, &mut access).await?;
        let mut input = serde_json::to_vec(request).map_err(|error| {
            Failure::new(FailureKind::Unavailable, format!("cannot write the request: {error}"))
        })?;
        input.push(b'\n');
        let env = self.env.clone();
        let bytes = match self.output {
            Output::Json => limits::ANSWER_BYTES,
            // A report covers the whole repository, so it may be larger than an answer.
            Output::Sarif => limits::REPLY_BYTES,
        };
        let launch =
            Launch { program, args, env, input, access, capture: Capture::Answer { bytes } };
        child::run(&self.line.name, scratch, launch).await
    }

    pub fn answer(&self, finished: Finished) -> Result<String, Failure> {
        let name = &self.line.name;
        if finished.end != End::Exit(0) {
            return Err(Failure::new(FailureKind::Unavailable, child::ending(name, &finished)));
        }
        String::from_utf8(finished.stdout).map_err(|error| {
            Failure::new(FailureKind::Malformed, format!("`{name}` did not print UTF-8: {error}"))
        })
    }

    async fn review_by_linting(
        &self,
        call: &Call<'_>,
        brief: &ReviewBrief,
    ) -> Result<String, Failure> {
        let Workspace { head, base, .. } = call.workspace;
        let problems = self.lint(call, head).await?;
        let mut review = sarif::Review::new(&problems, &brief.changed_lines);
        review.leave_out_unread_files(&**base).await?;
        if review.needs_base() {
            let brief = brief_for_base(brief, &**base, &problems.paths).await?;
            let old = self.lint(&Call { task: Task::Review(&brief), ..*call }, base).await;
            review.leave_out_old(&old.map_err(|failure| {
                let message = format!(
                    "on the base commit, which is linted to tell old results from new ones, {}",
                    failure.message
                );
                Failure { message, ..failure }
            })?);
        }
        let paths = brief.changed_lines.iter().map(|(path, _)| path);
        let unseen: Vec<String> =
            paths.filter(|it| is_setting(it)).map(ToString::to_string).collect();
        Ok(review.answer(&unseen)?.to_string())
    }

    /// Runs the linter on a copy of `tree`.
    async fn lint(
        &self,
        call: &Call<'_>,
        tree: &Arc<dyn Files>,
    ) -> Result<sarif::Problems, Failure> {
        let scratch = child::stage(&Overlay::of(tree), None).await?;
        let finished = self.run(&Request::of(call), call.workspace, &scratch).await;
        let root = scratch.work();
        child::clear(scratch).await;
        self.report(&finished?)?.place(&root, &**tree).await
    }

    fn report(&self, finished: &Finished) -> Result<sarif::Report, Failure> {
        let name = &self.line.name;
        let failed = |why: &str| {
            let message = format!("the linter {why}; {}", child::ending(name, finished));
            Failure::new(FailureKind::Unavailable, message)
        };
        let report = sarif::Report::parse(&finished.stdout).map_err(|why| failed(&why))?;
        match finished.end {
            End::Signal(_) | End::Timeout => Err(failed("did not finish")),
            // Linters exit non-zero when they find problems. With none reported, the linter failed.
            End::Exit(code) if code != 0 && !report.has_problems() => {
                Err(failed("failed, and reported nothing"))
            }
            End::Exit(_) => Ok(report),
        }
    }
}

/// A linter may check only the files that its request lists. On the base, those are the changed
/// files that the base has, and those that the change deletes or renames.
async fn brief_for_base(
    brief: &ReviewBrief,
    base: &dyn Files,
    at_head: &BTreeSet<RepoPath>,
) -> Result<ReviewBrief, Failure> {
    let changed: BTreeSet<&RepoPath> = brief.changed_lines.iter().map(|(path, _)| path).collect();
    let paths = base.list().await.map_err(sarif::unreadable)?.into_iter().map(|entry| entry.path);
    let paths = paths.filter(|path| changed.contains(path) || !at_head.contains(path));
    let mut brief = ReviewBrief {
        changed_lines: paths.map(|path| (path, Vec::new())).collect(),
        ..brief.clone()
    };
    brief.background.head = brief.background.base.clone();
    Ok(brief)
}
