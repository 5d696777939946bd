//! Commands that act on one subject without starting a review, such as `watch`, `events` and
//! `verdict`.

use std::sync::Arc;

use super::effects;
use super::observe::ObserveCache;
use super::services::Engine;
use super::staging::{self, no_progress};
use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, EventKey, Subject};
use crate::domain::record::{Entry, Event, Record};
use crate::domain::triage::Advice;
use crate::journal::{self, Write, Written};
use crate::render::{self, Audience};
use crate::rules::input::{Input, Snapshot};
use crate::rules::plan::records;
use crate::rules::publish::{GateView, note_replies};
use crate::rules::work::triage::calls;

const MAX_ATTEMPTS: usize = 20;

impl Engine {
    /// Appends the records that `decide` returns for the subject's current state, and returns the
    /// snapshot with those records. If another run writes first, `decide` is called again.
    pub async fn append_records(
        &self,
        subject: &Subject,
        decide: impl Fn(&Input<'_>) -> Result<Vec<Record>>,
    ) -> Result<Snapshot> {
        self.stage_and_store(subject, |snapshot| {
            let records = decide(&Input::of(snapshot))?;
            snapshot.journal.records.extend(records);
            Ok(())
        })
        .await
    }

    /// Records the command that this run was given, and the gate's state after it.
    pub async fn record_command(&self, subject: &Subject) -> Result<Snapshot> {
        self.stage_and_store(subject, |snapshot| {
            staging::add(snapshot, records::new_intents_and_gate)
        })
        .await
    }

    async fn stage_and_store(
        &self,
        subject: &Subject,
        stage: impl Fn(&mut Snapshot) -> Result<()>,
    ) -> Result<Snapshot> {
        let mut cache = ObserveCache::default();
        for _ in 0..MAX_ATTEMPTS {
            let observation = self.observer.observe(subject, &[], &mut cache).await?;
            let mut snapshot = observation.snapshot;
            if snapshot.damage().is_some() {
                let why = GateView::of(&snapshot)
                    .blockers
                    .first()
                    .map(|it| Audience::of(&snapshot).explain(it));
                let message = format!("{subject} is {}", State::Unknown.name());
                return Err(Fault::new(Code::Conflict, message, why.unwrap_or_default()));
            }
            stage(&mut snapshot)?;
            let lines = journal::encode(&snapshot.journal.records[observation.stored..]);
            let write = Write {
                subject: subject.clone(),
                expected: observation.version,
                lines,
                set_aside: false,
                by: snapshot.committer(),
            };
            if write.lines.is_empty() || self.store.store(write).await? != Written::Conflict {
                return Ok(snapshot);
            }
        }
        Err(no_progress())
    }

    /// Starts the journal of the snapshot's subject. Returns false if that already has one.
    pub async fn start_journal(&self, snapshot: &Snapshot, first: Record) -> Result<bool> {
        let write = Write {
            subject: snapshot.subject.clone(),
            by: snapshot.committer(),
            expected: None,
            lines: journal::encode(&[first]),
            set_aside: false,
        };
        Ok(self.store.store(write).await? != Written::Conflict)
    }

    /// Posts a person's reply to an event, unless the event already has one. Returns the reply's
    /// id.
    pub async fn reply(
        &self,
        snapshot: &Snapshot,
        key: &EventKey,
        text: &str,
    ) -> Result<Option<CommentId>> {
        let effect = match note_replies::by_person(&Input::of(snapshot), key, text) {
            Ok(effect) => effect,
            Err(sent) => {
                tracing::warn!("{key} has a reply already, so this one is not posted");
                return Ok(Some(sent));
            }
        };
        let posted = effects::apply(self, snapshot, &effect).await?;
        Ok(posted.into_iter().find_map(|record| match record.entry {
            Entry::Posted(posted) => posted.comment,
            _ => None,
        }))
    }

    /// Asks the triage agent about an event. Nothing is posted or recorded.
    pub async fn validate(&self, snapshot: &Snapshot, event: &Event) -> Result<Advice> {
        let (job, refs) =
            (calls::job_for(&Input::of(snapshot), event)?, self.observer.journals.sync().await?);
        let trusted = self.observer.trusted(&refs).await?;
        let name = render::subject_name(&snapshot.abilities, &snapshot.subject);
        let entry = self.workers.clone().work(job, trusted, 1, Arc::default(), name).await.entry;
        match entry {
            Entry::Triaged(triaged) => Ok(triaged.advice),
            failed => {
                let message = format!(
                    "{}: the triage agent {}",
                    event.key,
                    render::records::outcome(&failed)
                );
                Err(Fault::new(Code::Unavailable, message, "mend that, then run again"))
            }
        }
    }
}
