//! The agent CLIs, as presets that make each one a reader or an editor of the files, and no more.

mod claude;
mod codex;
mod credential;
mod editor;
mod gemini;
mod mcp;
mod opencode;
mod output;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use url::Url;

use self::credential::{Credential, Logins};
use self::editor::Editor;
use self::output::Trouble;
use super::command::child;
use super::command::host::Host;
use super::tools::Toolbox;
use super::tree::Overlay;
use super::{Agent, Call, Env, unready};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::limits::MIB;
use crate::policy::{AgentKind, AgentSpec, Cli};
use crate::process::{Access, Capture, End, Finished, Launch, Scratch};

/// The events repeat the prompt and every tool result, so they outgrow an answer.
const EVENT_BYTES: usize = 32 * MIB;
const PROXIES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"];
const CERTIFICATES: [&str; 3] = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];
/// Comes first, since a leading `/` would be run as a command.
const OPENING: &str = "The repository, as it is after the change, is open to your read-only tools.";

/// All that differs between the CLIs.
trait Preset: Sync {
    fn program(&self) -> &'static str;
    /// The npm package, at the version that the preset is tested with.
    fn package(&self) -> &'static str;
    fn logins(&self, model: &str) -> Logins;
    fn plan(&self, question: Question<'_>) -> Result<Plan, Failure>;
    /// The final text in its events. Adds the tokens that they report to `usage`.
    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, Trouble>;
    /// Whether it reaches the repository through our own tools, and not by the disk.
    fn needs_tools(&self) -> bool {
        false
    }
    /// Whether a file in its HOME is needed to resume a session.
    fn is_session(&self, path: &str) -> bool;
    /// Whether a resumed session reports the tokens of its earlier runs again.
    fn counts_earlier_turns(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role<'a> {
    Reader,
    Editor { resume: Option<&'a str> },
}

impl Role<'_> {
    /// The arguments that resume its session, if it has one.
    fn resuming(self, flag: &str) -> Vec<String> {
        match self {
            Self::Editor { resume: Some(id) } => vec![flag.into(), id.into()],
            Self::Editor { resume: None } | Self::Reader => Vec::new(),
        }
    }
}

struct Question<'a> {
    role: Role<'a>,
    model: &'a str,
    base_url: Option<&'a str>,
    /// `None` when the CLI is to use its login.
    key: Option<&'a str>,
    prompt: String,
    schema: &'a Value,
    scratch: &'a Scratch,
}

/// How to start a CLI.
#[derive(Default)]
struct Plan {
    args: Vec<String>,
    env: Vec<(&'static str, String)>,
    /// Files for its HOME.
    files: Vec<(&'static str, String)>,
    input: String,
}

struct CliAgent {
    preset: &'static dyn Preset,
    program: PathBuf,
    model: String,
    base_url: Option<Url>,
    credential: Credential,
    env: Env,
    access: Access,
}

pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(find(spec, &Host::new(env))?))
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    find(spec, &Host::new(env)).map(Editor::new)
}

fn find(spec: &AgentSpec, host: &Host<'_>) -> Result<CliAgent, Failure> {
    let AgentKind::Cli { cli, base_url, key_env, env, read } = &spec.kind else {
        return Err(unready(format!("{} is not a CLI", spec.name)));
    };
    let preset: &'static dyn Preset = match cli {
        Cli::Claude => &claude::Claude,
        Cli::Codex => &codex::Codex,
        Cli::Gemini => &gemini::Gemini,
        Cli::Opencode => &opencode::Opencode,
    };
    let program = host.find(preset.program()).ok_or_else(|| {
        let (name, package) = (preset.program(), preset.package());
        unready(format!("`{name}` is not on PATH; run `npm install --global {package}`"))
    })?;
    let model = spec.model.to_string();
    let credential = preset.logins(&model).find(host, key_env.as_deref(), base_url.is_some())?;
    let mut access = host.access(Some(&program), read);
    access.read.extend(CERTIFICATES.iter().filter_map(|name| host.var(name)).map(PathBuf::from));
    let env = host.child_env(env.iter().map(String::as_str).chain(PROXIES).chain(CERTIFICATES));
    let base_url = base_url.clone();
    Ok(CliAgent { preset, program, model, base_url, credential, env, access })
}

