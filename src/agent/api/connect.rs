//! Turns an agent's settings and the environment into a client for its server.

use std::ffi::OsStr;
use std::time::Duration;

use url::Url;

use super::server::{Key, Server};
use super::wire::Dialect;
use super::{anthropic, gemini, openai};
use crate::agent::interface::{Env, unready};
use crate::domain::finding::Failure;
use crate::domain::ids::Model;
use crate::policy::{AgentKind, AgentSpec, Api};

pub struct ApiAgent {
    pub server: Server,
    pub is_vendor: bool,
    pub model: Model,
    pub timeout: Duration,
    pub tools: bool,
    pub context_tokens: Option<u32>,
    pub max_output_tokens: Option<u32>,
}

pub fn connect(spec: &AgentSpec, env: &Env) -> Result<ApiAgent, Failure> {
    let AgentKind::Api { api, base_url, key_env, tools, max_output_tokens } = &spec.kind else {
        return Err(unready(format!("{} is not a model API", spec.name)));
    };
    let dialect: &'static dyn Dialect = match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::OpenAi => &openai::OpenAi,
        Api::Gemini => &gemini::Gemini,
    };
    let vendor = Url::parse(dialect.vendor_url()).map_err(|error| unready(error.to_string()))?;
    let key = key_env.as_deref().map(|variable| key(variable, env)).transpose()?;
    Ok(ApiAgent {
        is_vendor: base_url.as_ref().is_none_or(|url| url.origin() == vendor.origin()),
        server: Server {
            agent: spec.name.clone(),
            dialect,
            base: base_url.clone().unwrap_or(vendor),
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
