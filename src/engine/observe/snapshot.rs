//! Observes one subject: waits for a consistent reading, then adds its lookups and its siblings.

use std::time::Duration;

use super::cache::ObserveCache;
use super::observer::{Observation, Observer};
use crate::domain::facts::{Pull, PullState};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Subject};
use crate::domain::record::Record;
use crate::git::Refs;
use crate::rules::input::{Mode, Sibling, Snapshot};
use crate::rules::verdict::Assessment;

/// Just after a push, a forge's API and its git references may disagree about the head. These are
/// the pauses, in milliseconds, between the reads that wait for them to agree.
const POLL_PAUSES_MS: [u64; 9] = [200, 300, 500, 500, 1000, 1500, 2000, 3000, 3000];

impl Observer {
    /// Builds a subject's snapshot. `unsaved` are the records of this run's answers and posts,
    /// which are added unless the journal already has them.
    pub(in crate::engine) async fn observe(
        &self,
        subject: &Subject,
        unsaved: &[Record],
        cache: &mut ObserveCache,
    ) -> Result<Observation> {
        let mut observation = self.observe_without_siblings(subject, unsaved, cache).await?;
        if matches!(subject, Subject::Pull(_))
            && observation.snapshot.pull.state != PullState::Merged
        {
            observation.snapshot.siblings =
                self.siblings(&observation.snapshot.pull, &observation.refs).await?;
        }
        Ok(observation)
    }

    /// The other open pull requests that have the same head, and so share its status.
    async fn siblings(&self, pull: &Pull, refs: &Refs) -> Result<Vec<Sibling>> {
        let prefix = self.forge.abilities().pull_refs;
        let other_pull = |reference: &str| {
            let number = reference.strip_prefix(prefix)?.strip_suffix("/head")?.parse().ok()?;
            Some(Subject::Pull(Number(number))).filter(|other| *other != pull.subject)
        };
        let is_sibling = |other: &Pull| other.state == PullState::Open && other.head == pull.head;
        let mut siblings = Vec::new();
        // The references that we have already fetched name every pull request with this head, so no
        // list of pull requests is needed.
        for (reference, tip) in refs {
            if *tip != pull.head {
                continue;
            }
            let Some(subject) = other_pull(reference) else { continue };
            match self.forge.pull(&subject).await {
                Ok(found) if is_sibling(&found) => {}
                Err(fault) if fault.code != Code::NotFound => return Err(fault),
                _ => continue,
            }
            let snapshot = self.as_recorded(&subject).await?;
            if is_sibling(&snapshot.pull) {
                let Assessment { context, own_state, .. } = Assessment::of_snapshot(&snapshot);
                siblings.push(Sibling { subject, context, state: own_state });
            }
        }
        Ok(siblings)
    }

    /// The snapshot of a pull request that this run is not working on. Its verdict depends only on
    /// what is recorded, not on which API keys this run has.
    pub(in crate::engine) async fn as_recorded(&self, subject: &Subject) -> Result<Snapshot> {
        let mut snapshot = self
            .observe_without_siblings(subject, &[], &mut ObserveCache::default())
            .await?
            .snapshot;
        snapshot.run.mode = Mode::Look;
        Ok(snapshot)
    }

    async fn observe_without_siblings(
        &self,
        subject: &Subject,
        unsaved: &[Record],
        cache: &mut ObserveCache,
    ) -> Result<Observation> {
        let mut pauses = POLL_PAUSES_MS.into_iter();
        loop {
            if let Some(mut observation) = self.read(subject, cache).await? {
                let journal = &mut observation.snapshot.journal;
                let is_new = |unsaved_record: &&Record| {
                    journal.records.iter().all(|record| record.id != unsaved_record.id)
                };
                let new: Vec<Record> = unsaved.iter().filter(is_new).cloned().collect();
                journal.records.extend(new);
                self.look_up(&mut observation.snapshot, cache).await?;
                return Ok(observation);
            }
            let Some(pause) = pauses.next() else {
                let message = "the forge's reference for this pull request is not at the head that it reports";
                return Err(Fault::new(
                    Code::Unavailable,
                    message,
                    "run again once the push has settled",
                ));
            };
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }
}
