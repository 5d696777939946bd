//! Executes effects, each of which is one write to the forge. The planner decides whether a write
//! is needed, and whether to repeat it.

use super::deliver;
use super::services::Engine;
use crate::domain::digest::EffectId;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::CommentId;
use crate::domain::record::{Entry, Posted, Record};
use crate::render;
use crate::rules::input::Snapshot;
use crate::rules::publish::{Effect, StatusUpdate};

/// Executes the effect, and returns a record of each thing that it created.
pub async fn apply(engine: &Engine, snapshot: &Snapshot, effect: &Effect) -> Result<Vec<Record>> {
    let (subject, writer) = (&snapshot.pull.subject, || engine.writer());
    let posted = |effect: &EffectId, comment: Option<CommentId>| {
        let author = snapshot.repository.me.clone();
        let entry = Entry::Posted(Posted { effect: effect.clone(), author, comment });
        Record::new(
            &[effect.as_ref(), &comment.map(|id| id.to_string()).unwrap_or_default()],
            snapshot.now,
            entry,
        )
    };
    match effect {
        Effect::Status(update) => set_status(engine, update).await?,
        Effect::Comment { effect, existing, body } => {
            if let Some(id) = existing {
                match writer()?.comments.edit(subject, *id, body).await {
                    Err(fault) if fault.code == Code::NotFound => {}
                    edited => return edited.map(|()| Vec::new()),
                }
            }
            return Ok(vec![posted(effect, Some(writer()?.comments.post(subject, body).await?))]);
        }
        Effect::Delete { effect, id } => {
            best_effort(writer()?.comments.delete(subject, *id).await)?;
            return Ok(vec![posted(effect, None)]);
        }
        Effect::Threads(threads) => {
            let closed = || Fault::new(Code::Conflict, "the pull request is closed", "reopen it");
            let base = &snapshot.pinned.as_ref().ok_or_else(closed)?.change.base;
            let new: Vec<_> = threads.iter().map(|(_, thread)| thread.clone()).collect();
            writer()?.threads.open(&snapshot.pull, base, &new).await?;
            return Ok(threads.iter().map(|(effect, _)| posted(effect, None)).collect());
        }
        Effect::Note { id, body } => writer()?.threads.edit_note(subject, *id, body).await?,
        Effect::Resolve { thread, resolved } => {
            writer()?.threads.set_resolved(subject, thread, *resolved).await?
        }
        Effect::Reply { effect, thread, body } => {
            return Ok(vec![posted(
                effect,
                Some(writer()?.threads.reply(&snapshot.pull, thread, body).await?),
            )]);
        }
        Effect::React { effect, id, in_thread } => {
            best_effort(if *in_thread {
                writer()?.threads.react_to_note(subject, *id).await
            } else {
                writer()?.comments.react(subject, *id).await
            })?;
            return Ok(vec![posted(effect, None)]);
        }
        Effect::AskAgain { effect, reviewer } => {
            best_effort(writer()?.pulls.ask_again(&snapshot.pull, reviewer).await)?;
            return Ok(vec![posted(effect, None)]);
        }
        Effect::CloseIssue { effect, issue } => {
            best_effort(writer()?.issues.close(*issue).await)?;
            return Ok(vec![posted(effect, None)]);
        }
        Effect::MarkReady { effect } => {
            writer()?.pulls.mark_ready(&snapshot.pull).await?;
            return Ok(vec![posted(effect, None)]);
        }
        Effect::Propose(pull) => {
            let number = writer()?.pulls.propose(pull).await?;
            return Ok(vec![Record::new(&[], snapshot.now, Entry::Opened(number))]);
        }
        Effect::Deliver(batch) => {
            return Ok(deliver::send_batch(engine, snapshot, batch).await);
        }
    }
    Ok(Vec::new())
}

/// The one place that sets a status. Only the rules can make an update, and a success takes a
/// proof.
pub async fn set_status(engine: &Engine, update: &StatusUpdate) -> Result<()> {
    if let Some(proof) = update.proof() {
        tracing::debug!("{}", render::proof::describe(proof));
    }
    engine.writer()?.statuses.set(update.slot(), update.status()).await
}

/// For a write that nothing depends on. If the forge refuses it for good, it counts as done,
/// because otherwise every run would try it again.
fn best_effort(result: Result<()>) -> Result<()> {
    match result {
        Err(fault) if !fault.is_transient() => {
            tracing::warn!("{}", fault.with_hint());
            Ok(())
        }
        other => other,
    }
}
