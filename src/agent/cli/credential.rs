//! Picks what a CLI signs in with: a key from our environment, or else its user's login.

use secrecy::{ExposeSecret as _, SecretString};
use serde_json::{Value, json};

use crate::agent::command::host::Host;
use crate::agent::interface::unready;
use crate::domain::finding::Failure;

/// A placeholder, since the CLIs insist on a key even where the server wants none.
const NO_KEY: &str = "rallygate-has-no-key";

/// Where one CLI's credentials are.
pub struct Logins {
    /// The usual variables for an API key, the preferred one first.
    pub keys: Vec<String>,
    /// Variables that make the CLI sign in to a cloud, with that cloud's own credentials.
    pub cloud_switches: &'static [&'static str],
    /// A variable that holds a login.
    pub token: Option<&'static str>,
    /// The variable that moves the login's folder elsewhere.
    pub folder_variable: &'static str,
    /// That folder's usual path, relative to HOME.
    pub folder: &'static str,
    /// The login file's usual path, relative to HOME.
    pub file: &'static str,
    /// For a file of several logins, the only one to copy.
    pub entry: Option<String>,
    /// The command that logs in.
    pub command: &'static str,
}

pub enum Credential {
    /// The CLI finds a cloud's credentials in the variables and folders that the policy passes on.
    Cloud,
    Key(SecretString),
    Token {
        variable: &'static str,
        value: SecretString,
    },
    File {
        path: &'static str,
        content: SecretString,
    },
}

impl Logins {
    pub fn find(
        &self,
        host: &Host<'_>,
        key_env: Option<&str>,
        has_own_server: bool,
        passed: &[String],
    ) -> Result<Credential, Failure> {
        let secret = |name: &str| {
            let value = host.var(name)?.to_str()?.trim();
            (!value.is_empty()).then(|| SecretString::from(value))
        };
        if let Some(name) = key_env {
            let missing =
                || unready(format!("{name} is not set; set it to the provider's API key"));
            return secret(name).map(Credential::Key).ok_or_else(missing);
        }
        let is_on = |name: &&str| {
            passed.iter().any(|it| it == name)
                && host.var(name).is_some_and(|it| it != "0" && it != "false")
        };
        if self.cloud_switches.iter().any(is_on) {
            return Ok(Credential::Cloud);
        }
        if let Some(key) = self.keys.iter().find_map(|name| secret(name)) {
            return Ok(Credential::Key(key));
        }
        // A saved login must never be sent to a server other than its vendor's.
        if has_own_server {
            return Ok(Credential::Key(NO_KEY.into()));
        }
        let token = |variable| Some(Credential::Token { variable, value: secret(variable)? });
        self.token.and_then(token).or_else(|| self.saved(host)).ok_or_else(|| {
            let (keys, command) = (self.keys.join(" or "), self.command);
            unready(format!("there is no key and no login; set {keys}, or run `{command}`"))
        })
    }

    fn saved(&self, host: &Host<'_>) -> Option<Credential> {
        let (variable, folder) = (self.folder_variable, self.folder);
        let name = self.file.strip_prefix(folder)?.trim_start_matches('/');
        let bytes = std::fs::read(host.folder(variable, folder)?.join(name)).ok()?;
        let mut login: Value = serde_json::from_slice(&bytes).ok()?;
        if let Some(entry) = &self.entry {
            login = json!({entry: login.get(entry).filter(|it| it.is_object())?});
        }
        let is_filled = login.as_object().is_some_and(|fields| !fields.is_empty());
        is_filled.then(|| Credential::File { path: self.file, content: login.to_string().into() })
    }
}

impl Credential {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key.expose_secret()),
            Self::Cloud | Self::Token { .. } | Self::File { .. } => None,
        }
    }

    /// The place of a copied login in the child's HOME.
    pub fn file(&self) -> Option<&'static str> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Cloud | Self::Key(_) | Self::Token { .. } => None,
        }
    }

    /// Removes the secret from a message, since a server may repeat a key that it refuses.
    pub fn hide_in(&self, failure: Failure) -> Failure {
        let (Self::Key(secret) | Self::Token { value: secret, .. }) = self else { return failure };
        Failure::new(failure.kind, failure.message.replace(secret.expose_secret(), "[key]"))
    }
}
