//! Checks how an agent reaches its server, and that its secrets go to no child process.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::values::variable_named;
use crate::policy::agent::{AgentSpec, Api};
use crate::policy::connection::{Connection, HeaderValue, Protocol, RenewedKey};
use crate::policy::error::{Checked, PolicyError};
use crate::policy::file::{self, File};
use crate::policy::spanned::Spanned;

/// Fields that carry the task, or that rallygate must control to read the reply.
const OWN_FIELDS: [&str; 12] = [
    "model",
    "messages",
    "input",
    "contents",
    "system",
    "instructions",
    "systemInstruction",
    "tools",
    "stream",
    "store",
    "previous_response_id",
    "conversation",
];
const OWN_HEADERS: [&str; 4] = ["host", "content-length", "content-type", "transfer-encoding"];
/// A header or query parameter whose name ends like this carries a secret.
const SECRET_ENDINGS: [&str; 6] = ["authorization", "auth", "key", "token", "secret", "cookie"];
/// With these, a process in GitHub Actions can log in wherever a `key_command` does.
const OIDC_VARIABLES: [&str; 2] =
    ["ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL"];

pub fn connection(api: Api, agent: &file::Agent) -> Checked<Connection> {
    Ok(Connection {
        protocol: protocol(api, agent)?,
        auth: agent.auth.as_ref().map(|auth| *auth.get_ref()),
        renewed_key: renewed_key(agent)?,
        headers: agent.headers.as_ref().map(headers).transpose()?.unwrap_or_default(),
        query: agent.query.as_ref().map(query).transpose()?.unwrap_or_default(),
        body: agent.body.as_ref().map(body).transpose()?.unwrap_or_default(),
    })
}

fn protocol(api: Api, agent: &file::Agent) -> Checked<Option<Protocol>> {
    let Some(protocol) = &agent.protocol else { return Ok(None) };
    let (message, hint) = match (api, protocol.get_ref()) {
        (Api::OpenAi, Protocol::Vertex) => (
            "`vertex` is a protocol for the `anthropic` and `gemini` APIs",
            "write \"responses\" or \"chat\", or change `api`",
        ),
        (Api::Anthropic | Api::Gemini, Protocol::Responses | Protocol::Chat) => {
            ("this protocol belongs to `api = \"openai\"`", "remove it, or change `api`")
        }
        (_, Protocol::Vertex) if !names_a_vertex_location(agent) => (
            "Vertex AI needs a `base_url` that names your project and location",
            "write it as \"https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global\"",
        ),
        (_, protocol) => return Ok(Some(*protocol)),
    };
    Err(PolicyError::at(protocol, message, hint))
}

fn names_a_vertex_location(agent: &file::Agent) -> bool {
    agent.base_url.as_ref().is_some_and(|url| {
        let mut names = url.get_ref().trim().trim_end_matches('/').rsplit('/');
        names.nth(1) == Some("locations")
    })
}

fn renewed_key(agent: &file::Agent) -> Checked<Option<RenewedKey>> {
    let (message, hint) =
        ("the key has more than one source", "keep one of `key_env`, `key_command` and `key_file`");
    match (&agent.key_env, &agent.key_command, &agent.key_file) {
        (_, None, None) => Ok(None),
        (None, Some(command), None) => {
            let mut words = command.get_ref().iter().map(|word| word.get_ref().clone());
            // A relative path would name a file of the change, which must not run unconfined.
            let is_installed =
                |name: &String| !name.is_empty() && (name.starts_with('/') || !name.contains('/'));
            let program = words.next().filter(is_installed).ok_or_else(|| {
                let hint = "start with a program on PATH, or an absolute path";
                PolicyError::at(command, "`key_command` names no installed program", hint)
            })?;
            Ok(Some(RenewedKey::Command { program, args: words.collect() }))
        }
        (None, None, Some(file)) => {
            let path = file.get_ref().trim();
            if !path.starts_with('/') && !path.starts_with("~/") {
                let hint =
                    "start it with `/` or `~/`; a file in the repository is no place for a key";
                return Err(PolicyError::at(file, "`key_file` is not an absolute path", hint));
            }
            Ok(Some(RenewedKey::File(path.into())))
        }
        (_, Some(command), _) => Err(PolicyError::at(command, message, hint)),
        (_, _, Some(file)) => Err(PolicyError::at(file, message, hint)),
    }
}

