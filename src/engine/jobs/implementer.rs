//! Keeps a subject's implementer and checker between its fix jobs.

use tokio::sync::Mutex;

use crate::agent::{Checker, Implementer};
use crate::domain::ids::AgentName;

/// One subject's implementer and checker. They last for the whole run, so that the implementer
/// remembers its earlier work. Only one job uses them at a time.
#[derive(Default)]
pub struct ImplementerSession(pub(super) Mutex<Tools>);

#[derive(Default)]
pub(super) struct Tools {
    pub implementer: Option<(AgentName, Box<dyn Implementer>)>,
    pub checker: Option<CachedChecker>,
}

/// A checker is reused for as long as the policy's commands stay the same.
pub(super) struct CachedChecker {
    pub commands: Vec<Vec<String>>,
    pub checker: Box<dyn Checker>,
}
