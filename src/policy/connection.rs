//! How a model API is reached through a cloud or a gateway.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The default is what the API's own vendor expects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    pub protocol: Option<Protocol>,
    pub auth: Option<Auth>,
    /// Set only if the agent has no `key_env`.
    pub renewed_key: Option<RenewedKey>,
    pub headers: BTreeMap<String, HeaderValue>,
    pub query: BTreeMap<String, String>,
    /// Merged into the body of every request.
    pub body: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Responses,
    Chat,
    Vertex,
}

/// The header that carries the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Auth {
    Bearer,
    ApiKey,
}

/// Where a key comes from that may expire during a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RenewedKey {
    /// An absolute path, or one that starts with `~`.
    File(String),
    /// An installed program that prints the key.
    Command { program: String, args: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a text, or { env = \"VARIABLE\" }")]
pub enum HeaderValue {
    Text(String),
    Secret {
        /// The variable that holds the value.
        env: String,
    },
}

impl Connection {
    /// The variables whose values go into headers.
    pub fn header_variables(&self) -> impl Iterator<Item = &str> {
        self.headers.values().filter_map(|value| match value {
            HeaderValue::Secret { env } => Some(env.as_str()),
            HeaderValue::Text(_) => None,
        })
    }
}
