//! The traits through which the engine meets the world, each served by a run's [`Link`].

mod agents;
mod forge;
mod git;
mod work;
mod writes;

use std::sync::Arc;

use super::runner::Link;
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
    pub fn of(link: &Link) -> Self {
        let link = Arc::new(link.clone());
        Self {
            run: RunId::new(format!("run-{}", link.run)),
            forge: link.clone(),
            journals: link.clone(),
            store: link.clone(),
            source: link.clone(),
            agents: link.clone(),
            branches: link.clone(),
            merges: link.clone(),
            notifier: link.clone(),
            writer: Writer {
                comments: link.clone(),
                statuses: link.clone(),
                pulls: link.clone(),
                issues: link.clone(),
                threads: link,
            },
        }
    }
}
