//! Any program as an agent: a request on stdin, an answer on stdout.

pub(super) mod child;
mod editor;
pub(super) mod host;
pub(super) mod program;
pub(super) mod request;

use std::sync::Arc;

use async_trait::async_trait;

use self::editor::Editor;
use self::host::{Env, Host};
use self::program::CommandLine;
use self::request::Request;
use super::tree::Overlay;
use super::{Agent, Call, Task, Workspace, is_setting, sarif};
use crate::domain::brief::TriageBrief;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::limits;
use crate::policy::{AgentKind, AgentSpec, Output};
use crate::process::{Access, Capture, End, Finished, Launch, Scratch};

/// Makes a command agent from our environment. Fails with `Unready` if a part is missing.
pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(Command::new(spec, &Host::new(env))?))
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    let command = Command::new(spec, &Host::new(env))?;
    command.refuse_linter("name another agent in [fix]")?;
    Ok(Editor::new(command))
}

struct Command {
    line: CommandLine,
    env: Env,
    access: Access,
    output: Output,
}

#[async_trait]
impl Agent for Command {
    async fn ask(&self, call: &Call<'_>, _usage: &mut Usage) -> Result<String, Failure> {
        let scratch = child::stage(&Overlay::of(&call.workspace.head), None).await?;
        let finished = self.run(&Request::of(call), call.workspace, &scratch).await;
        let answer = match (finished, self.output) {
            (Ok(finished), Output::Json) => self.answer(finished),
            (Ok(finished), Output::Sarif) => self.lint(&finished, call, &scratch).await,
            (Err(failure), _) => Err(failure),
        };
        child::clear(scratch).await;
        answer
    }

    async fn advise(
        &self,
        call: &Call<'_, &TriageBrief>,
        _usage: &mut Usage,
    ) -> Result<String, Failure> {
        self.refuse_linter("name another agent in [triage]")?;
        let scratch = child::stage(&Overlay::of(&call.workspace.head), None).await?;
        let finished = self.run(&Request::triage(call), call.workspace, &scratch).await;
        child::clear(scratch).await;
        self.answer(finished?)
    }
}

impl Command {
    fn new(spec: &AgentSpec, host: &Host<'_>) -> Result<Self, Failure> {
        let AgentKind::Command { program, args, env, read, output } = &spec.kind else {
            let message = format!("{} is not a command", spec.name);
            return Err(Failure::new(FailureKind::Unready, message));
        };
        let line = CommandLine::new(program, args, host)?;
        Ok(Self {
            env: host.child_env(env.iter().map(String::as_str)),
            access: host.access(line.installed(), read),
            output: *output,
            line,
        })
    }

    fn refuse_linter(&self, remedy: &str) -> Result<(), Failure> {
        match self.output {
            Output::Json => Ok(()),
            Output::Sarif => Err(self.only_reviews(remedy)),
        }
    }

    fn only_reviews(&self, remedy: &str) -> Failure {
        let message = format!("`{}` prints SARIF, so it can only review; {remedy}", self.line.name);
        Failure::new(FailureKind::Unready, message)
    }

    async fn run(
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
            // It covers the whole repository, and only a part of it becomes the answer.
            Output::Sarif => limits::REPLY_BYTES,
        };
        let launch =
            Launch { program, args, env, input, access, capture: Capture::Answer { bytes } };
        child::run(&self.line.name, scratch, launch).await
    }

    fn answer(&self, finished: Finished) -> Result<String, Failure> {
        let name = &self.line.name;
        if finished.end != End::Exit(0) {
            return Err(Failure::new(FailureKind::Unavailable, child::ending(name, &finished)));
        }
        String::from_utf8(finished.stdout).map_err(|error| {
            Failure::new(FailureKind::Malformed, format!("`{name}` did not print UTF-8: {error}"))
        })
    }

    async fn lint(
        &self,
        finished: &Finished,
        call: &Call<'_>,
        scratch: &Scratch,
    ) -> Result<String, Failure> {
        let name = &self.line.name;
        let Task::Review(brief) = call.task else {
            return Err(self.only_reviews("choose another judge"));
        };
        let failed = |why: &str| {
            let message = format!("the linter {why}; {}", child::ending(name, finished));
            Failure::new(FailureKind::Unavailable, message)
        };
        let report = sarif::Report::parse(&finished.stdout).map_err(|why| failed(&why))?;
        match finished.end {
            End::Signal(_) | End::Timeout => return Err(failed("did not finish")),
            // Results explain a linter's exit code. Without any, it is a failure like any other.
            End::Exit(code) if code != 0 && report.is_empty() => {
                return Err(failed("failed, and reported nothing"));
            }
            End::Exit(_) => {}
        }
        let paths = brief.changed_lines.iter().map(|(path, _)| path);
        let unseen: Vec<String> =
            paths.filter(|it| is_setting(it)).map(ToString::to_string).collect();
        report.answer(&scratch.work(), &*call.workspace.head, &brief.changed_lines, &unseen).await
    }
}
