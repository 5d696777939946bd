//! No answer is paid for twice, and none that was paid for is lost.

use super::view::PullView;
use crate::sim::code::Diff;
use crate::sim::story::{Agent, Command, Pr};
use crate::sim::world::{Call, Check, Entry, Question, STALENESS, World};

pub fn asked(world: &mut World, run: usize, pr: Pr, agent: Agent, diff: Diff, question: Question) {
    world.log(|| format!("run {run} asks {agent:?} on #{pr}: {question:?}"));
    world.count(match &question {
        Question::Review { shown, .. } if *shown != diff => "follow-up reviews",
        Question::Review { .. } => "whole reviews",
        Question::Judge(_) => "calls to a judge",
    });
    if agent == Agent::Dan {
        world.count("calls to a fallback");
    }
    let lines_known = world.runs[run].lines_known[pr];
    let call =
        Call { run, pr, agent, diff, question, lines_known, is_ongoing: true, is_answered: false };
    if is_on_record(world, &call) {
        let why = format!("run {run} asks {agent:?} what #{pr}'s journal already answers");
        world.violate(Check::PaidTwice, why);
    } else if let Some(other) = is_under_way(world, &call) {
        let why = format!("runs {other} and {run} ask {agent:?} the same about #{pr} at once");
        world.violate(Check::PaidTwice, why);
    }
    world.evidence.calls.push(call);
}

/// Whether the journal, as far as the caller has read it, answers all of this call.
fn is_on_record(world: &World, call: &Call) -> bool {
    let view = PullView {
        lines: &world.evidence.lines[call.pr][..call.lines_known],
        ..PullView::now(world, call.pr)
    };
    let earlier = || view.answers().map(|(_, it)| it).filter(|it| it.diff == call.diff);
    match &call.question {
        Question::Review { guidance, description, shown, .. } => {
            let asked_anew = view.last_granted(call.diff, |it| it == Command::Review);
            let stands = |it: &&Call| it.agent == call.agent && asked_anew < Some(it.lines_known);
            let read = || {
                earlier().filter(stands).filter_map(|it| it.shown(guidance, description.as_deref()))
            };
            shown.files().all(|(file, _)| read().any(|it| it.0[file].is_some()))
        }
        Question::Judge(cases) => cases.iter().all(|case| {
            let reported = view.lines.iter().rposition(
                |line| matches!(&line.entry, Entry::Pooled(_, ids) if ids.contains(&case.finding)),
            );
            let rulings = earlier().filter(|it| reported < Some(it.lines_known));
            let rulings = rulings.flat_map(Call::cases);
            let rulings: Vec<_> = rulings
                .filter(|it| it.finding == case.finding && it.replies >= case.replies)
                .collect();
            // A duplicate of a finding in another file may be judged once more, when that one closes.
            rulings.len() > 1 || rulings.iter().any(|it| !it.is_duplicate_elsewhere)
        }),
    }
}

/// Another run that is asking the same question now, and that has not lost its lease.
fn is_under_way(world: &World, call: &Call) -> Option<usize> {
    let is_twin = |it: &&Call| {
        it.is_ongoing
            && (it.pr, it.agent, it.diff, &it.question)
                == (call.pr, call.agent, call.diff, &call.question)
    };
    let twin = world.evidence.calls.iter().find(is_twin)?;
    let (theirs, ours) = (&world.runs[twin.run], &world.runs[call.run]);
    let since = world.forge.since(theirs.started.min(ours.started).saturating_sub(STALENESS));
    let mut states = since.iter().filter_map(|(_, forge)| forge.pulls.get(&call.pr));
    let is_steady = states.all(|pull| world.diff(pull) == call.diff);
    let asked_anew =
        PullView::now(world, call.pr).last_granted(call.diff, |it| it == Command::Review);
    (is_steady && !theirs.has_met_fault && asked_anew < Some(twin.lines_known)).then_some(twin.run)
}

pub fn run_ended(world: &mut World, run: usize, faults: &[String]) {
    if world.runs[run].has_met_fault {
        return;
    }
    if let Some(fault) = faults.first() {
        return world.violate(Check::Crash, format!("run {run} met no fault, and yet: {fault}"));
    }
    let is_lost = |(id, call): &(usize, &Call)| {
        call.run == run
            && call.is_answered
            && PullView::now(world, call.pr).answers().all(|(recorded, _)| recorded != *id)
    };
    if let Some((id, _)) = world.evidence.calls.iter().enumerate().find(is_lost) {
        world.violate(
            Check::AnswerLost,
            format!("run {run} did not record the answer to call {id}"),
        );
    }
}
