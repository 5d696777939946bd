//! Each command is recorded once, granted only with the right, and answered if it is refused.

use std::time::Duration;

use super::dossier::{Dossier, Fate};
use super::journal::{Entry, Line};
use super::posts::Post;
use super::{Breach, Check, ensure};
use crate::domain::facts::Comment;
use crate::sim::code::{Defect, Diff};
use crate::sim::story::{Command, Knob, Person, Pr};
use crate::sim::world::{STALENESS, Time, World};

/// Comments are dated to the second, and a run's clock may be two more off.
const CLOCK_ERROR: Duration = Duration::from_secs(3);

pub struct Request {
    pub comment: i64,
    pub command: Command,
    pr: Pr,
    person: Person,
    written: Time,
    second: i64,
    /// The pull request as its writer saw it.
    head: usize,
    diff: Diff,
    is_recorded: bool,
    needs_answer: bool,
}

pub fn heard(world: &mut World, pr: Pr, person: Person, command: Command, comment: &Comment) {
    let request = Request {
        comment: comment.id.0,
        command,
        pr,
        person,
        written: world.now(),
        second: comment.created_at.as_second(),
        head: world.pull(pr).head,
        diff: world.diff(world.pull(pr)),
        is_recorded: false,
        needs_answer: false,
    };
    world.oracle.requests.push(request);
}

/// An intent lands in the journal, for this change.
pub fn recorded(world: &mut World, comment: i64, diff: Option<Diff>, refusal: Option<&str>) {
    let request = world.oracle.requests.iter_mut().find(|it| it.comment == comment).unwrap();
    request.is_recorded = true;
    request.needs_answer = refusal.is_some() || request.command == Command::Help;
    world.count(if refusal.is_some() { "commands refused" } else { "commands granted" });

    let request = world.oracle.requests.iter().find(|it| it.comment == comment).unwrap();
    let is_right = match refusal {
        None => request.has_right() && request.may_apply(world, diff),
        Some(_) => !(request.has_right() && request.must_apply(world)),
    };
    if !is_right {
        let Request { command, person, pr, .. } = request;
        let why = format!("{command:?} by {person:?} on #{pr} has the refusal {refusal:?}");
        world.breach(Check::Misjudged, why);
    }
}

impl Request {
    fn has_right(&self) -> bool {
        match (self.command, self.person) {
            (Command::Help, _) | (_, Person::Admin) => true,
            (Command::Override | Command::OverrideHead, _) | (_, Person::Outsider) => false,
            (Command::Waive(_), person) => person != Person::author_of(self.pr),
            (Command::Review | Command::Retry, _) => true,
        }
    }

    /// An override belongs to a change that its writer can have meant.
    fn may_apply(&self, world: &World, diff: Option<Diff>) -> bool {
        let gates = world.oracle.lines[self.pr].iter().rev().filter_map(|line| match line.entry {
            Entry::Gate { head, second, .. } if second <= self.second => Some((head, line.diff)),
            _ => None,
        });
        let mut gates = gates.filter(|(_, diff)| diff.is_some());
        let mut earlier = world.forge.0.iter().filter(|(at, _)| *at <= self.written + CLOCK_ERROR);
        let existed =
            earlier.any(|(_, it)| it.pulls.get(&self.pr).map(|it| world.diff(it)) == diff);
        match self.command {
            Command::Override | Command::OverrideHead if diff == Some(self.diff) => true,
            Command::Override => existed && gates.next().is_some_and(|(_, shown)| shown == diff),
            // The commit is the one named. Its target is known only if we had announced one.
            Command::OverrideHead => {
                diff.is_some_and(|diff| diff.0[..3] == self.diff.0[..3])
                    && gates.find(|(head, _)| *head == self.head).is_none_or(|it| it.1 == diff)
            }
            Command::Waive(id) => Dossier::now(world, self.pr).findings().any(|it| it.0 == id),
            Command::Review | Command::Retry | Command::Help => true,
        }
    }

    /// Whether it leaves no doubt about what it means.
    fn must_apply(&self, world: &World) -> bool {
        let all = &world.oracle.lines[self.pr];
        let known = &all[..all.partition_point(|line| line.landed + CLOCK_ERROR < self.written)];
        let is_steady_since = |time: Time| {
            let states = world.forge.since(time.saturating_sub(STALENESS)).iter();
            let mut pulls = states.filter_map(|(_, forge)| forge.pulls.get(&self.pr));
            pulls.all(|it| it.is_open && (it.head, world.diff(it)) == (self.head, self.diff))
        };
        let is_gate = |line: &&Line| matches!(line.entry, Entry::Gate { .. });
        let oldest_run = world.runners.iter().map(|it| it.started).min().unwrap_or_default();
        match self.command {
            Command::Waive(id) => Dossier { lines: known, ..Dossier::now(world, self.pr) }
                .findings()
                .any(|it| it.0 == id),
            Command::Override if !known.iter().any(|line| is_gate(&line)) => false,
            Command::Override | Command::OverrideHead => is_steady_since(oldest_run),
            Command::Review | Command::Retry | Command::Help => true,
        }
    }
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Breach> {
    let dossier = Dossier::now(world, pr);
    if !dossier.pull.is_open {
        return Ok(());
    }
    let requests = || world.oracle.requests.iter().filter(|request| request.pr == pr);
    for Request { command, is_recorded, .. } in requests() {
        ensure(*is_recorded, Check::RequestDropped, || format!("{command:?} is not recorded"))?;
    }
    let is_answer = |(on, post): &&(Pr, Post)| *on == pr && matches!(post, Post::Answer(_));
    let given = world.oracle.posts.iter().filter(is_answer).count();
    let owed = requests().filter(|request| request.needs_answer).count();
    ensure(given == owed, Check::RequestDropped, || format!("{given} answers, for {owed} owed"))?;

    let is_judged = [Knob::NoJudge, Knob::Broken].iter().all(|knob| !dossier.rules.has(*knob))
        && !dossier.is_held()
        && !dossier.is_overridden();
    for flaw in dossier.diff().flaws().filter(|flaw| is_judged && flaw.1 == Defect::Arguable) {
        let is_unheard = dossier.is_argued(flaw) && dossier.fate(flaw) == Fate::Stands;
        ensure(!is_unheard, Check::RequestDropped, || {
            format!("no judge heard the reply on {flaw:?}")
        })?;
    }
    Ok(())
}
