//! No answer is paid for twice, and none that was paid for is lost.

use super::Check;
use super::dossier::Dossier;
use super::journal::Entry;
use crate::sim::code::{Diff, Flaw};
use crate::sim::story::{Agent, Command, Pr};
use crate::sim::world::{STALENESS, World};

pub struct Call {
    run: usize,
    pr: Pr,
    pub agent: Agent,
    pub diff: Diff,
    pub question: Question,
    /// How much of the journal its run knew.
    lines_known: usize,
    pub is_ongoing: bool,
    pub is_answered: bool,
}

#[derive(Debug, PartialEq)]
pub enum Question {
    /// Only the spec axis has a description.
    Review {
        guidance: String,
        description: Option<String>,
        shown: Diff,
        reported: Vec<Flaw>,
    },
    Judge(Vec<Case>),
}

#[derive(Debug, PartialEq)]
pub struct Case {
    pub finding: u32,
    pub replies: usize,
    pub decision: &'static str,
}

impl Call {
    pub fn reported(&self) -> &[Flaw] {
        if let Question::Review { reported, .. } = &self.question { reported } else { &[] }
    }

    pub fn cases(&self) -> &[Case] {
        if let Question::Judge(cases) = &self.question { cases } else { &[] }
    }

    /// What it was shown, if it is a review under this guidance and this description.
    pub fn shown(&self, under: &str, of: Option<&str>) -> Option<Diff> {
        let Question::Review { guidance, description, shown, .. } = &self.question else {
            return None;
        };
        (guidance == under && description.as_deref() == of).then_some(*shown)
    }
}

/// Each answer carries this, so that it can be known in the journal and in comments.
pub fn signature(call: usize) -> String {
    format!("signed{call}x")
}

pub fn signers(text: &str) -> Vec<usize> {
    let numbers = text.split("signed").skip(1).filter_map(|rest| rest.split_once('x'));
    numbers.filter_map(|(number, _)| number.parse().ok()).collect()
}

pub fn asked(world: &mut World, run: usize, pr: Pr, agent: Agent, diff: Diff, question: Question) {
    world.note(|| format!("run {run} asks {agent:?} on #{pr}: {question:?}"));
    world.count(match &question {
        Question::Review { shown, .. } if *shown != diff => "follow-up reviews",
        Question::Review { .. } => "whole reviews",
        Question::Judge(_) => "calls to a judge",
    });
    if agent == Agent::Dan {
        world.count("calls to a fallback");
    }
    let lines_known = world.runners[run].lines_known[pr];
    let call =
        Call { run, pr, agent, diff, question, lines_known, is_ongoing: true, is_answered: false };
    if is_on_record(world, &call) {
        let why = format!("run {run} asks {agent:?} what #{pr}'s journal already answers");
        world.breach(Check::PaidTwice, why);
    } else if let Some(other) = is_under_way(world, &call) {
        let why = format!("runs {other} and {run} ask {agent:?} the same about #{pr} at once");
        world.breach(Check::PaidTwice, why);
    }
    world.oracle.calls.push(call);
}

/// Whether the journal, as far as the caller has read it, answers all of this call.
fn is_on_record(world: &World, call: &Call) -> bool {
    let dossier = Dossier {
        lines: &world.oracle.lines[call.pr][..call.lines_known],
        ..Dossier::now(world, call.pr)
    };
    let earlier = || dossier.answers().map(|(_, it)| it).filter(|it| it.diff == call.diff);
    match &call.question {
        Question::Review { guidance, description, shown, .. } => {
            let asked_anew = dossier.last_granted(call.diff, |it| it == Command::Review);
            let stands = |it: &&Call| it.agent == call.agent && asked_anew < Some(it.lines_known);
            let read = || {
                earlier().filter(stands).filter_map(|it| it.shown(guidance, description.as_deref()))
            };
            shown.files().all(|(file, _)| read().any(|it| it.0[file].is_some()))
        }
        Question::Judge(cases) => cases.iter().all(|case| {
            let reported = dossier.lines.iter().rposition(
                |line| matches!(&line.entry, Entry::Pooled(_, ids) if ids.contains(&case.finding)),
            );
            let rulings = earlier().filter(|it| reported < Some(it.lines_known));
            let mut rulings = rulings.flat_map(Call::cases);
            rulings.any(|it| it.finding == case.finding && it.replies >= case.replies)
        }),
    }
}

/// A run that is asking the same, and that nothing has taken the work from.
fn is_under_way(world: &World, call: &Call) -> Option<usize> {
    let is_twin = |it: &&Call| {
        it.is_ongoing
            && (it.pr, it.agent, it.diff, &it.question)
                == (call.pr, call.agent, call.diff, &call.question)
    };
    let twin = world.oracle.calls.iter().find(is_twin)?;
    let (theirs, ours) = (&world.runners[twin.run], &world.runners[call.run]);
    let since = world.forge.since(theirs.started.min(ours.started).saturating_sub(STALENESS));
    let mut states = since.iter().filter_map(|(_, forge)| forge.pulls.get(&call.pr));
    let is_steady = states.all(|pull| world.diff(pull) == call.diff);
    let asked_anew =
        Dossier::now(world, call.pr).last_granted(call.diff, |it| it == Command::Review);
    (is_steady && !theirs.is_harmed && asked_anew < Some(twin.lines_known)).then_some(twin.run)
}

pub fn run_ended(world: &mut World, run: usize, faults: &[String]) {
    if world.runners[run].is_harmed {
        return;
    }
    if let Some(fault) = faults.first() {
        return world.breach(Check::Crash, format!("nothing befell run {run}, and yet: {fault}"));
    }
    let is_lost = |(id, call): &(usize, &Call)| {
        call.run == run
            && call.is_answered
            && Dossier::now(world, call.pr).answers().all(|(recorded, _)| recorded != *id)
    };
    if let Some((id, _)) = world.oracle.calls.iter().enumerate().find(is_lost) {
        world
            .breach(Check::AnswerLost, format!("run {run} did not record the answer to call {id}"));
    }
}
