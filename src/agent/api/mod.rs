//! Models behind the Anthropic, OpenAI-compatible and Gemini HTTP APIs.

mod abilities;
mod anthropic;
mod conversation;
mod editor;
mod gemini;
mod memory;
mod openai;
pub(super) mod problem;
mod receive;
mod server;
mod sse;
#[cfg(test)]
mod tests;
mod wire;

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use url::Url;

use self::conversation::Conversation;
use self::editor::Editor;
use self::memory::Memory;
use self::server::{Key, Server};
use self::wire::Dialect;
use super::tools::Toolbox;
use super::tree::Overlay;
use super::{Agent, Call, Env, unready};
use crate::domain::finding::{Failure, Usage};
use crate::domain::ids::Model;
use crate::policy::{AgentKind, AgentSpec, Api};

struct ApiAgent {
    server: Server,
    at_home: bool,
    model: Model,
    timeout: Duration,
    tools: bool,
    context_tokens: Option<u32>,
    max_output_tokens: Option<u32>,
}

pub fn prepare(spec: &AgentSpec, env: &Env) -> Result<Arc<dyn Agent>, Failure> {
    Ok(Arc::new(connect(spec, env)?))
}

pub fn editor(spec: &AgentSpec, env: &Env) -> Result<Editor, Failure> {
    if matches!(spec.kind, AgentKind::Api { tools: false, .. }) {
        return Err(unready(format!(
            "{0} cannot edit files without tools; remove `tools = false` from [agents.{0}], or \
             name another agent in [fix]",
            spec.name
        )));
    }
    connect(spec, env).map(Editor::new)
}

fn connect(spec: &AgentSpec, env: &Env) -> Result<ApiAgent, Failure> {
    let AgentKind::Api { api, base_url, key_env, tools, max_output_tokens } = &spec.kind else {
        return Err(unready(format!("{} is not a model API", spec.name)));
    };
    let dialect: &'static dyn Dialect = match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenAi => &openai::OpenAi,
        Api::Gemini => &gemini::Gemini,
    };
    let home = Url::parse(dialect.home()).map_err(|error| unready(error.to_string()))?;
    let key = key_env.as_deref().map(|variable| key(variable, env)).transpose()?;
    Ok(ApiAgent {
        at_home: base_url.as_ref().is_none_or(|url| url.origin() == home.origin()),
        server: Server {
            agent: spec.name.clone(),
            dialect,
            base: base_url.clone().unwrap_or(home),
            key,
        },
        model: spec.model.clone(),
        timeout: spec.timeout,
        tools: *tools,
        context_tokens: spec.context_tokens,
        max_output_tokens: *max_output_tokens,
    })
}

fn key(variable: &str, env: &Env) -> Result<Key, Failure> {
    let value = env.get(OsStr::new(variable)).map(|value| value.to_string_lossy());
    // CI systems turn a secret that a job may not have into an empty variable.
    match value.as_deref().unwrap_or_default().trim() {
        "" => Err(unready(format!(
            "{variable} is not set; set it to the provider's API key (in CI, as a secret that \
             this job receives)"
        ))),
        key if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(unready(format!(
            "{variable} holds a space, a line break or another character that no API key has; \
             set it to the key alone"
        ))),
        key => Ok(Key { variable: variable.into(), value: key.into() }),
    }
}

#[async_trait]
impl Agent for ApiAgent {
    async fn ask(&self, call: &Call<'_>, usage: &mut Usage) -> Result<String, Failure> {
        let (mut memory, mut head) =
            (Memory::new(self, call.prompt.clone()), Overlay::of(&call.workspace.head));
        Conversation::new(self, &mut memory, call.schema, Toolbox::reading(&mut head))
            .answer(usage)
            .await
    }
}
