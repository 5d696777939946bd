//! The writes that bring the forge in line with the journal.

use super::status_update::StatusUpdate;
use crate::domain::digest::{EffectId, WriteKey};
use crate::domain::facts::{NewThread, Status, Thread};
use crate::domain::ids::{CommentId, Login, Number};
use crate::domain::merge::NewPull;
use crate::rules::input::stored_ids;
use crate::rules::work::watch::DeliveryBatch;

/// Something on the forge that is not yet as it should be.
#[derive(Clone, Debug)]
pub enum Effect {
    Status(StatusUpdate),
    /// Edits `existing`, or posts anew if there is none or it was deleted.
    Comment {
        effect: EffectId,
        existing: Option<CommentId>,
        body: String,
    },
    /// Deletes a comment of ours.
    Delete {
        effect: EffectId,
        id: CommentId,
    },
    /// Opens these inline threads together.
    Threads(Vec<(EffectId, NewThread)>),
    /// Edits our note in a thread.
    Note {
        id: CommentId,
        body: String,
    },
    Resolve {
        thread: Thread,
        resolved: bool,
    },
    Reply {
        effect: EffectId,
        thread: Thread,
        body: String,
    },
    React {
        effect: EffectId,
        id: CommentId,
        in_thread: bool,
    },
    /// Asks a person for another review.
    AskAgain {
        effect: EffectId,
        reviewer: Login,
    },
    /// Opens the pull request for an issue.
    Propose(NewPull),
    MarkReady {
        effect: EffectId,
    },
    CloseIssue {
        effect: EffectId,
        issue: Number,
    },
    Deliver(DeliveryBatch),
}

impl Effect {
    pub fn key(&self) -> WriteKey {
        match self {
            Self::Status(update) => {
                let Status { context, state, description, .. } = update.status();
                let (slot, state) = (stored_ids::slot(update.slot()), (*state as u8).to_string());
                WriteKey::of([&slot, context.as_ref(), &state, description])
            }
            Self::Comment { body, .. } | Self::Note { body, .. } => WriteKey::of([body]),
            Self::Threads(threads) => {
                WriteKey::of(threads.iter().map(|(effect, _)| effect.as_ref()))
            }
            Self::Resolve { thread, resolved } => {
                WriteKey::of([format!("{} {resolved}", thread.id)])
            }
            Self::Reply { effect, .. }
            | Self::React { effect, .. }
            | Self::Delete { effect, .. }
            | Self::AskAgain { effect, .. }
            | Self::MarkReady { effect }
            | Self::CloseIssue { effect, .. } => WriteKey::of([effect.as_ref()]),
            Self::Propose(pull) => WriteKey::of(["propose", pull.branch.as_ref()]),
            Self::Deliver(batch) => {
                WriteKey::of(batch.deliveries.iter().map(|it| format!("{} {}", it.id, it.attempt)))
            }
        }
    }

    /// Whether a failure of this write may be ignored.
    pub fn is_optional(&self) -> bool {
        !matches!(
            self,
            Self::Status(_)
                | Self::Comment { .. }
                | Self::Reply { .. }
                | Self::Propose(_)
                | Self::MarkReady { .. }
        )
    }
}
