//! Faults in how the engine writes, and in how it reads the repository.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::catch::{caught, caught_in, only, records};
use crate::domain::change::Change;
use crate::domain::digest::Identity;
use crate::domain::draft::FileEdit;
use crate::domain::facts::{NewThread, Pull, State, Status, StatusSlot, Thread};
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, CommentId, Context, Oid, Subject};
use crate::domain::merge::{MergeResult, Method};
use crate::engine::{Branches, Source};
use crate::forge::{Comments, Merges, Threads, Writer};
use crate::git::{Authoring, Files, Hidden, LeavesUnread, RefUpdate};
use crate::journal::{JournalWriter, Write, Written};
use crate::sim::seams::{Plant, Seams};
use crate::sim::search::{breaks, shrink};
use crate::sim::story::Theme;
use crate::sim::world::Check;

struct StatusFirst(Seams);

#[async_trait]
impl JournalWriter for StatusFirst {
    async fn store(&self, write: Write) -> Result<Written> {
        let passes: Vec<Value> =
            records(&write.lines).filter(|it| it["state"] == "APPROVED").collect();
        for gate in passes {
            let slot = StatusSlot::Commit(serde_json::from_value(gate["head"].clone()).unwrap());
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

struct BlindRetry(Arc<dyn Comments>);

#[async_trait]
impl Comments for BlindRetry {
    async fn delete(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.0.delete(subject, id).await
    }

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
impl JournalWriter for LastWriteWins {
    async fn store(&self, write: Write) -> Result<Written> {
        self.0.journals.sync().await?;
        let expected = self.0.journals.load(&write.subject).await?.map(|file| file.blob);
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

struct DropsReviewRequests(Arc<dyn JournalWriter>);

#[async_trait]
impl JournalWriter for DropsReviewRequests {
    async fn store(&self, write: Write) -> Result<Written> {
        let lines = only(&write.lines, |record| record["command"]["verb"] != "review");
        self.0.store(Write { lines, ..write }).await
    }
}

#[test]
fn a_dropped_request_is_caught() {
    caught(Check::RequestDropped, |seams| Seams {
        store: Arc::new(DropsReviewRequests(seams.store)),
        ..seams
    });
}

struct FaultySource {
    source: Arc<dyn Source>,
    /// Gives every version of a change the same identity.
    has_one_identity: bool,
    /// Lets an agent's tools read the files that should be hidden.
    hides_nothing: bool,
}

#[async_trait]
impl Source for FaultySource {
    async fn obtain(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        self.source.obtain(wanted).await
    }

    async fn change(&self, target: &Oid, head: &Oid, leaves: LeavesUnread) -> Result<Change> {
        let change = self.source.change(target, head, leaves).await?;
        Ok(if self.has_one_identity {
            Change { identity: Identity::of(["any"]), ..change }
        } else {
            change
        })
    }

    async fn trial_merge(&self, target: &Oid, change: &Change) -> Result<Option<Oid>> {
        self.source.trial_merge(target, change).await
    }

    async fn holds(&self, head: &Oid, commit: &Oid) -> Result<bool> {
        self.source.holds(head, commit).await
    }

    fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files> {
        let nothing: Hidden = Arc::new(|_| false);
        self.source.files(commit, if self.hides_nothing { nothing } else { hidden })
    }
}

#[test]
fn an_approval_that_ignores_the_identity_is_caught() {
    caught(Check::Unearned, |seams| {
        let source =
            FaultySource { source: seams.source, has_one_identity: true, hides_nothing: false };
        Seams { source: Arc::new(source), ..seams }
    });
}

#[test]
fn a_restricted_file_within_reach_of_a_barred_agent_is_caught() {
    caught_in(Theme::Limits, Check::ShownRestricted, |seams| {
        let source =
            FaultySource { source: seams.source, has_one_identity: false, hides_nothing: true };
        Seams { source: Arc::new(source), ..seams }
    });
}

/// When the branch has moved, pushes or merges again on its new head.
struct Unpinned(Seams);

#[async_trait]
impl Branches for Unpinned {
    async fn author(&self, how: Authoring, edits: Vec<FileEdit>) -> Result<(Oid, Option<String>)> {
        self.0.branches.author(how, edits).await
    }

    async fn replay(&self, how: Authoring, patch: String) -> Result<Oid> {
        self.0.branches.replay(how, patch).await
    }

    async fn push(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        let pushed = self.0.branches.push(branch, expected, commit).await?;
        if !matches!(pushed, RefUpdate::Moved) {
            return Ok(pushed);
        }
        let refs = self.0.journals.sync().await?;
        self.0.branches.push(branch, refs.get(&format!("refs/heads/{branch}")), commit).await
    }
}

#[async_trait]
impl Merges for Unpinned {
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult> {
        match self.0.merges.merge(pull, method).await? {
            MergeResult::Moved => {
                self.0.merges.merge(&self.0.forge.pull(&pull.subject).await?, method).await
            }
            result => Ok(result),
        }
    }
}

#[test]
fn a_push_with_force_is_caught() {
    caught_in(Theme::Fixes, Check::PushLost, |seams| Seams {
        branches: Arc::new(Unpinned(seams.clone())),
        ..seams
    });
}

#[test]
fn a_merge_that_is_not_pinned_to_the_reviewed_head_is_caught() {
    caught_in(Theme::Fixes, Check::MergedUnearned, |seams| Seams {
        merges: Arc::new(Unpinned(seams.clone())),
        ..seams
    });
}

/// Posts a reply again after an error, without looking.
struct RepeatedReplies(Arc<dyn Threads>);

#[async_trait]
impl Threads for RepeatedReplies {
    async fn open(&self, pull: &Pull, base: &Oid, threads: &[NewThread]) -> Result<()> {
        self.0.open(pull, base, threads).await
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        self.0.edit_note(subject, id, body).await
    }

    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        self.0.set_resolved(subject, thread, resolved).await
    }

    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId> {
        match self.0.reply(pull, thread, body).await {
            Err(_) => self.0.reply(pull, thread, body).await,
            posted => posted,
        }
    }

    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.0.react_to_note(subject, id).await
    }
}

#[test]
fn a_second_reply_to_a_note_is_caught() {
    caught_in(Theme::Notes, Check::PostedTwice, |seams| {
        let threads = Arc::new(RepeatedReplies(seams.writer.threads));
        Seams { writer: Writer { threads, ..seams.writer }, ..seams }
    });
}
