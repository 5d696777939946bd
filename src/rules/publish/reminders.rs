//! When a sweep reminds people of the approvals that they owe.

use jiff::Timestamp;

use super::comments;
use super::effect::Effect;
use super::wording::Wording;
use crate::domain::digest::EffectId;
use crate::domain::facts::State;
use crate::domain::record::GateRecord;
use crate::rules::input::{Input, Mode, Row};
use crate::rules::people::RoleStatus;
use crate::rules::verdict::Assessment;

fn effect(number: usize) -> EffectId {
    EffectId::of(["reminder", &number.to_string()])
}

/// When each reminder so far was sent.
fn sent(input: &Input<'_>) -> Vec<Timestamp> {
    let at = |effect: EffectId| {
        let recorded = input.journal.posts().find(|it| it.effect == effect);
        let listed = || input.comment_for(&effect).map(|(comment, _)| comment.created_at);
        recorded.map(|it| it.record.at).or_else(listed)
    };
    (0..).map(effect).map_while(at).collect()
}

/// Each role that someone in particular owes, with the time of its next reminder.
fn schedule<'a>(input: &Input<'_>, assessment: &'a Assessment) -> Vec<(&'a RoleStatus, Timestamp)> {
    let Some(interval) = input.valid_policy().and_then(|policy| policy.remind_after) else {
        return Vec::new();
    };
    if !input.abilities.hosted
        || input.pull.draft
        || input.is_advisory()
        || assessment.own_state != State::Pending
    {
        return Vec::new();
    }
    let due = |owed: &'a RoleStatus| {
        let waited = |it: &Row<'_, GateRecord>| {
            it.state == State::Pending && it.owed.contains(&owed.role.name)
        };
        let since = input.journal.gates().rev().take_while(waited).last()?.record.at;
        let since = sent(input).pop().map_or(since, |last| last.max(since));
        Some((owed, since.checked_add(interval).ok()?))
    };
    assessment.owed().filter(|it| !it.candidates.is_empty()).filter_map(due).collect()
}

pub fn next_at(input: &Input<'_>, assessment: &Assessment) -> Option<Timestamp> {
    schedule(input, assessment).into_iter().map(|(_, at)| at).min()
}

pub(super) fn due(
    input: &Input<'_>,
    assessment: &Assessment,
    words: &dyn Wording,
) -> Option<Effect> {
    if input.run.mode != Mode::Sweep {
        return None;
    }
    let due = schedule(input, assessment).into_iter().filter(|(_, at)| *at <= input.now);
    let due: Vec<&RoleStatus> = due.map(|(owed, _)| owed).collect();
    if due.is_empty() {
        return None;
    }
    comments::once(input, effect(sent(input).len()), || words.reminder(input, &due))
}