#[async_trait]
impl Agent for CliAgent {
    async fn ask(&self, call: &Call<'_>, usage: &mut Usage) -> Result<String, Failure> {
        let mut head = Overlay::of(&call.workspace.head);
        let scratch = child::stage(&head, None).await?;
        let (prompt, tools) =
            (format!("{OPENING}\n\n{}", call.prompt.joined()), Toolbox::reading(&mut head));
        let finished = self.run(Role::Reader, prompt, call.schema, tools, &scratch).await;
        child::clear(scratch).await;
        self.answer(&finished?, usage)
    }
}

impl CliAgent {
    async fn run(
        &self,
        role: Role<'_>,
        prompt: String,
        schema: &Value,
        tools: Toolbox<'_>,
        scratch: &Scratch,
    ) -> Result<Finished, Failure> {
        let mut plan = self.preset.plan(Question {
            role,
            model: &self.model,
            base_url: self.base_url.as_ref().map(|url| url.as_str().trim_end_matches('/')),
            key: self.credential.key(),
            prompt,
            schema,
            scratch,
        })?;
        self.credential.add_to(&mut plan);
        for (path, content) in &plan.files {
            let path = scratch.home().join(path);
            // A login that the CLI has renewed is the one that still works.
            if path.exists() {
                continue;
            }
            let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
            folder.and_then(|()| fs::write(&path, content)).map_err(|it| child::unwritable(&it))?;
        }
        let mut env = self.env.clone();
        env.extend(plan.env.into_iter().map(|(name, value)| (name.into(), value.into())));
        // A change can be laid out as a bare repository, whose config would make git run a program.
        let git = [("COUNT", "1"), ("KEY_0", "safe.bareRepository"), ("VALUE_0", "explicit")];
        env.extend(git.map(|(name, value)| (format!("GIT_CONFIG_{name}").into(), value.into())));
        env.insert("GIT_CEILING_DIRECTORIES".into(), scratch.root().into());
        let mut access = self.access.clone();
        access
            .write
            .extend((role != Role::Reader && !self.preset.needs_tools()).then(|| scratch.work()));
        let launch = Launch {
            program: self.program.clone(),
            args: plan.args.into_iter().map(Into::into).collect(),
            env,
            input: plan.input.into_bytes(),
            access,
            capture: Capture::Answer { bytes: EVENT_BYTES },
        };
        let running = child::run(self.preset.program(), scratch, launch);
        if !self.preset.needs_tools() {
            return running.await;
        }
        let server = mcp::Server::open(scratch).map_err(|error| child::unwritable(&error))?;
        tokio::select! {
            finished = running => finished,
            error = server.serve(tools) => {
                let message = format!("cannot serve `{}` its tools: {error}", self.preset.program());
                Err(Failure::new(FailureKind::Unavailable, message))
            }
        }
    }

    fn answer(&self, finished: &Finished, usage: &mut Usage) -> Result<String, Failure> {
        let name = self.preset.program();
        let answer = match self.preset.read(&output::events(&finished.stdout), usage) {
            Ok(text) if finished.end == End::Exit(0) => Ok(text),
            Err(Trouble::Said(failure)) => Err(output::explain(name, &failure)),
            Err(Trouble::Unfinished) if finished.end == End::Exit(0) => {
                let message = format!("no final answer: {}", child::ending(name, finished));
                Err(Failure::new(FailureKind::CutOff, message))
            }
            Ok(_) | Err(Trouble::Unfinished) => {
                let (ending, package) = (child::ending(name, finished), self.preset.package());
                let message = format!("{ending} (rallygate is tested with {package})");
                Err(Failure::new(FailureKind::Unavailable, message))
            }
        };
        answer.map_err(|failure| self.credential.hide_in(failure))
    }
}

/// Fixed arguments, followed by `more`.
fn args<const N: usize>(fixed: &str, more: [&str; N]) -> Vec<String> {
    fixed.split_whitespace().chain(more).map(String::from).collect()
}

fn too_long(limit: &str) -> Failure {
    let message = format!("the prompt is over this CLI's limit of {limit}; lower `context_tokens`");
    Failure::new(FailureKind::PromptTooLarge, message)
}
