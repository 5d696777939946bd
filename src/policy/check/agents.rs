//! Checks one `[agents.NAME]` table, and knows the agents that need none.

use std::time::Duration;

use url::Url;

use super::connection::connection;
use super::values::{folders, login, money, variable, variables};
use crate::domain::ids::{AgentName, Model, Provider};
use crate::domain::money::Price;
use crate::policy::agent::{AgentKind, AgentSpec, Api, Cli, Output, Publish};
use crate::policy::effort::Effort;
use crate::policy::error::{Checked, PolicyError};
use crate::policy::file::{self, Text};
use crate::policy::prices::list_price;
use crate::policy::spanned::Spanned;

const TIMEOUT: Duration = Duration::from_secs(15 * 60);

struct Vendor {
    provider: &'static str,
    /// The usual variable for its key.
    key_env: &'static str,
}

fn vendor(api: Api) -> Vendor {
    match api {
        Api::Anthropic => Vendor { provider: "anthropic", key_env: "ANTHROPIC_API_KEY" },
        Api::OpenAi => Vendor { provider: "openai", key_env: "OPENAI_API_KEY" },
        Api::Gemini => Vendor { provider: "google", key_env: "GEMINI_API_KEY" },
    }
}

/// The agents of a policy that declares none: each vendor's API, then its CLI.
pub fn built_in() -> Vec<AgentSpec> {
    let vendors = [
        ("claude", "claude-code", Api::Anthropic, Cli::Claude, "claude-sonnet-5-6"),
        ("openai", "codex", Api::OpenAi, Cli::Codex, "gpt-5.6-terra"),
        ("gemini", "gemini-cli", Api::Gemini, Cli::Gemini, "gemini-pro-latest"),
    ];
    let spec = |name: &str, api, model: &str, kind| AgentSpec {
        name: AgentName::new(name),
        model: Model::new(model),
        provider: Provider::new(vendor(api).provider),
        kind,
        timeout: TIMEOUT,
        context_tokens: None,
        publish: Publish::Rallygate,
        price: list_price(&Model::new(model)),
        effort: None,
        is_replaceable: false,
        key_files: Vec::new(),
    };
    let apis = vendors.map(|(name, _, api, _, model)| {
        let kind = AgentKind::Api {
            api,
            base_url: None,
            key_env: Some(vendor(api).key_env.into()),
            tools: true,
            max_output_tokens: None,
            connection: Box::default(),
        };
        spec(name, api, model, kind)
    });
    let clis = vendors.map(|(_, name, api, cli, model)| {
        let kind = AgentKind::Cli { cli, base_url: None, key_env: None, env: vec![], read: vec![] };
        spec(name, api, model, kind)
    });
    [apis, clis].concat()
}

pub fn check(name: &Text, agent: &file::Agent) -> Checked<AgentSpec> {
    let word = name.get_ref();
    if word.is_empty() || !word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        let hint = "use letters, digits, `-`, `_` and `.`";
        return Err(PolicyError::at(name, format!("`{word}` cannot be an agent's name"), hint));
    }
    let kind = kind(name, agent)?;
    let model = match (&agent.model, &kind) {
        (Some(model), _) => model_name(model)?,
        (None, AgentKind::Command { .. }) => Model::new(word),
        (None, _) => {
            let hint = "add `model = \"...\"`, spelled as its provider spells it";
            return Err(PolicyError::at(name, format!("agent `{word}` has no model"), hint));
        }
    };
    Ok(AgentSpec {
        name: AgentName::new(word),
        provider: match &agent.provider {
            Some(provider) => Provider::new(provider.get_ref().trim()),
            None => default_provider(word, &model, &kind),
        },
        price: price(agent, &model)?,
        effort: effort(agent)?,
        model,
        kind,
        timeout: agent.timeout.map_or(TIMEOUT, |span| span.0),
        context_tokens: at_least(agent.context_tokens.as_ref(), 1000, "context_tokens")?,
        publish: publish(agent)?,
        is_replaceable: false,
        // Filled in once every agent is known.
        key_files: Vec::new(),
    })
}

