//! The process's environment, read once. An empty variable counts as unset.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::domain::secrets::Secrets;

#[derive(Clone)]
pub struct Env {
    variables: BTreeMap<OsString, OsString>,
    secrets: Secrets,
}

impl Env {
    pub fn of_process() -> Self {
        let variables = std::env::vars_os()
            .filter(|(_, value)| !value.as_encoded_bytes().trim_ascii().is_empty());
        let mut env = Self { variables: variables.collect(), secrets: Secrets::default() };
        env.secrets = Secrets::among(env.texts());
        env
    }

    /// The variable's value, without the white space that pasting can leave around it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(std::ffi::OsStr::new(name))?.to_str().map(str::trim)
    }

    /// The variables whose name and value are UTF-8.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?.trim())))
    }

    pub fn all(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.variables.clone().into_iter()
    }

    /// Whether we run in a job of GitHub Actions or Gitea Actions.
    pub fn is_actions(&self) -> bool {
        ["GITHUB_ACTIONS", "GITEA_ACTIONS"].iter().any(|name| self.get(name) == Some("true"))
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }
}
