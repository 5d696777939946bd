//! The process's variables, read once. An empty one is an unset one.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::domain::secrets::Secrets;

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

    /// Without the white space that pasting leaves around a value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(std::ffi::OsStr::new(name))?.to_str().map(str::trim)
    }

    /// Those that are UTF-8.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?.trim())))
    }

    pub fn all(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.variables.clone().into_iter()
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }
}
