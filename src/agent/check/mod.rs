//! Runs the policy's checks on a candidate commit, in a folder that keeps their build output.

#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;

use super::command::child;
use super::command::host::Host;
use super::command::program::CommandLine;
use super::interface::{Checker, Env, Workspace, unready};
use super::tree::export::{Source, export};
use super::tree::{Ignores, Overlay};
use crate::domain::draft::DraftProblem;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::text;
use crate::policy::{Checks, FORGE_SECRETS};
use crate::process::{self, Capture, End, Error, Launch, Scratch};

const OUTPUT_BYTES: usize = 16_000;
/// Variables that no check gets: it runs code that a model wrote, and that model sees its output.
const MODEL_KEYS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
];

pub struct Runner {
    checks: Checks,
    env: Env,
    /// The folder of the last run. `None` during a run, because cancelling one removes its folder.
    scratch: Option<Arc<Scratch>>,
}

#[async_trait]
impl Checker for Runner {
    async fn check(&mut self, workspace: &Workspace) -> Result<Option<DraftProblem>, Failure> {
        if self.checks.commands.is_empty() {
            return Ok(None);
        }
        self.validate_variables()?;
        let lines = self.checks.commands.iter().map(|it| CommandLine::check(it, &self.host()));
        let lines = lines.collect::<Result<Vec<_>, _>>()?;

        let scratch = child::scratch(self.scratch.take())?;
        let (head, output) = (Overlay::of(&workspace.head), Ignores::of(&*workspace.head).await?);
        export(&head, Source::Whole, &output, &scratch, scratch.work()).await?;
        let mut problem = None;
        for (line, command) in lines.iter().zip(&self.checks.commands) {
            problem = self.run(line, command, workspace, &scratch).await?;
            if problem.is_some() {
                break;
            }
        }
        self.scratch = Some(scratch);
        Ok(problem)
    }
}

impl Runner {
    pub fn new(checks: &Checks, env: &Env) -> Self {
        Self { checks: checks.clone(), env: env.clone(), scratch: None }
    }

    fn host(&self) -> Host<'_> {
        Host::new(&self.env)
    }

    fn validate_variables(&self) -> Result<(), Failure> {
        let host = self.host();
        for name in &self.checks.env {
            let is_same_secret = |secret: &str| {
                secret == name || host.var(secret).is_some_and(|it| host.var(name) == Some(it))
            };
            let cause = if FORGE_SECRETS.into_iter().chain(MODEL_KEYS).any(is_same_secret) {
                "holds a forge token or a model's key, which no check gets;"
            } else if !self.env.contains_key(OsStr::new(name)) {
                "is not set; set it, or"
            } else {
                continue;
            };
            return Err(unready(format!("{name} {cause} take it out of `env` in [fix]")));
        }
        Ok(())
    }

    async fn run(
        &self,
        line: &CommandLine,
        command: &[String],
        workspace: &Workspace,
        scratch: &Arc<Scratch>,
    ) -> Result<Option<DraftProblem>, Failure> {
        let Checks { env, read, key_files, timeout, .. } = &self.checks;
        let mut access = self.host().access(line.installed(), read, key_files);
        let (program, args) = line.stage(workspace, scratch, &mut access).await?;
        let env = self.host().child_env(env.iter().map(String::as_str));
        let capture = Capture::Log { timeout: *timeout };
        let launch = Launch { program, args, env, input: Vec::new(), access, capture };
        let finished = process::run(scratch, launch).await.map_err(|it| not_run(line, &it))?;
        let ending = match finished.end {
            End::Exit(0) => return Ok(None),
            End::Exit(code) => format!("exited with {code}"),
            End::Signal(_) => finished.end.to_string(),
            End::Timeout => {
                let timeout = SignedDuration::try_from(*timeout).unwrap_or(SignedDuration::MAX);
                format!("timed out after {timeout:#}")
            }
        };
        let output = tail(&finished.stderr);
        Ok(Some(DraftProblem::Check { command: command.to_vec(), ending, output }))
    }
}

fn not_run(line: &CommandLine, error: &Error) -> Failure {
    let (kind, hint) = match error {
        Error::NotStarted(_) => (
            FailureKind::Unready,
            "check its `#!` line, and that its interpreter is on PATH or in `read` in [fix]",
        ),
        Error::TooMuchOutput { .. } | Error::Supervision(_) => {
            (FailureKind::Unavailable, "run again")
        }
    };
    Failure::new(kind, format!("the check `{}` {error}; {hint}", line.name))
}

/// The end of a log, without its colours.
fn tail(log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    let plain = console::strip_ansi_codes(&log);
    let text = text::escape(plain.as_bytes());
    text[text.ceil_char_boundary(text.len().saturating_sub(OUTPUT_BYTES))..].to_owned()
}
