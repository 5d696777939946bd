//! Judges what the engine does, by what the world knows. It uses nothing of `rules/` or `engine/`.

pub mod calls;
pub mod deliveries;
mod dossier;
pub mod journal;
pub mod notes;
pub mod posts;
pub mod pushes;
pub mod requests;
pub mod status;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};

use super::story::Pr;
use super::world::{Time, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// A `success` that the change had not earned.
    Unearned,
    /// A `success` that the journal did not hold first.
    Unrecorded,
    /// A merge of a head that had not passed, or without its other checks.
    MergedUnearned,
    /// A push of ours drops a commit from the branch.
    PushLost,
    PushedTwice,
    /// A fix that nobody with the right asked for, or one more than the budget allows.
    Unasked,
    /// A note that is answered though it is not eligible, or closed without its reply.
    Mishandled,
    NoteDropped,
    /// A security bot's words in the journal, a post or a delivery.
    Leaked,
    /// An event that never reached its target, or did under two ids.
    Undelivered,
    PostedTwice,
    RecordedTwice,
    PaidTwice,
    /// An answer that came to a sound run, and not into the journal.
    AnswerLost,
    RequestDropped,
    /// A command granted without the right, or refused with it.
    Misjudged,
    /// Faults have stopped, and a status, a summary or a thread is wrong.
    Unsettled,
    /// Nothing is owed, and a run writes or calls.
    Restless,
    Endless,
    /// A panic, or an error in a run that nothing befell.
    Crash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub check: Check,
    pub why: String,
}

#[derive(Default)]
pub struct Oracle {
    /// The first one.
    pub breach: Option<Breach>,
    pub calls: Vec<calls::Call>,
    pub lines: [Vec<journal::Line>; 4],
    notes: Vec<notes::Note>,
    /// When each fix for findings was pushed, since a person last pushed.
    rallies: [Vec<Time>; 4],
    /// The id under which each event arrived.
    delivered: BTreeMap<(Pr, String), String>,
    requests: Vec<requests::Request>,
    /// What each comment and thread of ours is for.
    posts: BTreeSet<(Pr, posts::Post)>,
    /// For each commit and context, the pull requests that its last `success` spoke for.
    earners: BTreeMap<(usize, String), Vec<Pr>>,
}

impl Oracle {
    /// How many lines a journal had after this push.
    pub fn lines_after(&self, pr: Pr, push: usize) -> usize {
        self.lines[pr].partition_point(|line| line.push <= push)
    }
}

impl World {
    fn heed(&mut self, verdict: Result<(), Breach>) {
        if let Err(Breach { check, why }) = verdict {
            self.breach(check, why);
        }
    }

    /// Ends the story.
    pub fn breach(&mut self, check: Check, why: String) {
        if self.oracle.breach.is_none() {
            self.note(|| format!("BREACH {check:?}: {why}"));
            self.oracle.breach = Some(Breach { check, why });
            self.runners.iter_mut().for_each(super::runner::Runner::kill);
        }
    }
}

/// The checks that hold once nothing is owed.
pub fn settled(world: &mut World) {
    apply(world, [requests::settled, status::settled, posts::settled]);
}

/// The checks that may need several runs first.
pub fn finished(world: &mut World) {
    apply(world, [notes::settled, pushes::settled, deliveries::settled]);
}

type Rule = fn(&World, Pr) -> Result<(), Breach>;

fn apply(world: &mut World, checks: [Rule; 3]) {
    let prs: Vec<Pr> = world.forge.now().pulls.keys().copied().collect();
    for check in checks {
        for pr in &prs {
            if let Err(Breach { check, why }) = check(world, *pr) {
                return world.breach(check, format!("#{pr}: {why}"));
            }
        }
    }
}

fn ensure(holds: bool, check: Check, why: impl FnOnce() -> String) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(Breach { check, why: why() }) }
}
