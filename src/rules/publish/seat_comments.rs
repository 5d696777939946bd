//! Each seat's comment: posted when the seat has read everything, and folded away or deleted when a
//! newer one replaces it.

use super::comments;
use super::effect::Effect;
use super::hold::{Post, PostHold};
use super::wording::Wording;
use crate::domain::digest::EffectId;
use crate::domain::list::distinct_by;
use crate::domain::record::{Receipt, Review};
use crate::policy::Publish;
use crate::rules::input::threads;
use crate::rules::input::{Marker, Rally, Row};
use crate::rules::review::{Seat, receipts};

pub(super) fn posts(
    rally: &Rally<'_>,
    seats: &[Seat],
    words: &dyn Wording,
    hold: &PostHold,
) -> Vec<Post> {
    let finished = receipts::finished(rally, seats).into_iter();
    let new = finished.filter(|seat| seat.agent.publish == Publish::Rallygate).filter_map(|seat| {
        let reviews: Vec<&Review> = seat.reviews.iter().map(|review| review.it).collect();
        let body = format!("{}\n\n{}", seat.first_line, words.receipt(&reviews, false));
        let comment =
            comments::ensure(rally.input, &body, Marker { effect: seat.effect, seen: None })?;
        Some(hold.post(seat.reviews.last()?.line, comment))
    });
    let current: Vec<_> = seats
        .iter()
        .filter_map(|seat| receipts::of_seat(rally, seat))
        .map(|it| it.comment)
        .collect();
    let old = rally.journal.receipts().filter(|receipt| !current.contains(&receipt.comment));
    // A receipt that was carried over to a later version has the first one's comment.
    let old = distinct_by(old, |receipt| &receipt.it.comment).into_iter();
    new.chain(old.filter_map(|receipt| retire(rally, receipt, words)).map(Post::now)).collect()
}

fn retire(rally: &Rally<'_>, receipt: Row<'_, Receipt>, words: &dyn Wording) -> Option<Effect> {
    let input = rally.input;
    let comment = input.comments.iter().find(|comment| Some(comment.id) == receipt.comment)?;
    let marker = input.marker_of(comment)?;
    // On GitLab people can reply to it, and their thread must keep its start.
    let has_replies =
        threads::find(input, &marker.effect).is_some_and(|(it, _)| it.notes.len() > 1);
    if !rally.policy.keeps_old_receipts && !has_replies {
        let effect = EffectId::of(["delete", &comment.id.to_string()]);
        return (!input.journal.has_posted(&effect))
            .then_some(Effect::Delete { effect, id: comment.id });
    }
    let reviews = rally.journal.reviews().filter(|it| {
        it.by.agent == receipt.agent
            && (&it.of.identity, it.of.round) == (&receipt.identity, receipt.round)
            && receipt.setups.contains(&it.of.setup)
            && it.line < receipt.line
    });
    let reviews: Vec<&Review> = reviews.map(|review| review.it).collect();
    let body = format!("{}\n\n{}", comment.body.lines().next()?, words.receipt(&reviews, true));
    comments::ensure(input, &body, marker)
}