fn kind(name: &Text, agent: &file::Agent) -> Checked<AgentKind> {
    let base_url = agent.base_url.as_ref().map(base_url).transpose()?;
    let key_env = agent.key_env.as_ref().map(variable).transpose()?;
    let (env, read) = (variables(agent.env.as_ref())?, folders(agent.read.as_ref()));
    if agent.api.is_none() {
        only_for(&agent.tools, "tools", "`api`")?;
        only_for(&agent.max_output_tokens, "max_output_tokens", "`api`")?;
        only_for(&agent.key_command, "key_command", "`api`")?;
        only_for(&agent.key_file, "key_file", "`api`")?;
        only_for(&agent.auth, "auth", "`api`")?;
        only_for(&agent.protocol, "protocol", "`api`")?;
        only_for(&agent.headers, "headers", "`api`")?;
        only_for(&agent.query, "query", "`api`")?;
        only_for(&agent.body, "body", "`api`")?;
    }
    if agent.command.is_none() {
        only_for(&agent.output, "output", "`command`")?;
        // A model has no tool to post with.
        only_for(&agent.author, "author", "`command`")?;
    }
    match (agent.api, agent.cli, &agent.command) {
        (Some(api), None, None) => {
            only_for(&agent.env, "env", "`command` and `cli`")?;
            only_for(&agent.read, "read", "`command` and `cli`")?;
            let connection = Box::new(connection(api, agent)?);
            // A vendor's key goes to another server only where the policy says so.
            let has_usual_key = base_url.is_none() && connection.renewed_key.is_none();
            Ok(AgentKind::Api {
                api,
                key_env: key_env.or_else(|| has_usual_key.then(|| vendor(api).key_env.into())),
                connection,
                base_url,
                tools: agent.tools.as_ref().is_none_or(|tools| *tools.get_ref()),
                max_output_tokens: at_least(
                    agent.max_output_tokens.as_ref(),
                    1,
                    "max_output_tokens",
                )?,
            })
        }
        (None, Some(cli), None) => Ok(AgentKind::Cli { cli, base_url, key_env, env, read }),
        (None, None, Some(command)) => {
            only_for(&agent.base_url, "base_url", "`api` and `cli`")?;
            only_for(&agent.key_env, "key_env", "`api` and `cli`")?;
            let mut words = command.get_ref().iter().map(|word| word.get_ref().clone());
            let program = words.next().filter(|program| !program.is_empty()).ok_or_else(|| {
                PolicyError::at(
                    command,
                    "`command` names no program",
                    "write [\"program\", \"argument\"]",
                )
            })?;
            let output = agent.output.as_ref().map_or(Output::Json, |output| *output.get_ref());
            Ok(AgentKind::Command { program, args: words.collect(), env, read, output })
        }
        _ => Err(PolicyError::at(
            name,
            format!("agent `{}` needs exactly one of `api`, `cli` and `command`", name.get_ref()),
            "for example, `api = \"anthropic\"`",
        )),
    }
}

fn only_for<T>(value: &Option<Spanned<T>>, key: &str, kinds: &str) -> Checked<()> {
    value.as_ref().map_or(Ok(()), |value| {
        Err(PolicyError::at(value, format!("`{key}` works only for {kinds} agents"), "remove it"))
    })
}

fn at_least(value: Option<&Spanned<u32>>, least: u32, key: &str) -> Checked<Option<u32>> {
    match value {
        Some(value) if *value.get_ref() < least => Err(PolicyError::at(
            value,
            format!("`{key}` is too small"),
            format!("give at least {least}"),
        )),
        _ => Ok(value.map(|value| *value.get_ref())),
    }
}

/// A model's name starts the comment that its seat posts, so it must not read as a command or a
/// mention there.
fn model_name(model: &Text) -> Checked<Model> {
    let name = model.get_ref().trim();
    let is_plain = |c: char| c.is_alphanumeric() || "-_.:/@+[] ".contains(c);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain) && !name.contains(" @")
    {
        return Ok(Model::new(name));
    }
    let hint = "start with a letter or digit, then use those and - _ . : / @ +";
    Err(PolicyError::at(model, format!("`{name}` cannot be a model's name"), hint))
}

