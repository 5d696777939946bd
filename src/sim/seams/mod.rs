//! Implements the traits through which the engine reaches the world, all on a run's [`Connection`].

mod agents;
mod answers;
mod calls;
mod forge;
mod git;
mod work;
mod writes;

use std::sync::Arc;

use super::network::Connection;
use crate::agent::Agents;
use crate::domain::ids::RunId;
use crate::engine::{Branches, Source};
use crate::forge::{Merges, Observe, Writer};
use crate::journal::{JournalReader, JournalWriter};
use crate::notify::Notifier;

#[derive(Clone)]
pub struct Seams {
    pub run: RunId,
    pub forge: Arc<dyn Observe>,
    pub journals: Arc<dyn JournalReader>,
    pub store: Arc<dyn JournalWriter>,
    pub source: Arc<dyn Source>,
    pub agents: Arc<dyn Agents>,
    pub writer: Writer,
    pub branches: Arc<dyn Branches>,
    pub merges: Arc<dyn Merges>,
    pub notifier: Arc<dyn Notifier>,
}

/// Wraps the seams of every run, to make the engine seem to have a fault.
pub type Plant = fn(Seams) -> Seams;

impl Seams {
    pub fn of(connection: &Connection) -> Self {
        let connection = Arc::new(connection.clone());
        Self {
            run: RunId::new(format!("run-{}", connection.run)),
            forge: connection.clone(),
            journals: connection.clone(),
            store: connection.clone(),
            source: connection.clone(),
            agents: connection.clone(),
            branches: connection.clone(),
            merges: connection.clone(),
            notifier: connection.clone(),
            writer: Writer {
                comments: connection.clone(),
                statuses: connection.clone(),
                pulls: connection.clone(),
                issues: connection.clone(),
                threads: connection,
            },
        }
    }
}
