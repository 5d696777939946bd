//! Each command is recorded once, granted only with the right, and answered if it is refused.

use std::time::Duration;

use super::notes;
use super::view::{Outcome, PullView};
use crate::domain::facts::Comment;
use crate::sim::code::Diff;
use crate::sim::story::{Command, DefectKind, Person, Platform, Pr, Setting};
use crate::sim::world::{
    Check, Entry, Line, Post, Request, STALENESS, Time, Violation, World, ensure,
};

/// Comments are dated to the second, and a run's clock may be two more off.
const CLOCK_ERROR: Duration = Duration::from_secs(3);

pub fn written(
    world: &mut World,
    pr: Pr,
    person: Person,
    command: Command,
    comment: &Comment,
    is_review: bool,
) {
    let request = Request {
        comment: comment.id.0,
        command,
        pr,
        person,
        written: world.now(),
        second: comment.created_at.as_second(),
        head: world.pull(pr).head,
        diff: world.diff(world.pull(pr)),
        target: world.pull(pr).target,
        is_review,
        dismissed: None,
        is_recorded: false,
        needs_answer: false,
    };
    world.evidence.requests.push(request);
}

pub fn dismissed(world: &mut World, pr: Pr, person: Person) {
    let now = world.now();
    for it in world
        .evidence
        .requests
        .iter_mut()
        .filter(|it| it.is_review && (it.pr, it.person) == (pr, person))
    {
        it.dismissed.get_or_insert(now);
    }
}

/// A change, and the name of its target.
type Change<'a> = (Option<Diff>, &'a str);

/// Checks a command's record as it lands in the journal: was it rightly granted, or refused?
pub fn recorded(
    world: &mut World,
    run: usize,
    comment: i64,
    change: Change<'_>,
    refusal: Option<&str>,
) {
    let request = world.evidence.requests.iter_mut().find(|it| it.comment == comment).unwrap();
    request.is_recorded = true;
    request.needs_answer = !request.is_review
        && (refusal.is_some() || matches!(request.command, Command::Help | Command::Request(_)));
    let what = match (request.approves() || request.command == Command::Changes, refusal) {
        (true, None) => "verdicts granted",
        (true, Some(_)) => "verdicts refused",
        (false, None) => "commands granted",
        (false, Some(_)) => "commands refused",
    };
    world.count(what);

    let request = world.evidence.requests.iter().find(|it| it.comment == comment).unwrap();
    let state = &world.runs[run];
    let mut rights = world.forge.since(state.started.saturating_sub(STALENESS)).iter();
    let is_right = match refusal {
        None if request.approves()
            && !request.can_have_seen(world, change, state.read_at[request.pr]) =>
        {
            false
        }
        None => request.may_have_right(world, state.started) && request.may_apply(world, change.0),
        Some(_) => {
            !(rights.all(|(_, forge)| request.has_right(forge) && request.has_role(forge))
                && request.must_apply(world))
        }
    };
    if !is_right {
        let Request { command, person, pr, .. } = request;
        let why = format!("{command:?} by {person:?} on #{pr} has the refusal {refusal:?}");
        world.violate(Check::Misjudged, why);
    }
}

impl Request {
    /// Access and teams are read apart, so they may be of different moments.
    fn may_have_right(&self, world: &World, since: Time) -> bool {
        let states = || world.forge.since(since.saturating_sub(STALENESS)).iter().map(|(_, it)| it);
        states().any(|it| self.has_right(it)) && states().any(|it| self.has_role(it))
    }

    /// An approval belongs to the change that the forge showed its giver, or that we had announced.
    fn can_have_seen(&self, world: &World, change: Change<'_>, read_at: Time) -> bool {
        let shown = |from: Time, until: Time| {
            let states = world.forge.since(from).iter().take_while(|(at, _)| *at <= until);
            let mut pulls = states.filter_map(|(_, forge)| forge.pulls.get(&self.pr));
            pulls.any(|it| (Some(world.diff(it)), it.target.name()) == change)
        };
        if change == (Some(self.diff), self.target.name()) {
            return true;
        }
        let last_announced = |of: Option<usize>| {
            world.evidence.lines[self.pr].iter().rev().find_map(|line| match &line.entry {
                Entry::Gate { head, target, second, .. }
                    if *second <= self.second
                        && line.diff.is_some()
                        && of.is_none_or(|it| it == *head) =>
                {
                    Some((line.diff, &**target))
                }
                _ => None,
            })
        };
        let names_head = self.command == Command::ApproveHead
            || (self.is_review && world.platform != Platform::GitLab);
        let is_announced = (names_head && last_announced(Some(self.head)) == Some(change))
            || (self.command != Command::ApproveHead && last_announced(None) == Some(change));
        // The run may have read the pull request just before a move that the approval followed.
        let was_just_shown = read_at.saturating_sub(STALENESS) <= self.written
            && shown(read_at.saturating_sub(STALENESS), self.written);
        was_just_shown || (is_announced && shown(Time::ZERO, self.written + CLOCK_ERROR))
    }