fn base_url(text: &Text) -> Checked<Url> {
    let url = Url::parse(text.get_ref().trim()).ok();
    let is_plain = |url: &Url| !url.authority().contains('@') && url.query().is_none();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)).ok_or_else(|| {
        let hint = "write it as \"http://localhost:8080/v1\"; a key belongs in the `key_env` \
                    variable, and parameters in `query`";
        PolicyError::at(text, "`base_url` is not a plain http or https URL", hint)
    })
}

/// Whoever receives the code: the vendor, the host of a custom server, or a command itself.
fn default_provider(name: &str, model: &Model, kind: &AgentKind) -> Provider {
    Provider::new(match kind {
        AgentKind::Api { base_url: Some(url), .. } | AgentKind::Cli { base_url: Some(url), .. } => {
            url.authority()
        }
        AgentKind::Api { api, .. } => vendor(*api).provider,
        AgentKind::Cli { cli: Cli::Claude, .. } => vendor(Api::Anthropic).provider,
        AgentKind::Cli { cli: Cli::Codex, .. } => vendor(Api::OpenAi).provider,
        AgentKind::Cli { cli: Cli::Gemini, .. } => vendor(Api::Gemini).provider,
        AgentKind::Cli { cli: Cli::Opencode, .. } => {
            model.as_ref().split_once('/').map_or(name, |(provider, _)| provider)
        }
        AgentKind::Command { .. } => name,
    })
}

fn publish(agent: &file::Agent) -> Checked<Publish> {
    let itself = agent.publish.as_ref().filter(|who| *who.get_ref() == file::Publish::Itself);
    match (itself, &agent.author) {
        (Some(_), Some(author)) => Ok(Publish::Itself { author: login(author)? }),
        (None, None) => Ok(Publish::Rallygate),
        (Some(publish), None) => Err(PolicyError::at(
            publish,
            "`publish = \"self\"` needs `author`",
            "add `author = \"LOGIN\"`: the account that posts its marker comment",
        )),
        (None, Some(author)) => Err(PolicyError::at(
            author,
            "`author` works only with `publish = \"self\"`",
            "add that, or remove it",
        )),
    }
}

/// Refuses a level that the vendor's API does not have. Other APIs vary by model.
fn effort(agent: &file::Agent) -> Checked<Option<Effort>> {
    let Some(written) = &agent.effort else { return Ok(None) };
    let levels = match (agent.api, agent.cli) {
        (Some(Api::Anthropic), _) | (_, Some(Cli::Claude)) => Effort::Low..=Effort::Max,
        (Some(Api::Gemini), _) | (_, Some(Cli::Gemini)) => Effort::Minimal..=Effort::XHigh,
        _ => Effort::None..=Effort::Max,
    };
    let effort = *written.get_ref();
    if effort == Effort::Auto || levels.contains(&effort) {
        return Ok(Some(effort));
    }
    let known = Effort::LEVELS.into_iter().filter(|level| levels.contains(level));
    let hint = format!("use auto, {}", known.map(Effort::name).collect::<Vec<_>>().join(", "));
    Err(PolicyError::at(written, format!("this vendor's models have no effort `{effort}`"), hint))
}

fn price(agent: &file::Agent, model: &Model) -> Checked<Option<Price>> {
    Ok(match &agent.price {
        Some(price) => Some(Price {
            input: money(&price.input)?,
            cache_write: money(price.cache_write.as_ref().unwrap_or(&price.input))?,
            cached: money(price.cached.as_ref().unwrap_or(&price.input))?,
            output: money(&price.output)?,
        }),
        // A command reports no tokens, so it is free.
        None if agent.command.is_some() => Some(Price::default()),
        // Another server has its own prices, whatever it calls its models.
        None if agent.base_url.is_some() => None,
        None => list_price(model),
    })
}
