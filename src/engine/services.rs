//! The engine itself: the services that one run reads from and writes to.

use std::sync::Arc;

use super::jobs::Workers;
use super::observe::Observer;
use super::stop::StopSignal;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::{Merges, Writer};
use crate::journal::JournalWriter;
use crate::notify::Notifier;

/// Everything that a run can read and write. Reports and dry runs are given only the [`Observer`],
/// so they cannot write.
pub struct Engine {
    pub observer: Observer,
    pub store: Arc<dyn JournalWriter>,
    /// `None` on the local forge, where nothing is posted.
    pub writer: Option<Writer>,
    pub merges: Arc<dyn Merges>,
    pub notifier: Arc<dyn Notifier>,
    pub workers: Arc<Workers>,
    pub stop: StopSignal,
}

impl Engine {
    pub fn writer(&self) -> Result<&Writer> {
        let refusal = || {
            Fault::new(Code::InvalidInput, "the local forge takes no posts", "use a hosted forge")
        };
        self.writer.as_ref().ok_or_else(refusal)
    }
}
