//! Gets the key for a request: from a variable, a file, or a command that renews it.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use secrecy::{ExposeSecret as _, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::agent::command::host::Host;
use crate::agent::interface::{Env, unready};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::text::{self, clip};
use crate::policy::{AgentSpec, FORGE_SECRETS, RenewedKey};

/// Tokens from an OIDC login may live for only a few minutes.
const RENEW_AFTER: Duration = Duration::from_mins(4);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
/// In what a failed command printed, a word of this length may be a token.
const TOKEN_CHARS: usize = 32;

pub enum Key {
    Fixed(SecretString),
    File(PathBuf),
    Command(KeyCommand),
}

pub struct KeyCommand {
    program: PathBuf,
    args: Vec<String>,
    env: Env,
    /// Locked while the command runs, so that calls at the same time share one run.
    last: Mutex<Option<Issued>>,
}

struct Issued {
    key: SecretString,
    at: Instant,
}

impl Key {
    /// `None` if the agent has no key. Fails if the variable, the file or the program is missing.
    pub fn of(spec: &AgentSpec, env: &Env) -> Result<Option<Self>, Failure> {
        let host = Host::new(env);
        let correct = |setting| format!("correct `{setting}` in [agents.{}]", spec.name);
        let key = match spec.connection().and_then(|it| it.renewed_key.as_ref()) {
            None => return spec.key_env().map(|name| from_variable(name, &host)).transpose(),
            Some(RenewedKey::File(name)) => {
                let path = host.expand(name);
                if !path.is_file() {
                    let remedy = correct("key_file");
                    return Err(unready(format!(
                        "there is no file {name}; log in first, or {remedy}"
                    )));
                }
                Self::File(path)
            }
            Some(RenewedKey::Command { program, args }) => {
                let found = host.find(program).ok_or_else(|| {
                    let remedy = correct("key_command");
                    unready(format!("cannot find the program `{program}`; install it, or {remedy}"))
                })?;
                let mut env = env.clone();
                env.retain(|name, _| !FORGE_SECRETS.iter().any(|secret| name == secret));
                let (args, last) = (args.clone(), Mutex::default());
                Self::Command(KeyCommand { program: found, args, env, last })
            }
        };
        Ok(Some(key))
    }

    pub async fn current(&self, spec: &AgentSpec) -> Result<SecretString, Failure> {
        let (setting, key) = match self {
            Self::Fixed(key) => return Ok(key.clone()),
            Self::Command(command) => ("key_command", command.current().await),
            Self::File(path) => {
                let content =
                    std::fs::read(path).map_err(|error| format!("cannot be read: {error}"));
                ("key_file", content.and_then(|bytes| only_word(&bytes)))
            }
        };
        key.map_err(|why| {
            let message = format!("the `{setting}` of [agents.{}] {why}", spec.name);
            Failure::new(FailureKind::Unauthorized, message)
        })
    }

    /// Forgets a key that the server refused. Returns whether the next one may differ.
    pub async fn expire(&self, refused: &SecretString) -> bool {
        if let Self::Command(command) = self {
            let is_refused =
                |last: &mut Issued| last.key.expose_secret() == refused.expose_secret();
            command.last.lock().await.take_if(is_refused);
        }
        !matches!(self, Self::Fixed(_))
    }
}

impl KeyCommand {
    async fn current(&self) -> Result<SecretString, String> {
        let mut last = self.last.lock().await;
        if let Some(last) = last.as_ref().filter(|last| last.at.elapsed() < RENEW_AFTER) {
            return Ok(last.key.clone());
        }
        let key = self.run().await?;
        *last = Some(Issued { key: key.clone(), at: Instant::now() });
        Ok(key)
    }

    /// It needs the user's cloud login, so it is not confined. It starts in `/`, since our own
    /// working folder may hold the change, whose files it must not load.
    async fn run(&self) -> Result<SecretString, String> {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env).current_dir("/");
        command.stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(COMMAND_TIMEOUT, command.output()).await;
        let output = output
            .map_err(|_| "did not end within a minute; it must not wait for input")?
            .map_err(|error| format!("could not be started: {error}"))?;
        if !output.status.success() {
            let said = without_tokens(&output.stderr);
            return Err(format!(
                "failed ({}): {said}; check the login that it needs",
                output.status
            ));
        }
        only_word(&output.stdout)
    }
}

fn from_variable(variable: &str, host: &Host<'_>) -> Result<Key, Failure> {
    // CI systems turn a secret that a job may not have into an empty variable.
    let value = host.var(variable).unwrap_or_default().as_encoded_bytes();
    if value.trim_ascii().is_empty() {
        return Err(unready(format!(
            "{variable} is not set; set it to the provider's API key (in CI, as a secret that \
             this job receives)"
        )));
    }
    only_word(value).map(Key::Fixed).map_err(|_| {
        unready(format!(
            "{variable} holds a space, a line break or another character that no API key has; \
             set it to the key alone"
        ))
    })
}

/// The error completes a sentence about the key's source.
fn only_word(bytes: &[u8]) -> Result<SecretString, String> {
    match String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim() {
        "" => Err("gave no key; it must give the key alone".into()),
        key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(key.into()),
        _ => Err("gave more than one word; it must give the key alone".into()),
    }
}

/// The last lines of a command's stderr. They may be posted, so long words are left out.
fn without_tokens(stderr: &[u8]) -> String {
    let said = text::escape(stderr);
    let lines: Vec<&str> = said.trim().lines().collect();
    let words = lines[lines.len().saturating_sub(3)..].iter().flat_map(|it| it.split_whitespace());
    let shown = words.map(|word| if word.len() < TOKEN_CHARS { word } else { "[…]" });
    clip(&shown.collect::<Vec<_>>().join(" "), 300).into_owned()
}
