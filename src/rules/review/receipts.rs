//! A seat is done once its comment has been read back from the forge. The receipt records that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::seats::{Seat, SeatProgress};
use super::{attempts, parts, setup};
use crate::domain::digest::EffectId;
use crate::domain::facts::Comment;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::CommentId;
use crate::domain::record::{Entry, Receipt, Record, Review, TaskKind};
use crate::policy::{AgentSpec, Publish};
use crate::rules::input::{Input, Rally, Row, Scope, marker};

/// A seat that has read everything, and has no receipt yet.
pub struct FinishedSeat<'a> {
    pub agent: &'a AgentSpec,
    /// Its answers. There is at least one.
    pub reviews: Vec<Row<'a, Review>>,
    /// How its comment must start.
    pub first_line: String,
    /// The effect id of its comment.
    pub effect: EffectId,
    scope: Arc<Scope>,
}

/// The receipt for this rally. A seat keeps it through a recheck.
pub fn of_seat<'a>(rally: &Rally<'a>, seat: &Seat) -> Option<Row<'a, Receipt>> {
    parts::receipt(rally, rally.policy.agent(&seat.agent)?, &seat.scope)
}

pub fn finished<'a>(rally: &Rally<'a>, seats: &[Seat]) -> Vec<FinishedSeat<'a>> {
    let finish = |seat: &Seat| {
        let agent = rally.policy.agent(&seat.agent)?;
        let reviews = parts::answers(rally, agent);
        let last = &reviews.last()?.it.of;
        let first_line = marker::receipt_line(&agent.model, last.rally, &last.head);
        // The first answer's id includes its run's, so nobody can post this comment in advance.
        // A later answer leaves the id as it is, and so makes no second comment.
        let (setups, scope) = (setup::all(rally, agent), seat.scope.clone());
        let first_answer = reviews.first()?.record.id.as_ref();
        let effect = EffectId::of(
            setups.iter().map(AsRef::<str>::as_ref).chain([scope.digest.as_ref(), first_answer]),
        );
        Some(FinishedSeat { agent, reviews, first_line, effect, scope })
    };
    seats
        .iter()
        .filter(|seat| seat.progress == SeatProgress::Publishing)
        .filter_map(finish)
        .collect()
}

impl FinishedSeat<'_> {
    /// Its comment, if the forge lists one that is newer than its first call.
    fn read_back(&self, input: &Input<'_>) -> Option<CommentId> {
        let after = self.reviews.iter().map(|review| review.of.after).min().flatten();
        let is_its = |comment: &Comment| match &self.agent.publish {
            Publish::Rallygate => {
                input.marker_of(comment).is_some_and(|it| it.effect == self.effect)
            }
            Publish::Itself { author } => {
                comment.author == *author && input.marker_of(comment).is_none()
            }
        };
        let comment = input.comments.iter().find(|comment| {
            Some(comment.id) > after
                && comment.body.lines().next() == Some(&self.first_line)
                && is_its(comment)
        });
        comment.map(|comment| comment.id)
    }
}

/// The next receipt to record, or the failure of a seat that was to post its own comment.
pub fn unrecorded(rally: &Rally<'_>, seats: &[Seat]) -> Option<Record> {
    let carried = seats.iter().find_map(|seat| carried_over(rally, seat));
    carried.or_else(|| {
        finished(rally, seats).into_iter().find_map(|seat| {
            let comment = seat.read_back(rally.input);
            if comment.is_none() && rally.input.abilities.hosted {
                let Publish::Itself { author } = &seat.agent.publish else { return None };
                let message = format!(
                    "it ended without a new comment by {author} that starts `{}`",
                    seat.first_line
                );
                let failure = Failure::new(FailureKind::Unpublished, message);
                return Some(attempts::failure_without_call(
                    rally,
                    seat.agent,
                    TaskKind::Review,
                    failure,
                ));
            }
            let like = rally.journal.receipts().rfind(|it| it.agent == seat.agent.name);
            let (files, delta) = rally.journal.file_lists.shortest(
                &seat.scope.digest,
                seat.scope.listed(rally.change),
                like.map(|last| &last.it.scope),
            );
            Some(rally.input.decide(Entry::Receipt(Receipt {
                agent: seat.agent.name.clone(),
                identity: rally.identity.clone(),
                round: rally.round,
                setups: setup::all(rally, seat.agent),
                files,
                delta,
                scope: seat.scope.digest.clone(),
                comment,
            })))
        })
    })
}

/// The receipt of a seat whose files are as it read them before. It keeps its comment.
fn carried_over(rally: &Rally<'_>, seat: &Seat) -> Option<Record> {
    if seat.progress != SeatProgress::Publishing {
        return None;
    }
    let earlier = parts::earlier_receipt(rally, rally.policy.agent(&seat.agent)?, &seat.scope)?;
    let (identity, round, files) = (rally.identity.clone(), rally.round, BTreeMap::new());
    Some(rally.input.decide(Entry::Receipt(Receipt {
        identity,
        round,
        files,
        delta: None,
        ..earlier.it.clone()
    })))
}
