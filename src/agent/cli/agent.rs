//! Runs an agent CLI once: finds its program and credential, starts it confined, reads its answer.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use secrecy::ExposeSecret as _;
use serde_json::Value;
use url::Url;

use super::credential::Credential;
use super::output::{self, NoAnswer};
use super::preset::{CliMode, Invocation, Preset};
use super::{claude, codex, gemini, mcp, opencode};
use crate::agent::command::child;
use crate::agent::command::host::Host;
use crate::agent::interface::{Activity, Agent, Call, Env, unready};
use crate::agent::tools::Toolbox;
use crate::agent::tree::Overlay;
use crate::domain::finding::{Failure, FailureKind, LostAbility, Usage};
use crate::domain::limits::MIB;
use crate::policy::{AgentKind, AgentSpec, Cli, Effort};
use crate::process::{Access, Capture, End, Finished, Launch, Scratch};

/// The most that a CLI may print. Its events repeat the prompt and every tool result.
const EVENT_BYTES: usize = 32 * MIB;
const PROXIES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"];
const CERTIFICATES: [&str; 3] = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];
/// Starts every prompt, because a CLI would run a prompt that starts with `/` as a command.
const OPENING: &str = "The repository, as it is after the change, is open to your read-only tools.";

pub struct CliAgent {
    pub preset: &'static dyn Preset,
    program: PathBuf,
    model: String,
    base_url: Option<Url>,
    pub credential: Credential,
    env: Env,
    access: Access,
    /// Whether the policy sets the effort.
    is_effort_asked: bool,
    is_effort_refused: AtomicBool,
}

/// What one run is asked.
pub struct Job<'a> {
    pub mode: CliMode<'a>,
    pub prompt: String,
    pub schema: &'a Value,
    pub effort: Option<Effort>,
}

pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(find(spec, &Host::new(env))?))
}

pub fn find(spec: &AgentSpec, host: &Host<'_>) -> Result<CliAgent, Failure> {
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
    let credential =
        preset.logins(&model).find(host, key_env.as_deref(), base_url.is_some(), env)?;
    let mut access = host.access(Some(&program), read, &spec.key_files);
    access.read.extend(CERTIFICATES.iter().filter_map(|name| host.var(name)).map(PathBuf::from));
    let env = host.child_env(env.iter().map(String::as_str).chain(PROXIES).chain(CERTIFICATES));
    let base_url = base_url.clone();
    Ok(CliAgent {
        preset,
        program,
        model,
        base_url,
        credential,
        env,
        access,
        is_effort_asked: spec.asked_effort().is_some(),
        is_effort_refused: AtomicBool::new(false),
    })
}

#[async_trait]
impl Agent for CliAgent {
    async fn ask(&self, call: &Call<'_>, activity: &mut Activity) -> Result<String, Failure> {
        loop {
            let mut head = Overlay::of(&call.workspace.head);
            let scratch = child::stage(&head, None).await?;
            let job = Job {
                mode: CliMode::Reader,
                prompt: format!("{OPENING}\n\n{}", call.prompt.joined()),
                schema: call.schema,
                effort: self.choose_effort(call.effort, activity),
            };
            let finished = self.run(job, Toolbox::reading(&mut head), &scratch).await;
            child::clear(scratch).await;
            let answer = self.answer(&finished?, &mut activity.usage);
            if !self.gives_up_effort(&answer, activity) {
                return answer;
            }
        }
    }
}

impl CliAgent {
    /// The effort to pass to the CLI, which is also noted in `activity`.
    pub fn choose_effort(&self, wanted: Option<Effort>, activity: &mut Activity) -> Option<Effort> {
        let is_passed_on = |name| self.env.contains_key(OsStr::new(name));
        let is_set_elsewhere =
            !self.is_effort_asked && self.preset.effort_variable().is_some_and(is_passed_on);
        let is_refused = self.is_effort_refused.load(Ordering::Relaxed);
        if is_refused && self.is_effort_asked {
            activity.lost = vec![LostAbility::EffortRefused];
        }
        activity.effort = if is_refused || is_set_elsewhere { None } else { wanted };
        activity.effort
    }

    /// Whether the run failed for its effort. If so, later runs go without.
    pub fn gives_up_effort(&self, answer: &Result<String, Failure>, activity: &Activity) -> bool {
        let Err(failure) = answer else { return false };
        let is_refused = activity.effort.is_some() && output::objects_to_effort(failure);
        if is_refused {
            tracing::warn!("asking again without an effort, because {failure}");
            self.is_effort_refused.store(true, Ordering::Relaxed);
        }
        is_refused
    }

    pub async fn run(
        &self,
        Job { mode, prompt, schema, effort }: Job<'_>,
        tools: Toolbox<'_>,
        scratch: &Scratch,
    ) -> Result<Finished, Failure> {
        let mut plan = self.preset.plan(Invocation {
            mode,
            model: &self.model,
            base_url: self.base_url.as_ref().map(|url| url.as_str().trim_end_matches('/')),
            key: self.credential.key(),
            uses_cloud: matches!(self.credential, Credential::Cloud),
            effort,
            prompt,
            schema,
            scratch,
        })?;
        match &self.credential {
            // The preset has put the key where its CLI wants it.
            Credential::Key(_) | Credential::Cloud => {}
            Credential::Token { variable, value } => {
                plan.env.push((variable, value.expose_secret().into()))
            }
            Credential::File { path, content } => {
                plan.files.push((path, content.expose_secret().into()))
            }
        }
        for (path, content) in &plan.files {
            let path = scratch.home().join(path);
            // Keep a login that the CLI refreshed in an earlier run: our copy may no longer work.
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
        if mode != CliMode::Reader && !self.preset.uses_mcp() {
            access.write.push(scratch.work());
        }
        let launch = Launch {
            program: self.program.clone(),
            args: plan.args.into_iter().map(Into::into).collect(),
            env,
            input: plan.input.into_bytes(),
            access,
            capture: Capture::Answer { bytes: EVENT_BYTES },
        };
        let running = child::run(self.preset.program(), scratch, launch);
        if !self.preset.uses_mcp() {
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

    pub fn answer(&self, finished: &Finished, usage: &mut Usage) -> Result<String, Failure> {
        let name = self.preset.program();
        let answer = match self.preset.read(&output::events(&finished.stdout), usage) {
            Ok(text) if finished.end == End::Exit(0) => Ok(text),
            Err(NoAnswer::Failed(failure)) => Err(output::explain(name, &failure)),
            Err(NoAnswer::Unfinished) if finished.end == End::Exit(0) => {
                let message = format!("no final answer: {}", child::ending(name, finished));
                Err(Failure::new(FailureKind::CutOff, message))
            }
            Ok(_) | Err(NoAnswer::Unfinished) => {
                let (ending, package) = (child::ending(name, finished), self.preset.package());
                let message = format!("{ending} (rallygate is tested with {package})");
                Err(Failure::new(FailureKind::Unavailable, message))
            }
        };
        answer.map_err(|failure| self.credential.hide_in(failure))
    }
}
