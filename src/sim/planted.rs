//! Shows that the simulator can fail: each fault, planted around a seam, is caught by a seed.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::oracle::Check;
use super::seams::{Plant, Seams};
use super::search::{breaks, shrink};
use super::story::{self, Event};
use crate::domain::change::Change;
use crate::domain::facts::{Slot, State, Status};
use crate::domain::fault::Result;
use crate::domain::ids::{CommentId, Context, Digest, Oid, Subject};
use crate::engine::Source;
use crate::forge::{Comments, Writer};
use crate::git::{Files, Hidden, Refs, Stored};
use crate::journal::{Shelf, Store, Write, Written};

/// The first story in which the fault breaks this check. Without the fault, it breaks none.
fn caught(check: Check, plant: Plant) -> Vec<Event> {
    let story = (0..200).map(story::invent).find(|story| breaks(story, plant) == Some(check));
    let story = story.unwrap_or_else(|| panic!("no seed breaks {check:?}"));
    assert_eq!(breaks(&story, std::convert::identity), None);
    story
}

fn records(bytes: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap)
}

fn only(bytes: &[u8], keeps: impl FnMut(&Value) -> bool) -> Vec<u8> {
    records(bytes).filter(keeps).flat_map(|record| format!("{record}\n").into_bytes()).collect()
}

struct StatusFirst(Seams);

#[async_trait]
impl Store for StatusFirst {
    async fn store(&self, write: Write) -> Result<Written> {
        let passes: Vec<Value> =
            records(&write.lines).filter(|it| it["state"] == "APPROVED").collect();
        for gate in passes {
            let slot = Slot::Commit(serde_json::from_value(gate["head"].clone()).unwrap());
            let context = Context::new(gate["context"].as_str().unwrap());
            let status =
                Status { context, state: State::Approved, description: "".into(), url: None };
            self.0.writer.statuses.set(&slot, &status).await?;
        }
        self.0.store.store(write).await
    }
}

#[test]
fn a_status_before_the_journal_is_caught_and_shrinks_to_a_few_events() {
    let plant: Plant = |seams| Seams { store: Arc::new(StatusFirst(seams.clone())), ..seams };
    let story = shrink(caught(Check::Unrecorded, plant), plant);
    assert_eq!(breaks(&story, plant), Some(Check::Unrecorded));
    assert!(story.len() <= 2, "{story:?}");
}

/// Shows a run only the records that pass the test.
struct Blinkered(Seams, fn(&Seams, &Value) -> bool);

#[async_trait]
impl Shelf for Blinkered {
    async fn sync(&self) -> Result<Refs> {
        self.0.shelf.sync().await
    }

    async fn load(&self, subject: &Subject) -> Result<Option<Stored>> {
        let thin = |bytes: Vec<u8>| only(&bytes, |record| self.1(&self.0, record));
        let file = self.0.shelf.load(subject).await?;
        Ok(file.map(|file| Stored { bytes: file.bytes.map(thin), ..file }))
    }

    async fn subjects(&self) -> Result<Vec<Subject>> {
        self.0.shelf.subjects().await
    }
}

#[test]
fn working_without_the_lease_is_caught() {
    caught(Check::PaidTwice, |seams| {
        let is_seen =
            |seams: &Seams, it: &Value| it["kind"] != "lease" || it["run"] == seams.run.as_ref();
        Seams { shelf: Arc::new(Blinkered(seams.clone(), is_seen)), ..seams }
    });
}

#[test]
fn forgetting_a_ruling_is_caught() {
    caught(Check::PaidTwice, |seams| {
        let shelf = Blinkered(seams.clone(), |_, record| record["kind"] != "judgement");
        Seams { shelf: Arc::new(shelf), ..seams }
    });
}

struct BlindRetry(Arc<dyn Comments>);

#[async_trait]
impl Comments for BlindRetry {
    async fn react(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.0.react(subject, id).await
    }

    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        match self.0.post(subject, body).await {
            Err(_) => self.0.post(subject, body).await,
            posted => posted,
        }
    }

    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        self.0.edit(subject, id, body).await
    }
}

#[test]
fn a_blind_retry_of_a_post_is_caught() {
    caught(Check::PostedTwice, |seams| {
        let comments = Arc::new(BlindRetry(seams.writer.comments));
        Seams { writer: Writer { comments, ..seams.writer }, ..seams }
    });
}

struct LastWriteWins(Seams);

#[async_trait]
impl Store for LastWriteWins {
    async fn store(&self, write: Write) -> Result<Written> {
        self.0.shelf.sync().await?;
        let expected = self.0.shelf.load(&write.subject).await?.map(|file| file.blob);
        self.0.store.store(Write { expected, ..write }).await
    }
}

#[test]
fn an_ignored_compare_and_swap_is_caught() {
    caught(Check::RecordedTwice, |seams| Seams {
        store: Arc::new(LastWriteWins(seams.clone())),
        ..seams
    });
}

struct Deaf(Arc<dyn Store>);

#[async_trait]
impl Store for Deaf {
    async fn store(&self, write: Write) -> Result<Written> {
        let lines = only(&write.lines, |record| record["command"]["verb"] != "review");
        self.0.store(Write { lines, ..write }).await
    }
}

#[test]
fn a_dropped_request_is_caught() {
    caught(Check::RequestDropped, |seams| Seams { store: Arc::new(Deaf(seams.store)), ..seams });
}

/// Takes every version of a change for the same.
struct OneIdentity(Arc<dyn Source>);

#[async_trait]
impl Source for OneIdentity {
    async fn obtain(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        self.0.obtain(wanted).await
    }

    async fn change(&self, target: &Oid, head: &Oid) -> Result<Change> {
        Ok(Change { identity: Digest::of(["any"]), ..self.0.change(target, head).await? })
    }

    async fn holds(&self, head: &Oid, commit: &Oid) -> Result<bool> {
        self.0.holds(head, commit).await
    }

    fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files> {
        self.0.files(commit, hidden)
    }
}

#[test]
fn an_approval_that_ignores_the_identity_is_caught() {
    caught(Check::Unearned, |seams| Seams { source: Arc::new(OneIdentity(seams.source)), ..seams });
}
