//! Any program as an agent: a request on stdin, an answer on stdout.

pub(super) mod child;
pub(super) mod host;
mod program;
pub(super) mod request;

use std::sync::Arc;

use async_trait::async_trait;

use self::host::{Env, Host};
use self::program::CommandLine;
use self::request::Request;
use super::export::{Source, export, is_agent_setting};
use super::{Agent, Call, Task, cli, sarif};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::limits;
use crate::policy::{AgentKind, AgentSpec, Output};
use crate::process::{Access, End, Finished, Launch, Scratch};

/// Makes a command or CLI agent from our environment. Fails with `Unready` if a part is missing.
pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    let host = Host::new(env);
    match &spec.kind {
        AgentKind::Command { program, args, env, read, output } => {
            let line = CommandLine::new(program, args, &host)?;
            Ok(Arc::new(Command {
                env: host.child_env(env.iter().map(String::as_str)),
                access: host.access(line.installed(), read),
                output: *output,
                line,
            }))
        }
        AgentKind::Cli { .. } => cli::prepare(spec, &host),
        AgentKind::Api { .. } => {
            Err(Failure::new(FailureKind::Unready, format!("{} is not a command", spec.name)))
        }
    }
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
        let scratch = child::stage(call.workspace).await?;
        let answer = match (self.run(call, &scratch).await, self.output) {
            (Ok(finished), Output::Json) => self.answer(finished),
            (Ok(finished), Output::Sarif) => self.lint(&finished, call, &scratch).await,
            (Err(failure), _) => Err(failure),
        };
        child::clear(scratch).await;
        answer
    }
}

impl Command {
    async fn run(&self, call: &Call<'_>, scratch: &Arc<Scratch>) -> Result<Finished, Failure> {
        let trusted = scratch.root().join("trusted");
        if self.line.needs_default_branch() {
            export(&*call.workspace.trusted, Source::DefaultBranch, scratch, trusted.clone())
                .await?;
        }
        let (program, args) = self.line.resolve(&trusted)?;
        let mut access = self.access.clone();
        access.read.push(trusted);
        access.write.push(scratch.work());
        let mut input = serde_json::to_vec(&Request::of(call)).map_err(|error| {
            Failure::new(FailureKind::Unavailable, format!("cannot write the request: {error}"))
        })?;
        input.push(b'\n');
        let env = self.env.clone();
        let output_bytes = match self.output {
            Output::Json => limits::ANSWER_BYTES,
            // It covers the whole repository, and only a part of it becomes the answer.
            Output::Sarif => limits::REPLY_BYTES,
        };
        let launch = Launch { program, args, env, input, access, output_bytes };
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
            let message =
                format!("`{name}` prints SARIF, so it can only review; choose another judge");
            return Err(Failure::new(FailureKind::Unready, message));
        };
        let failed = |why: &str| {
            let message = format!("the linter {why}; {}", child::ending(name, finished));
            Failure::new(FailureKind::Unavailable, message)
        };
        let report = sarif::Report::parse(&finished.stdout).map_err(|why| failed(&why))?;
        match finished.end {
            End::Signal(_) => return Err(failed("did not finish")),
            // Results explain a linter's exit code. Without any, it is a failure like any other.
            End::Exit(code) if code != 0 && report.is_empty() => {
                return Err(failed("failed, and reported nothing"));
            }
            End::Exit(_) => {}
        }
        let paths = brief.changed_lines.iter().map(|(path, _)| path);
        let unseen: Vec<String> =
            paths.filter(|it| is_agent_setting(it)).map(ToString::to_string).collect();
        report.answer(&scratch.work(), &*call.workspace.head, &brief.changed_lines, &unseen).await
    }
}
