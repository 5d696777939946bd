//! Each seat's marker comment: posted, read back, and folded away when a newer one replaces it.

use super::lease::Quiet;
use super::ledger::Row;
use super::marker::{self, Marker};
use super::rally::Rally;
use super::seats::{self, Progress, Seat};
use super::step::{Effect, Wording};
use super::{attempts, show};
use crate::domain::facts::Comment;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::Digest;
use crate::domain::record::{Duty, Entry, Receipt, Record, Review};
use crate::policy::{AgentSpec, Publish};

/// A seat that has read everything, with its answers. There is at least one.
struct Finished<'a> {
    agent: &'a AgentSpec,
    reviews: Vec<Row<'a, Review>>,
    first_line: String,
    effect: Digest,
}

fn finished<'a>(rally: &Rally<'a>, seats: &[Seat]) -> Vec<Finished<'a>> {
    let finish = |seat: &Seat| {
        let agent = rally.policy.agent(&seat.agent)?;
        let reviews = seats::reviews(rally, agent);
        let last = &reviews.last()?.it.of;
        let first_line = marker::receipt_line(&agent.model, last.rally, &last.head);
        // Record ids hold the run's, so no comment can have this effect id before the dispatch.
        // An answer that comes after the comment was posted joins it, and makes no second one.
        let (setups, first) = (seats::setups(rally, agent), reviews.first()?.record.id.as_ref());
        let fields = setups.iter().chain([&rally.scope]).map(|digest| digest.as_ref());
        let effect = Digest::of::<&str>(fields.chain([first]));
        Some(Finished { agent, reviews, first_line, effect })
    };
    seats.iter().filter(|seat| seat.progress == Progress::Publishing).filter_map(finish).collect()
}

impl Finished<'_> {
    /// Its comment, if the forge lists one that was not there before the dispatch.
    fn read_back<'a>(&self, rally: &Rally<'a>) -> Option<&'a Comment> {
        let snapshot = rally.snapshot;
        let after = self.reviews.iter().map(|review| review.of.after).min().flatten();
        let is_its = |comment: &Comment| match &self.agent.publish {
            Publish::Rallygate => {
                snapshot.marker_of(comment).is_some_and(|it| it.effect == self.effect)
            }
            Publish::Itself { author } => {
                comment.author == *author && snapshot.marker_of(comment).is_none()
            }
        };
        snapshot.comments.iter().find(|comment| {
            Some(comment.id) > after
                && comment.body.lines().next() == Some(&self.first_line)
                && is_its(comment)
        })
    }
}

/// The next receipt to record, or the failure of a seat that was to post its own comment.
pub fn next(rally: &Rally<'_>, seats: &[Seat]) -> Option<Record> {
    finished(rally, seats).into_iter().find_map(|seat| {
        let comment = seat.read_back(rally).map(|comment| comment.id);
        if comment.is_none() && rally.snapshot.abilities.hosted {
            let Publish::Itself { author } = &seat.agent.publish else { return None };
            let message = format!(
                "it ended without a new comment by {author} that starts `{}`",
                seat.first_line
            );
            let failure = Failure::new(FailureKind::Unpublished, message);
            return Some(attempts::failed(rally, seat.agent, Duty::Review, failure));
        }
        Some(rally.snapshot.decide(Entry::Receipt(Receipt {
            agent: seat.agent.name.clone(),
            identity: rally.identity.clone(),
            round: rally.round,
            setups: seats::setups(rally, seat.agent),
            scope: rally.scope.clone(),
            comment,
        })))
    })
}

pub fn effects(
    rally: &Rally<'_>,
    seats: &[Seat],
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    let snapshot = rally.snapshot;
    let ours =
        finished(rally, seats).into_iter().filter(|seat| seat.agent.publish == Publish::Rallygate);
    let new = ours.filter_map(|seat| {
        let reviews: Vec<&Review> = seat.reviews.iter().map(|review| review.it).collect();
        let body = format!("{}\n\n{}", seat.first_line, words.receipt(&reviews, false));
        let cause = seat.reviews.last()?.line;
        show::comment(snapshot, &body, Marker { effect: seat.effect, seen: None })
            .filter(|effect| !effect.is_new_comment() || quiet.allows(cause))
    });
    let current = seats
        .iter()
        .filter_map(|seat| seats::receipt(rally, rally.policy.agent(&seat.agent)?)?.comment);
    let current: Vec<_> = current.collect();
    let old = rally
        .ledger
        .receipts()
        .filter(|receipt| receipt.comment.is_some_and(|id| !current.contains(&id)));
    let folded = old.filter_map(|receipt| {
        let comment =
            snapshot.comments.iter().find(|comment| Some(comment.id) == receipt.comment)?;
        let reviews = rally.ledger.reviews().filter(|it| {
            it.by.agent == receipt.agent
                && (&it.of.identity, it.of.round) == (&receipt.identity, receipt.round)
                && receipt.setups.contains(&it.of.setup)
                && it.line < receipt.line
        });
        let reviews: Vec<&Review> = reviews.map(|review| review.it).collect();
        let body = format!("{}\n\n{}", comment.body.lines().next()?, words.receipt(&reviews, true));
        show::comment(snapshot, &body, snapshot.marker_of(comment)?)
    });
    let mut effects: Vec<Effect> = new.chain(folded).collect();
    effects.dedup_by_key(|effect| effect.key());
    effects
}
