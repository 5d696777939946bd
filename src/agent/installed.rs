//! Makes the real agent of each kind: a model API, an agent CLI or a command.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

use super::interface::{Agent, Agents, Checker, Env, Implementer};
use super::{api, check, cli, command, implement};
use crate::domain::finding::Failure;
use crate::policy::{AgentKind, AgentSpec, Checks};

/// The real agents, with the keys and programs of one environment.
pub struct Installed {
    env: Env,
    /// One for each model API agent that has been used, so that its calls share a renewed key and
    /// what was learnt of its server.
    clients: Mutex<Vec<Arc<api::Client>>>,
}

impl Installed {
    pub fn new(env: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { env: env.into_iter().collect(), clients: Mutex::default() }
    }

    fn client(&self, spec: &AgentSpec) -> Result<Arc<api::Client>, Failure> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.iter().find(|client| client.spec() == spec) {
            return Ok(Arc::clone(client));
        }
        let client = Arc::new(api::Client::new(spec, &self.env)?);
        clients.push(Arc::clone(&client));
        Ok(client)
    }
}

impl Agents for Installed {
    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn Agent>, Failure> {
        match spec.kind {
            AgentKind::Command { .. } => command::prepare(spec, &self.env),
            AgentKind::Cli { .. } => cli::prepare(spec, &self.env),
            AgentKind::Api { .. } => Ok(self.client(spec)?),
        }
    }

    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn Implementer>, Failure> {
        Ok(match spec.kind {
            AgentKind::Api { .. } => implement::implementer(spec, api::editor(self.client(spec)?)?),
            AgentKind::Cli { .. } => implement::implementer(spec, cli::editor(spec, &self.env)?),
            AgentKind::Command { .. } => {
                implement::implementer(spec, command::editor(spec, &self.env)?)
            }
        })
    }

    fn checker(&self, checks: &Checks) -> Box<dyn Checker> {
        Box::new(check::Runner::new(checks, &self.env))
    }
}