fn carries_a_secret(name: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// No error repeats a value, which may be a secret that was pasted by mistake.
fn headers(
    table: &Spanned<BTreeMap<String, HeaderValue>>,
) -> Checked<BTreeMap<String, HeaderValue>> {
    let mut headers = BTreeMap::new();
    for (name, value) in table.get_ref() {
        let error = |message: &str, hint: &str| {
            Err(PolicyError::at(table, format!("the header `{name}` {message}"), hint))
        };
        let name = name.trim().to_lowercase();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        {
            return error("has no valid name", "use letters, digits and `-`");
        } else if OWN_HEADERS.contains(&name.as_str()) {
            return error("is set by rallygate", "remove it");
        }
        let value = match value {
            HeaderValue::Secret { env } => HeaderValue::Secret { env: variable_named(env, table)? },
            HeaderValue::Text(_) if carries_a_secret(&name) => {
                let hint = "put its value in a variable, and write `{ env = \"VARIABLE\" }`";
                return error("holds a secret, which must not be in the policy", hint);
            }
            HeaderValue::Text(text) if text.contains(|c: char| !matches!(c, ' '..='~')) => {
                return error("has a character that no header may have", "use plain ASCII");
            }
            HeaderValue::Text(text) => HeaderValue::Text(text.trim().into()),
        };
        headers.insert(name, value);
    }
    Ok(headers)
}

fn query(table: &Spanned<BTreeMap<String, String>>) -> Checked<BTreeMap<String, String>> {
    match table.get_ref().keys().find(|name| carries_a_secret(name)) {
        Some(name) => Err(PolicyError::at(
            table,
            format!("the parameter `{name}` holds a secret, which must not be in the policy"),
            "send it in a header, with `key_env` or `headers`",
        )),
        None => Ok(table.get_ref().clone()),
    }
}

type Fields = serde_json::Map<String, serde_json::Value>;

fn body(table: &Spanned<Fields>) -> Checked<Fields> {
    match table.get_ref().keys().find(|name| OWN_FIELDS.contains(&name.as_str())) {
        Some(name) => Err(PolicyError::at(
            table,
            format!("the field `{name}` is set by rallygate"),
            "remove it from `body`",
        )),
        None => Ok(table.get_ref().clone()),
    }
}

pub fn key_files(agents: &[AgentSpec]) -> Vec<String> {
    let keys = agents.iter().filter_map(|agent| agent.connection()?.renewed_key.as_ref());
    let files = keys.filter_map(|key| match key {
        RenewedKey::File(path) => Some(path.clone()),
        RenewedKey::Command { .. } => None,
    });
    files.collect()
}

/// Refuses an `env` list that would pass a connection's secret to a command, a CLI or a check.
pub fn keep_secrets_from_children(file: &File, agents: &[AgentSpec]) -> Checked<()> {
    let lists = file.agents.values().flat_map(|agent| &agent.env).chain(&file.fix.env);
    for word in lists.flat_map(|list| list.get_ref()) {
        let name = word.get_ref().trim();
        let needs_it = |connection: &Connection| {
            let logs_in = matches!(connection.renewed_key, Some(RenewedKey::Command { .. }));
            connection.header_variables().any(|it| it == name)
                || (logs_in && OIDC_VARIABLES.contains(&name))
        };
        if let Some(agent) = agents.iter().find(|agent| agent.connection().is_some_and(needs_it)) {
            let message = format!("`{name}` holds a secret of agent `{}`", agent.name);
            return Err(PolicyError::at(word, message, "take it out of this `env` list"));
        }
    }
    Ok(())
}