    /// An override belongs to a change that its writer can have meant.
    fn may_apply(&self, world: &World, diff: Option<Diff>) -> bool {
        let gates =
            world.evidence.lines[self.pr].iter().rev().filter_map(|line| match line.entry {
                Entry::Gate { head, second, .. } if second <= self.second => {
                    Some((head, line.diff))
                }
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
            Command::Waive(id) => PullView::now(world, self.pr).has_finding(id),
            _ => true,
        }
    }

    /// Whether the command is so unambiguous that the engine must not refuse it.
    fn must_apply(&self, world: &World) -> bool {
        let all = &world.evidence.lines[self.pr];
        let known = &all[..all.partition_point(|line| line.landed + CLOCK_ERROR < self.written)];
        let is_steady_since = |time: Time| {
            let states = world.forge.since(time.saturating_sub(STALENESS)).iter();
            let mut pulls = states.filter_map(|(_, forge)| forge.pulls.get(&self.pr));
            pulls.all(|it| it.is_open && (it.head, it.target) == (self.head, self.target))
        };
        let is_gate = |line: &&Line| matches!(line.entry, Entry::Gate { .. });
        let oldest_run = world.runs.iter().map(|it| it.started).min().unwrap_or_default();
        let (oldest_run, settings) = (oldest_run.min(self.written), world.trunk.now());
        let was_broken = world.trunk.0.iter().any(|(_, it)| it.has(Setting::Broken));
        match self.command {
            Command::ApproveAs(_) | Command::Request(_)
                if was_broken || !settings.has(Setting::Roles) =>
            {
                false
            }
            Command::Fix => !was_broken && settings.has(Setting::Implementer),
            Command::Resume => notes::is_paused(all),
            Command::Waive(id) => {
                PullView { lines: known, ..PullView::now(world, self.pr) }.has_finding(id)
            }
            Command::Override | Command::Approve | Command::ApproveAs(_)
                if !self.is_review && !known.iter().any(|line| is_gate(&line)) =>
            {
                false
            }
            Command::Override
            | Command::OverrideHead
            | Command::Approve
            | Command::ApproveHead
            | Command::ApproveAs(_) => is_steady_since(oldest_run),
            Command::Review
            | Command::Retry
            | Command::Help
            | Command::Changes
            | Command::Request(_) => true,
        }
    }
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    if !view.pull.is_open {
        return Ok(());
    }
    let requests = || world.evidence.requests.iter().filter(|request| request.pr == pr);
    for Request { command, is_recorded, .. } in requests().filter(|it| it.dismissed.is_none()) {
        ensure(*is_recorded, Check::RequestDropped, || format!("{command:?} is not recorded"))?;
    }
    let is_answer = |(on, post): &&(Pr, Post)| *on == pr && matches!(post, Post::Answer(_));
    let given = world.evidence.posts.iter().filter(is_answer).count();
    let owed = requests().filter(|request| request.needs_answer).count();
    ensure(given == owed, Check::RequestDropped, || format!("{given} answers, for {owed} owed"))?;

    let is_judged =
        [Setting::NoJudge, Setting::Broken].iter().all(|setting| !view.settings.has(*setting))
            && !view.is_held()
            && !view.is_overridden();
    for defect in
        view.diff().defects().filter(|defect| is_judged && defect.kind == DefectKind::Disputed)
    {
        let is_unheard = view.is_argued(defect) && view.outcome(defect) == Outcome::Stands;
        ensure(!is_unheard, Check::RequestDropped, || {
            format!("no judge heard the reply on {defect:?}")
        })?;
    }
    Ok(())
}
