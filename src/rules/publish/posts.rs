//! Everything that is to be posted for one subject, other than its status.

use jiff::Timestamp;

use super::effect::Effect;
use super::hold::{Post, PostHold};
use super::view::GateView;
use super::wording::Wording;
use super::{comments, finding_threads, note_replies, reminders, seat_comments, talk_back};
use crate::domain::digest::EffectId;
use crate::domain::merge::NewPull;
use crate::rules::input::{Input, Rally};
use crate::rules::review::{Finding, ReviewStatus};
use crate::rules::verdict::Assessment;
use crate::rules::work::OwedWork;
use crate::rules::work::fix::{FixState, chain};

#[derive(Default)]
pub struct Posts {
    pub effects: Vec<Effect>,
    /// If any post is held back: when the first of those may be made.
    pub held_until: Option<Timestamp>,
}

impl Posts {
    pub fn of(
        input: &Input<'_>,
        rally: Option<&Rally<'_>>,
        assessment: &Assessment,
        work: &OwedWork,
        gate: &GateView,
        words: &dyn Wording,
    ) -> Self {
        if !input.abilities.hosted {
            return Self::default();
        }
        let (hold, review) = (PostHold::of(input), &assessment.review);
        let first_state = input.journal.gates().next().map_or(0, |gate| gate.line);
        let mut posts = Vec::from_iter(
            comments::summary(input, gate, words).map(|it| hold.post(first_state, it)),
        );
        posts.extend(comments::answers(input, gate, words, &hold));
        if let Some(rally) = rally {
            posts.extend(seat_comments::posts(rally, &review.seats, words, &hold));
            if !assessment.is_busy() {
                posts.extend(finding_threads::posts(rally, &review.findings, words, &hold));
            }
            posts.extend(talk_back::posts(input, review, words, &hold));
            posts.extend(note_replies::posts(input, &work.inbox, words, &hold));
            posts.extend(propose(input, words).or(mark_ready(input, review, work)).map(Post::now));
        }
        posts.extend(reminders::due(input, assessment, words).map(|it| hold.post(0, it)));
        posts.extend(close_document(input).map(Post::now));

        let mut all = Self::default();
        for post in posts {
            match post {
                Post::Now(effect) => all.effects.push(*effect),
                Post::HeldUntil(until) => {
                    all.held_until = Some(all.held_until.map_or(until, |it| it.min(until)))
                }
            }
        }
        all
    }
}

/// Opens the draft pull request for an issue, once our commit is on its branch.
fn propose(input: &Input<'_>, words: &dyn Wording) -> Option<Effect> {
    if input.is_change() || input.branch_tip.is_none() || input.journal.opened_pull().is_some() {
        return None;
    }
    let (title, body) = words.proposal(input, chain::landed(&input.journal).last()?);
    let (branch, target) = (input.pull.branch.clone()?, input.pull.target.clone());
    Some(Effect::Propose(NewPull { branch, target, title, body }))
}

/// Marks an issue's pull request ready, once, when its review has passed.
fn mark_ready(input: &Input<'_>, review: &ReviewStatus, work: &OwedWork) -> Option<Effect> {
    let effect = EffectId::of(["ready"]);
    // The implementer stops only on a head that is reviewed.
    let has_passed = work.fix.iter().any(|it| matches!(it.state, FixState::Stopped { .. }))
        && !review.findings.iter().any(Finding::blocks);
    let is_due = input.origin.is_some() && input.pull.draft && has_passed;
    (is_due && !input.journal.has_posted(&effect)).then_some(Effect::MarkReady { effect })
}

/// Closes the issue of an approved document, once.
fn close_document(input: &Input<'_>) -> Option<Effect> {
    let (issue, effect) = (input.issue.as_ref()?, EffectId::of(["close"]));
    let is_due = issue.open && input.journal.seal().is_some() && !input.journal.has_posted(&effect);
    is_due.then_some(Effect::CloseIssue { effect, issue: issue.number })
}
